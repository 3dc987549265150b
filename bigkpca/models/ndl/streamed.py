"""Learning from a run's copy of its events."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bigkpca.engine.gram import costs
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.stages.tall import GROUP, column_groups, write_group
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.sparse import Sparse
from bigkpca.models.ndl.delta_rule import EventBatch
from bigkpca.models.ndl.mapping import EventSchedule
from bigkpca.models.ndl.stepwise import EventSource, Labels, listed
from bigkpca.models.ndl.stream import OUTCOME, Census, read_block, read_frequencies
from bigkpca.preprocessing.columns import LEXICON

_BAND = 8 * GROUP
"""Outcomes that share a pass over the events."""
_BLOCKS_KEPT = 16
"""So few blocks of events are read once for all the parts in a process."""


@dataclass(frozen=True)
class Streamed:
    """Stores a `Readout` in the group `name`. `gram` is on the lexicon, whose rows are single cues."""

    name: str
    gram: Gram
    cues: int
    outcomes: int
    census: Census
    ridge: float

    def stage(self, pace: EventSchedule | None) -> Stage:
        block = 16 * self.census.stored / self.census.blocks
        if pace:
            course = pace.course(self.name, self.outcomes, self._material)
            return course.stage(
                "weights", self.cues, self.census.entries, block * min(self.census.blocks, _BLOCKS_KEPT)
            )
        seconds = 2 * (self.cues**3 / 3 + 2 * self.cues**2 * self.outcomes) / costs.FLOPS
        seconds += 1e-8 * self.census.stored * (20 + self.outcomes / _BAND)
        memory = block + (8 if self.ridge else 16) * self.cues**2 + 32 * _BAND * self.cues
        return Stage("weights", 1, self._equilibrium, Cost(seconds, memory, 8 * self.cues * self.outcomes))

    def labels(self, store: Store) -> Labels:
        frame = store.read_table(LEXICON)
        return frame[self.gram.rows.input][: self.cues], frame[OUTCOME][: self.outcomes]

    def _keys(self, store: Store) -> np.ndarray:
        return self.gram.kernel.features(self.gram.rows.read(store)).keys

    def _material(self, part: Part) -> EventSource:
        store = part.store

        @lru_cache(maxsize=_BLOCKS_KEPT if self.census.blocks <= _BLOCKS_KEPT else 0)
        def block(number: int) -> tuple[Sparse, Sparse, np.ndarray]:
            cues = read_block(store, number, "cues", self.cues)
            return cues, read_block(store, number, "outcomes", self.outcomes), read_frequencies(store, number)

        def lessons(group: slice, random: np.random.Generator) -> Iterator[EventBatch]:
            for number in range(self.census.blocks):
                cues, outcomes, frequencies = block(number)
                yield from (EventBatch(cues, outcomes, order) for order in listed(frequencies))

        return EventSource(self._keys(store), self.census.events, lessons, lambda: self.labels(store))

    def _equilibrium(self, part: Part) -> None:
        """Solve A F Aᵀ W = A F Bᵀ (Buch 2011, algorithm 6)."""
        from bigkpca.engine.solvers.cholesky import Cholesky

        applied = self.ridge * self.census.events / self.census.rows
        solve = Cholesky(self._together(part.step("cues", 0, 0.1), "cues", slice(0, self.cues)), applied)
        for number, step in part.step("outcomes", 0.1, 1).steps(-(-self.outcomes // _BAND)):
            band = slice(number * _BAND, min((number + 1) * _BAND, self.outcomes))
            weights = solve(self._together(step, "outcomes", band))
            for group in column_groups(band.stop)[band.start // GROUP :]:
                columns = weights[:, group.start - band.start : group.stop - band.start]
                write_group(part, f"{self.name}/weights", self.outcomes, group, columns)
        part.store.write(f"{self.name}/bias", np.zeros((1, self.outcomes)))
        part.store.write(f"{self.name}/keys", self._keys(part.store))
        part.store.write_document(f"{self.name}/fit", {"ridge": self.ridge})

    def _together(self, part: Part, side: str, band: slice) -> np.ndarray:
        """How often each cue occurs with some of the cues or outcomes, (n_cues, band's width)."""
        from bigkpca.engine.solvers.cholesky import add_products

        counts = np.zeros((self.cues, band.stop - band.start))
        for number in range(self.census.blocks):
            part.progress(number / self.census.blocks)
            cues, others = read_block(part.store, number, "cues", self.cues), read_block(part.store, number, side, 0)
            add_products(cues, others, read_frequencies(part.store, number).astype(float), band.start, counts)
        return counts
