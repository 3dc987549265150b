"""The measures of JudiLingMeasures, for known words and for pseudowords. docs/ldl.md defines each."""

from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.models.kpca.interpretation.neighbours import compared, products, similarities
from bigkpca.models.ldl.model import Model
from bigkpca.models.ldl.nearest import Nearest, correlations
from bigkpca.models.ldl.path_measures import path_measures
from bigkpca.models.ldl.paths.cues import Chains
from bigkpca.models.ndl.labels import Index, row_slices

_DENSITY_NEIGHBOURS = 8

Columns = dict[str, np.ndarray | pl.Series]


class Measures:
    def __init__(self, model: Model, paths: bool) -> None:
        self._model, self._lexicon, self._paths = model, model.lexicon, paths

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not len(frame):
            return self(self._lexicon.frame[:1]).clear()
        step = self._model.batch_size
        return pl.concat(self._batch(frame[start : start + step]) for start in range(0, len(frame), step))

    def like_in_form(self, row: pl.DataFrame) -> pl.DataFrame:
        """Every row's `similarity` and `distance` to one row."""
        items = self._lexicon.script.items
        return similarities(items(self._lexicon.frame), items(row), self._lexicon.design.forms.kernel)

    def like_in_meaning(self, row: pl.DataFrame) -> pl.DataFrame:
        """The same between rows of S. A pseudoword has the meaning that it evokes."""
        lexicon, own = self._lexicon, self._lexicon.meanings(self._with_meanings(row))
        point = (own.columns() if own.whole[0] else self._model.comprehend(lexicon.script.items(row)))[0]
        if not point.any():
            raise UserError("The word has no known meaning and no known cue, so it evokes no meaning to compare.")
        blocks = (lexicon.meanings(lexicon.frame[rows]).columns() for rows in row_slices(len(lexicon.frame), own.width))
        return compared(products(point.astype(np.float64), blocks))

    def _batch(self, frame: pl.DataFrame) -> pl.DataFrame:
        model, lexicon = self._model, self._lexicon
        items, frame = lexicon.script.items(frame), self._with_meanings(frame)
        chains, own, heard = lexicon.cues.of(items), lexicon.meanings(frame), model.comprehend(items).astype(np.float32)
        meant, meanings = own.whole, own.columns()
        # A pseudoword has no meaning but the one that it evokes, which is then what is produced from.
        forms = np.where(meant[:, None], model.forms(frame, meanings), heard @ model.production)
        columns: Columns = {
            "has_meaning": meant,
            "unknown_cues": np.bincount(chains.owners[~model.seen_cues[chains.cues]], minlength=len(frame)),
            **self._comprehension(heard, meanings, meant),
            **self._production(forms, chains),
            **self._distances(heard, chains),
        }
        if self._paths:
            columns |= path_measures(model, items, chains, forms, np.where(meant[:, None], meanings, heard)).to_dict()
        return pl.DataFrame(columns, nan_to_null=True)

    def _with_meanings(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Without the meaning columns, a known form takes the meaning of its first row in the lexicon."""
        lexicon, columns = self._lexicon, list(self._lexicon.lexomes.columns)
        if all(column in frame for column in columns):
            return frame
        index, firsts = self._first_rows
        found = pl.Series(index.find(frame[lexicon.script.input])).replace(-1, None)
        return frame.with_columns(firsts[c].gather(found).fill_null("") for c in columns if c not in frame)

    @cached_property
    def _first_rows(self) -> tuple[Index, pl.DataFrame]:
        firsts = self._lexicon.frame.unique(self._lexicon.script.input, keep="first", maintain_order=True)
        return Index(firsts[self._lexicon.script.input]), firsts

    def _comprehension(self, heard: np.ndarray, meanings: np.ndarray, meant: np.ndarray) -> Columns:
        nearest, target, found = self._lexicon.nearest_meanings, correlations(heard, meanings), []
        for batch in nearest.batches(len(heard)):
            r = nearest.similarities(heard[batch], "correlation")
            top = -np.partition(-r, min(_DENSITY_NEIGHBOURS, r.shape[1]) - 1, axis=1)[:, :_DENSITY_NEIGHBOURS]
            # The word's own row must not outrank itself by a rounding error.
            rank = 1 + (r > target[batch, None] + 1e-5).sum(axis=1)
            closest = self._lexicon.semantics[nearest.best(heard[batch], "euclidean", 1)[:, 0]]
            distance = np.linalg.norm(closest - heard[batch], axis=1)
            found.append(np.array([top.mean(axis=1), r.mean(axis=1), top.max(axis=1), distance, rank]))
        density, average, highest, distance, rank = np.hstack(found)
        return {
            "L1Norm": np.abs(heard).sum(axis=1),
            "L2Norm": np.linalg.norm(heard, axis=1),
            "density": density,
            "ALC": average,
            "NNC": highest,
            "EDNN": distance,
            "target_correlation": np.where(meant, target, np.nan),
            "rank": pl.Series(np.where(meant, rank, np.nan), nan_to_null=True).cast(pl.Int64),
            "uncertainty": _uncertainty(nearest, heard),
        }

    def _production(self, forms: np.ndarray, chains: Chains) -> Columns:
        supports = np.where(chains.cues >= 0, forms[chains.owners, chains.cues], 0)
        return {
            "L1Norm_chat": np.abs(forms).sum(axis=1),
            "L2Norm_chat": np.linalg.norm(forms, axis=1),
            "uncertainty_chat": _uncertainty(self._lexicon.nearest_forms, forms),
            "c_precision": correlations(forms, self._lexicon.cues.rows(chains).dense()),
            "semantic_support_for_form": np.bincount(chains.owners, supports, len(forms)),
            "last_support": np.where(chains.lengths > 0, np.append(supports, 0)[chains.offsets[1:] - 1], np.nan),
        }

    def _distances(self, heard: np.ndarray, chains: Chains) -> Columns:
        """An unknown cue has a row of zeros. F has a row for each cue only if the kernel on forms is the usual one."""
        known = chains.cues[:, None] >= 0
        columns: Columns = {"total_distance_G": _line_lengths(self._model.production.T[chains.cues] * known, chains)}
        if self._lexicon.design.hears_cues:
            rows = self._model.comprehend.weights[chains.cues] * known
            columns["total_distance"] = _line_lengths(rows, chains)
            meanings = heard[chains.owners]
            loads = {
                "functional_load": correlations(rows, meanings),
                "functional_load_mse": ((rows - meanings) ** 2).mean(axis=1),
            }
            for name, values in loads.items():
                columns[name] = pl.Series(
                    [" ".join(f"{v:.6g}" for v in own) for own in np.split(values, chains.offsets[1:-1])]
                )
        return columns


def _uncertainty(nearest: Nearest, vectors: np.ndarray) -> np.ndarray:
    found = []
    for batch in nearest.batches(len(vectors)):
        values = np.sort(nearest.similarities(vectors[batch], "cosine"), axis=1)
        values -= values[:, :1].copy()
        sums = np.einsum("ij,j->i", values, np.arange(values.shape[1]), dtype=np.float64)
        found.append(sums / np.where(values[:, -1] > 0, values[:, -1], np.nan))
    return np.concatenate(found)


def _line_lengths(points: np.ndarray, chains: Chains) -> np.ndarray:
    """From the origin through each chain's `points` (n_entries, k)."""
    before = np.roll(points, 1, axis=0) * (chains.positions > 0)[:, None]
    return np.bincount(chains.owners, np.linalg.norm(points - before, axis=1), len(chains.lengths))
