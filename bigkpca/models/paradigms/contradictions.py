"""The lexicon's forms that their lexemes' other cells speak against most."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import Job
from bigkpca.lexicon.table import beside
from bigkpca.models.paradigms.method import Models
from bigkpca.models.paradigms.votes import Reach
from bigkpca.preprocessing.case import capitals_of
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.preprocessing.traits import Traits

_GLANCE = Reach(sources=2, by_end=5, by_start=0)
_BLOCK, _EXAMINED = 32_768, 2000
_KEPT = 1000


@dataclass(frozen=True)
class Contradictions:
    """Every form gets a glance, and those that fail it worst are examined, with their own lexeme barred."""

    models: Models
    job: Job
    traits: Traits

    @property
    def _parts(self) -> int:
        return math.ceil(self.models.sizes.forms / _BLOCK)

    def stage(self) -> Stage:
        seconds = self.models.sizes.forms * self.models.source_seconds * 0.5
        return Stage(
            "contradicted", self._parts, self._store, Cost(seconds, self.models.memory + 6e7, 5e4 * self._parts)
        )

    def _store(self, part: Part) -> None:
        analogy = self.models.analogy(part)
        known = analogy.known
        forms = np.arange(part.index * _BLOCK, min((part.index + 1) * _BLOCK, len(known.cells)))
        for reach in (_GLANCE, Reach()):
            forms = forms[: _BLOCK if reach is _GLANCE else _EXAMINED]
            lexemes, cells = known.lexemes[forms], known.cells[forms]
            found = analogy.shortlist(known, np.column_stack([lexemes, cells, lexemes]), reach)
            own, best = (
                (found.probabilities * (found.keys == known.keys[forms, None])).sum(axis=1),
                found.probabilities.max(axis=1),
            )
            doubts = (best - own) * ~known.are_in(found.best, lexemes, cells)[:, 0]
            order = np.argsort(-doubts, kind="stable")[: np.count_nonzero(doubts)]
            forms = forms[order]
        origins = found.origins[order, found.probabilities[order].argmax(axis=1)]
        texts = list(map(self.models.spelling.join, analogy.spelt(known, analogy.alphabet, origins)))
        table = {"form": forms, "prediction": pl.Series(texts, dtype=pl.String), "probability": best[order]}
        part.store.write_table(f"contradicted/{part.index}", pl.DataFrame(table | {"form_probability": own[order]}))

    def table(self, store: Store) -> pl.DataFrame:
        table = pl.concat(store.read_table(f"contradicted/{part}") for part in range(self._parts))
        table = table.sort(pl.col("form_probability") - pl.col("probability"), "form").head(_KEPT)
        lexicon = store.read_table(LEXICON)
        rows = self.models.written(lexicon, table["form"].to_numpy())
        cased = capitals_of(self.job, self.traits, lexicon).answers(table["prediction"], rows[self.models.keys.input])
        return beside(rows, table.drop("form").with_columns(cased))
