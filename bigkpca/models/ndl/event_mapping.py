"""A mapping from cues to outcomes that is learnt from a run's copy of its events."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bigkpca.engine.gram import costs
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.solvers.cholesky import Cholesky, add_products
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.stages.tall import GROUP, column_groups, write_group
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.sparse import Sparse
from bigkpca.models.ndl.delta_rule import EventBatch
from bigkpca.models.ndl.events import OUTCOME, EventCounts, read_block, read_frequencies
from bigkpca.models.ndl.incremental import EventSchedule, EventSource, IncrementalLearning, Labels, listed
from bigkpca.models.ndl.mapping import NETWORK
from bigkpca.preprocessing.columns import LEXICON

_BAND = 8 * GROUP
"""The end state of so many outcomes is found in one pass over the events."""
_BLOCKS_KEPT = 16
"""If the events have at most so many blocks, a process caches them for all its parts."""


@dataclass(frozen=True)
class EventMapping:
    """This learner stores a `Readout` in `NETWORK`. `gram` is on a lexicon with one cue in each row."""

    gram: Gram
    cues: int
    outcomes: int
    totals: EventCounts
    ridge: float

    def stage(self, schedule: EventSchedule | None) -> Stage:
        block = 16 * self.totals.stored / self.totals.blocks
        if schedule:
            learning = IncrementalLearning(NETWORK, self.outcomes, self._event_source, self.labels, schedule)
            memory = block * min(self.totals.blocks, _BLOCKS_KEPT)
            return learning.stage("weights", self.cues, self.totals.entries, memory)
        seconds = 2 * (self.cues**3 / 3 + 2 * self.cues**2 * self.outcomes) / costs.FLOPS
        seconds += 1e-8 * self.totals.stored * (20 + self.outcomes / _BAND)
        memory = block + (8 if self.ridge else 16) * self.cues**2 + 32 * _BAND * self.cues
        return Stage("weights", 1, self._equilibrium, Cost(seconds, memory, 8 * self.cues * self.outcomes))

    def labels(self, store: Store) -> Labels:
        frame = store.read_table(LEXICON)
        return frame[self.gram.rows.input][: self.cues], frame[OUTCOME][: self.outcomes]

    def _keys(self, store: Store) -> np.ndarray:
        return self.gram.kernel.features(self.gram.rows.read(store)).keys

    def _event_source(self, part: Part) -> EventSource:
        store = part.store

        @lru_cache(maxsize=_BLOCKS_KEPT if self.totals.blocks <= _BLOCKS_KEPT else 0)
        def block(number: int) -> tuple[Sparse, Sparse, np.ndarray]:
            cues = read_block(store, number, "cues", self.cues)
            return cues, read_block(store, number, "outcomes", self.outcomes), read_frequencies(store, number)

        def batches(group: slice, random: np.random.Generator) -> Iterator[EventBatch]:
            for number in range(self.totals.blocks):
                cues, outcomes, frequencies = block(number)
                yield from (EventBatch(cues, outcomes, order) for order in listed(frequencies))

        return EventSource(self._keys(store), self.totals.events, batches)

    def _equilibrium(self, part: Part) -> None:
        """Solve the normal equations, whose two sides are co-occurrence counts (Buch 2011, algorithm 6)."""
        ridge = self.ridge * self.totals.events / self.totals.rows
        solve = Cholesky(self._cooccurrences(part.step("cues", 0, 0.1), "cues", slice(0, self.cues)), ridge)
        for number, step in part.step("outcomes", 0.1, 1).steps(-(-self.outcomes // _BAND)):
            band = slice(number * _BAND, min((number + 1) * _BAND, self.outcomes))
            weights = solve(self._cooccurrences(step, "outcomes", band))
            for group in column_groups(band.stop)[band.start // GROUP :]:
                columns = weights[:, group.start - band.start : group.stop - band.start]
                write_group(part, f"{NETWORK}/weights", self.outcomes, group, columns)
        part.store.write(f"{NETWORK}/bias", np.zeros((1, self.outcomes)))
        part.store.write(f"{NETWORK}/keys", self._keys(part.store))
        part.store.write_document(f"{NETWORK}/fit", {"ridge": self.ridge})

    def _cooccurrences(self, part: Part, side: str, band: slice) -> np.ndarray:
        """Count the events that each cue shares with a band of cues or outcomes, (n_cues, band's width)."""
        counts = np.zeros((self.cues, band.stop - band.start))
        for number in range(self.totals.blocks):
            part.progress(number / self.totals.blocks)
            cues, others = read_block(part.store, number, "cues", self.cues), read_block(part.store, number, side, 0)
            add_products(cues, others, read_frequencies(part.store, number).astype(float), band.start, counts)
        return counts
