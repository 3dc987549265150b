"""The activations of outcomes, a band of outcomes at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.models.kpca.readout import Readout
from bigkpca.models.ndl.labels import presence
from bigkpca.strings.top_k import top_k_by_row

BAND = 512


@dataclass(frozen=True, eq=False)
class Activations:
    store: Store
    name: str
    gram: Gram
    outcomes: pl.Series

    def bands(self, items: Items) -> Iterator[tuple[int, np.ndarray]]:
        """Each band's first outcome, and its activations (n_items, band's width)."""
        for start in range(0, len(self.outcomes), BAND):
            yield start, Readout(self.store, self.name, self.gram, slice(start, start + BAND))(items)

    def best(self, items: Items, top: int, ranks: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The most active outcomes and their activations, (n_items, at most top). Ties go to the earlier.

        `ranks` (n_outcomes,) put the outcomes in another order, and leave out those with -1.
        """
        numbers, values = np.zeros((len(items), 0), np.int64), np.zeros((len(items), 0))
        for start, band in self.bands(items):
            own = start + np.arange(band.shape[1])
            if ranks is not None:
                own = own[np.argsort(ranks[own])][np.count_nonzero(ranks[own] < 0) :]
                band = band[:, own - start]
            if not len(own):
                continue
            order = top_k_by_row(band, top)
            numbers, values = np.hstack([numbers, own[order]]), np.hstack([values, np.take_along_axis(band, order, 1)])
            order = np.lexsort((numbers if ranks is None else ranks[numbers], -values))[:, :top]
            numbers, values = np.take_along_axis(numbers, order, 1), np.take_along_axis(values, order, 1)
        return numbers, values

    def measures(self, items: Items, own: Sparse) -> dict[str, np.ndarray]:
        """`own` (n_items, n_outcomes) marks each item's outcomes."""
        size, by_outcome = len(items), own.transposed()
        summed, diversity, highest = np.zeros(size), np.zeros(size), np.full(size, -np.inf)
        for start, band in self.bands(items):
            summed += (band * by_outcome.rows(start, start + band.shape[1]).dense().T).sum(axis=1)
            diversity += np.abs(band).sum(axis=1)
            highest = np.maximum(highest, band.max(axis=1))
        summed[np.diff(own.offsets) == 0] = np.nan
        return {"activation": summed, "highest_activation": highest, "activation_diversity": diversity}

    def unknown_cues(self, items: Items) -> np.ndarray:
        """How many of each item's cues have no weights, (n_items,). Only features can be unknown."""
        if not self.gram.by_feature:
            return np.zeros(len(items), np.int64)
        bags = self.gram.kernel.features(items)
        return presence(self._vocabulary.columns(bags.keys), bags.offsets, len(self._vocabulary))[1]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.store.read(f"{self.name}/keys"))
