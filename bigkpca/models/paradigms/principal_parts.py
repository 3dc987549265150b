"""Finding principal parts, the fewest cells that predict the rest of a paradigm, by a greedy search in each group."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.method import ParadigmModels
from bigkpca.models.paradigms.predictability import MIN_SHARED, shared_lexemes
from bigkpca.strings.top_k import top_k

_SAMPLED_FORMS, _SAMPLED_MISTAKES = 3000, 400
_CANDIDATES, _FINALISTS, _MAX_CELLS, _MAX_CLASSES = 60, 3, 6, 12
_MIN_GAIN = 0.002


@dataclass(frozen=True)
class PrincipalParts:
    """Each step of the search adds the cell that raises the accuracy on a sample of forms most.

    The candidates are the cells that are most reliable for the mistakes so far. They are tried on a sample of these
    mistakes, and only the finalists are tried on all the sampled forms.
    """

    models: ParadigmModels

    @property
    def _classes(self) -> list[int]:
        """The classes with most forms, largest first."""
        classes, sizes = np.array(self.models.cells.classes), np.array(self.models.cells.sizes)
        return top_k(np.bincount(classes[classes >= 0], sizes[classes >= 0]), _MAX_CLASSES).tolist()

    def stage(self) -> Stage:
        cells, questions = self.models.cells, 0.0
        for number in self._classes:
            sizes = np.array(cells.sizes)[np.array(cells.classes) == number]
            forms = min(sizes.sum(), _SAMPLED_FORMS)
            questions += 4 * min(len(sizes), _CANDIDATES) * min(forms / 4, _SAMPLED_MISTAKES) + 6 * _FINALISTS * forms
        cost = Cost(questions * self.models.seconds_per_source, self.models.memory + 5e7)
        return Stage("principal", len(self._classes), self._search, cost)

    def _search(self, part: Part) -> None:
        analogy, names = self.models.analogy(part), self.models.cells.names
        exemplars, in_class = analogy.exemplars, np.array(self.models.cells.classes) == self._classes[part.index]
        testable = part.shared("testable", None, lambda: shared_lexemes(analogy) >= MIN_SHARED)
        usable = (in_class & testable.any(axis=1))[exemplars.cells] & (np.diff(exemplars.starts) > 1)[exemplars.lexemes]
        forms = np.random.default_rng(0).permutation(np.flatnonzero(usable))[:_SAMPLED_FORMS]
        lexemes, wanted = exemplars.lexemes[forms], exemplars.cells[forms]
        chosen, rows = list[int](), list[tuple[int, str, float, int]]()
        right, tested = np.zeros(len(forms), bool), np.ones(len(forms), bool)

        def right_with_each(cells: list[int], some: np.ndarray) -> dict[int, np.ndarray]:
            found = part.threads.map(lambda cell: _right(analogy, [*chosen, cell], lexemes[some], wanted[some]), cells)
            return dict(zip(cells, found, strict=True))

        # A form that a set cannot be tested on is no mistake, so gaps in the table do not call for further cells.
        while len(chosen) < _MAX_CELLS and not right[tested].all():
            part.progress(len(chosen) / _MAX_CELLS)
            wrong = np.flatnonzero(tested & ~right)[:_SAMPLED_MISTAKES]
            same_cell = wanted[wrong, None] == np.arange(len(names))
            reliability = (analogy.index.reliability[wanted[wrong]] + same_cell).sum(axis=0)
            reliability[chosen] = 0
            candidates = top_k(reliability, min(_CANDIDATES, int(np.count_nonzero(reliability))))
            mended = right_with_each(candidates.tolist(), wrong)
            finalists = sorted(mended, key=lambda cell: -mended[cell].sum())[:_FINALISTS]
            tried = right_with_each(finalists, np.arange(len(forms)))
            best = max(tried, key=lambda cell: tried[cell][tested].sum(), default=-1)
            if best < 0 or tried[best][tested].mean() < right[tested].mean() + _MIN_GAIN:
                break
            chosen, right = [*chosen, best], tried[best]
            # A later cell can make an earlier one needless.
            for cell in chosen[:-1]:
                fewer = [other for other in chosen if other != cell]
                if (found := _right(analogy, fewer, lexemes, wanted)).sum() >= right.sum():
                    chosen, right = fewer, found
            tested = _tested(analogy, testable, chosen, lexemes, wanted)
            rows = [row for row in rows if row[0] < len(chosen)]
            label = " + ".join(names[cell] for cell in chosen)
            rows.append((len(chosen), label, float(right[tested].mean()), int(tested.sum())))
        schema = {"size": pl.Int64, "cells": pl.String, "accuracy": pl.Float64, "forms": pl.Int64}
        part.store.write_table(f"principal/{part.index}", pl.DataFrame(rows, schema, orient="row"))

    def table(self, store: Store) -> pl.DataFrame:
        tables = [
            store.read_table(f"principal/{part}").select(pl.lit(part + 1).alias("cell_group"), pl.all())
            for part in range(len(self._classes))
        ]
        return pl.concat(tables, how="diagonal")

    def summary(self, store: Store) -> list[str]:
        largest = self.table(store).unique("cell_group", keep="last", maintain_order=True)
        return [
            f"Principal parts: {cells}, which give {share:.2%} of their group's tested forms."
            for cells, share in largest["cells", "accuracy"].iter_rows()
        ]


def _tested(
    analogy: Analogy, testable: np.ndarray, cells: list[int], lexemes: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Say whether each wanted form is in one of the `cells`, or its lexeme has one that it can be tested from."""
    given = np.array([analogy.exemplars.firsts(lexemes, np.full(len(lexemes), cell)) >= 0 for cell in cells])
    return (given & testable[cells][:, wanted]).any(axis=0) | np.isin(wanted, cells)


def _right(analogy: Analogy, cells: list[int], lexemes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Say whether each wanted form is in one of the `cells`, or is predicted from them with its lexeme held out."""
    exemplars, numbers = analogy.exemplars, np.arange(len(lexemes))
    given = np.concatenate([exemplars.firsts(lexemes, np.full(len(lexemes), cell)) for cell in cells])
    known = exemplars.regrouped(given[given >= 0], np.tile(numbers, len(cells))[given >= 0], len(lexemes))
    found = analogy.shortlist(known, np.column_stack([numbers, wanted, lexemes]))
    return exemplars.contain(found.best, lexemes, wanted)[:, 0] | np.isin(wanted, cells)
