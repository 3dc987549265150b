"""How well each cell predicts each other one, with each lexeme held out in turn."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.decoding.paradigms.model import Analogy
from bigkpca.lexicon.words import take_runs
from bigkpca.stages.stage import Cost, Part, Stage
from bigkpca.store.arrays import Store
from bigkpca.tasks.paradigms.models import Models

_QUESTIONS = 800_000  # For all pairs together, unless each then has too few lexemes or needlessly many.
_FEWEST_LEXEMES, _MOST_LEXEMES = 20, 5000
_MOST_PARTS = 32


@dataclass(frozen=True)
class Predictability:
    models: Models

    @property
    def _a_pair(self) -> int:
        return int(np.clip(_QUESTIONS / sum(self.models.cells.partners), _FEWEST_LEXEMES, _MOST_LEXEMES))

    @property
    def _questions(self) -> float:
        cells, sizes = self.models.cells, self.models.sizes
        return min(float(np.minimum(cells.sizes, self._a_pair) @ cells.partners), sizes.forms**2 / sizes.lexemes)

    @property
    def _parts(self) -> int:
        return min(len(self.models.cells.names), math.ceil(self._questions / 50_000), _MOST_PARTS)

    def stage(self) -> Stage:
        cost = Cost(
            self._questions * self.models.source_seconds, self.models.memory + 5e7, 20 * sum(self.models.cells.partners)
        )
        return Stage("pairs", self._parts, self._store, cost)

    def _store(self, part: Part) -> None:
        analogy, cells, tables = self.models.analogy(part), range(len(self.models.cells.names)), []
        own = cells[part.index :: self._parts]
        for done, cell in enumerate(own):
            part.progress(done / len(own))
            tables.append(self._from(analogy, cell))
        part.store.write_table(f"pairs/{part.index}", pl.concat(tables))

    def _from(self, analogy: Analogy, cell: int) -> pl.DataFrame:
        known, index = analogy.known, analogy.index
        sources = np.sort(index.orders[0, index.bounds[cell] : index.bounds[cell + 1]])
        having = np.random.default_rng(0).permutation(np.unique(known.lexemes[sources]))
        others = np.diff(known.starts)[having] - 1
        lexemes = having[np.cumsum(others) - others < self._a_pair * self.models.cells.partners[cell]]
        rows, offsets = take_runs(known.starts, lexemes)
        owners = np.repeat(np.arange(len(lexemes)), np.diff(offsets))
        asked = known.regrouped(rows[known.cells[rows] == cell], owners[known.cells[rows] == cell], len(lexemes))
        questions = np.column_stack([owners, known.cells[rows], lexemes[owners]])
        first = np.diff(owners * len(index.bounds) + known.cells[rows], prepend=-1) != 0
        questions = questions[first & (index.reliability[questions[:, 1], cell] > 0)]
        found, (_, wanted, barred) = analogy.shortlist(asked, questions), questions.T
        chances = (found.chances * known.are_in(found.keys, barred, wanted)).sum(axis=1)
        # A change that no other lexeme shows is as surprising as one lexeme among all that have both cells.
        both = np.bincount(wanted)[wanted] * len(having) / max(len(lexemes), 1)
        table = {
            "accuracy": known.are_in(found.best, barred, wanted)[:, 0],
            "entropy": -np.log2(np.maximum(chances, 1 / (both + 1))),
        }
        # Polars would add in an order that depends on its threads.
        others, numbers, counts = np.unique(wanted, return_inverse=True, return_counts=True)
        means = {name: np.bincount(numbers, values, len(others)) / counts for name, values in table.items()}
        cells = {"known": np.full(len(others), cell, np.int32), "wanted": others}
        return pl.DataFrame(cells | means | {"lexemes": counts.astype(np.uint32)})

    def table(self, store: Store) -> pl.DataFrame:
        table = pl.concat(store.read_table(f"pairs/{part}") for part in range(self._parts)).sort("known", "wanted")
        names = pl.Series(self.models.cells.names)
        return table.with_columns(known=names.gather(table["known"]), wanted=names.gather(table["wanted"]))
