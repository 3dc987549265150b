"""Dividing a large lexicon among models that are fitted apart.

Words with the same ending, or the same beginning, are each other's best analogies. So the lexicon is sorted from that
edge and cut into consecutive shards. The cuts depend on the words alone, and shards exchange nothing, so neither the
number of workers nor an interruption can change the result.
"""

from dataclasses import dataclass
from heapq import nsmallest

import numpy as np
import polars as pl
from rapidfuzz.distance import Prefix

from bigkpca.lexicon.blocks import STUDIED_ROWS, Blocks, shuffled
from bigkpca.models.base.partition import Partition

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
    partition: Partition | None = None
    """The copy of a large lexicon from which the shards read their rows."""

    def __len__(self) -> int:
        return len(self.cuts) + 1

    def rows_per_shard(self, size: int) -> int:
        """Estimate an upper bound on the rows that one shard trains on, in a lexicon of `size` rows."""
        return min(size, int((1 + 2 * _CUT_TOLERANCE) * size / len(self)) + 2 * _COMMON_ROWS)

    def cuts_for(self, lexicon: Blocks, count: int) -> list[str]:
        """Choose cuts for up to `count` shards of about equal size, between words that share the fewest symbols."""
        frame = lexicon.select(self.column).sample(max(STUDIED_ROWS, _ROWS_PER_CUT * count))
        counted, size = self._keys(frame).alias("key").value_counts().sort("key"), len(frame) / count
        keys, ends, cuts = counted["key"], counted["count"].cum_sum().to_numpy(), set()
        for place in range(1, count):
            low, high = np.searchsorted(ends, (place + np.array([-_CUT_TOLERANCE, _CUT_TOLERANCE])) * size)
            near, distances = keys[low : high + 2].to_list(), np.abs(ends[low : high + 1] - place * size).tolist()
            options = zip(map(Prefix.similarity, near, near[1:]), distances, near[1:], strict=False)
            cuts |= {after[: shared + 1] for shared, _, after in nsmallest(1, options)}
        return sorted(cuts)

    def of(self, frame: pl.DataFrame) -> np.ndarray:
        """Find the shard that answers for each row, (n_rows,)."""
        return pl.Series(self.cuts, dtype=pl.String).search_sorted(self._keys(frame), "right").to_numpy()

    def own_rows(self, shard: int, lexicon: Blocks) -> np.ndarray:
        """Mark the rows that a shard answers for, (n_rows,)."""
        return lexicon.per_row(lambda words: self.of(words.to_frame()) == shard, self.column)

    def common_rows(self, lexicon: Blocks, training: np.ndarray) -> np.ndarray:
        """Mark a sample of the `training` rows that all shards learn from. Both are masks, (n_rows,).

        The sample shows each shard what is usual elsewhere, and every value of the `given` columns.
        """
        order, common = shuffled(training), np.zeros(len(training), bool)
        common[order[:_COMMON_ROWS]] = True
        if self.given:
            # Where nearly every row has values of its own, the sample must not become the lexicon.
            common[_first_of_groups(order, lexicon.hashes(*self.given), len(order) // len(self))] = True
        return common

    def _keys(self, frame: pl.DataFrame) -> pl.Series:
        return frame[self.column].str.reverse() if self.edge == "end" else frame[self.column]


def _first_of_groups(order: np.ndarray, groups: np.ndarray, limit: int) -> np.ndarray:
    """List the first few rows of each group in an `order`. Beyond `limit` rows, the later ones of a group give way."""
    kept, step = order[:0], max(limit, STUDIED_ROWS)
    for start in range(0, len(order), step):
        rows = np.concatenate([kept, order[start : start + step]])
        places = pl.DataFrame({"group": groups[rows]}).select(pl.int_range(pl.len()).over("group"))[:, 0].to_numpy()
        first = np.flatnonzero(places < _COMMON_ROWS_PER_GROUP)
        kept = rows[np.sort(first[np.argsort(places[first], kind="stable")][:limit])]
    return kept
