"""Dividing a large lexicon among models that are fitted apart.

Words with the same ending, or the same beginning, are each other's best analogies. So the lexicon is sorted from that
edge and cut into consecutive shards. The cuts depend on the words alone, and shards exchange nothing, so neither the
number of workers nor an interruption can change the result.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from rapidfuzz.distance import Prefix

from bigkpca.lexicon.blocks import STUDIED_ROWS, Blocks
from bigkpca.preprocessing.columns import identities

_CUT_TOLERANCE = 0.12  # A cut may move by this share of a shard's size.
_ROWS_PER_CUT = 1000  # A sample of this size gets the size of a shard right to about 3%.
_COMMON_ROWS, _COMMON_ROWS_PER_GROUP = 1000, 12


@dataclass(frozen=True)
class Shards:
    """Shard i has the words of `column` that sort from `cuts[i - 1]` up to `cuts[i]`, read from their `edge`."""

    column: str
    given: tuple[str, ...]
    edge: str
    cuts: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.cuts) + 1

    def rows_per_shard(self, size: int) -> int:
        """Estimate an upper bound on the rows that one shard trains on, in a lexicon of `size` rows."""
        return min(size, int((1 + 2 * _CUT_TOLERANCE) * size / len(self)) + 2 * _COMMON_ROWS)

    def cuts_for(self, lexicon: Blocks, count: int) -> list[str]:
        """Choose cuts for up to `count` shards of about equal size, between words that share the fewest symbols."""
        frame = lexicon.select(self.column).sample(max(STUDIED_ROWS, _ROWS_PER_CUT * count))
        counted = self._keys(frame).alias("key").value_counts().sort("key")
        keys, ends, cuts = counted["key"].to_list(), counted["count"].cum_sum().to_numpy(), set()
        for place in range(1, count):
            low, high = np.searchsorted(
                ends, (place + np.array([-_CUT_TOLERANCE, _CUT_TOLERANCE])) * len(frame) / count
            )
            options = [
                (Prefix.similarity(before, after), abs(ends[at] - place * len(frame) / count), after)
                for at, (before, after) in enumerate(pairwise(keys[low : high + 2]), low)
            ]
            cuts |= {after[: shared + 1] for shared, _, after in sorted(options)[:1]}
        return sorted(cuts)

    def of(self, frame: pl.DataFrame) -> np.ndarray:
        """Find the shard that answers for each row, (n_rows,)."""
        return pl.Series(self.cuts, dtype=pl.String).search_sorted(self._keys(frame), "right").to_numpy()

    def training_weights(self, shard: int, frame: pl.DataFrame, weights: np.ndarray) -> np.ndarray:
        """Keep the `weights` (n_rows,) of a shard's own rows and of a sample that all shards share. The rest become 0.

        The sample shows each shard what is usual elsewhere, and every value of the `given` columns.
        """
        order = np.random.default_rng(0).permutation(np.flatnonzero(weights))
        learnt = self.of(frame) == shard
        learnt[order[:_COMMON_ROWS]] = True
        if self.given:
            groups = pl.Series("group", identities(frame, self.given)[order]).to_frame()
            places = groups.select(pl.int_range(pl.len()).over("group")).to_series().to_numpy()
            # Where nearly every row has values of its own, the sample must not become the lexicon.
            first = np.flatnonzero(places < _COMMON_ROWS_PER_GROUP)
            learnt[order[first[np.argsort(places[first], kind="stable")][: len(order) // len(self)]]] = True
        return weights * learnt

    def _keys(self, frame: pl.DataFrame) -> pl.Series:
        return frame[self.column].str.reverse() if self.edge == "end" else frame[self.column]
