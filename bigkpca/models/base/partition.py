"""A copy of a large lexicon that is ordered by shard, so that a shard reads only its own rows.

Each part of the stage `partition` sorts a range of the lexicon's rows, or selects the rows of one training set.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.stages.stage import Cost
from bigkpca.engine.store.arrays import Store
from bigkpca.lexicon.blocks import BLOCK_ROWS
from bigkpca.lexicon.words import offsets_of
from bigkpca.preprocessing.columns import LEXICON, ROW

PARTITION = "partition"
_USUAL_RANGES, _MAX_BLOCKS_PER_RANGE = 16, 8
_CHUNK_ROWS = 1 << 14  # A shard decodes whole chunks for its slice of a range, so they are smaller than blocks.


@dataclass(frozen=True)
class Partition:
    """The group `name` of the store, which holds the lexicon's `size` rows in ranges of `range_rows`."""

    name: str
    size: int
    range_rows: int

    @classmethod
    def of(cls, name: str, size: int) -> "Partition":
        """Choose ranges that are enough to occupy several workers, and that each take little memory."""
        blocks = min(math.ceil(size / BLOCK_ROWS / _USUAL_RANGES), _MAX_BLOCKS_PER_RANGE)
        return cls(f"{PARTITION}/{name}", size, blocks * BLOCK_ROWS)

    @property
    def ranges(self) -> int:
        return math.ceil(self.size / self.range_rows)

    def range_cost(self, row_bytes: float) -> Cost:
        """Estimate the cost of `write_range`."""
        rows = min(self.range_rows, self.size)
        return Cost(1e-6 * rows, rows * (100 + 5 * row_bytes), rows * row_bytes)

    def selection_cost(self) -> Cost:
        """Estimate the cost of choosing the rows for `write_selection`."""
        return Cost(2e-7 * self.size, 16 * self.size, self.size / 8)

    def write_range(
        self, store: Store, number: int, shard_of: Callable[[pl.DataFrame], np.ndarray], count: int
    ) -> None:
        """Store one range of rows in the order of their shards, of which there are `count`."""
        start = number * self.range_rows
        frame = store.read_table(LEXICON, slice(start, start + self.range_rows))
        shards = shard_of(frame)
        order = np.argsort(shards, kind="stable")
        frame = frame[order].with_columns(pl.Series(ROW, start + order))
        store.write_table(f"{self.name}/ranges/{number}", frame, _CHUNK_ROWS)
        store.write(f"{self.name}/offsets/{number}", offsets_of(np.bincount(shards, minlength=count)))

    def write_selection(self, store: Store, name: str, training: np.ndarray, common: np.ndarray) -> None:
        """Store which rows are `training` rows, and copy the `common` ones. Both are masks, (n_rows,)."""
        store.write(f"{self.name}/{name}/training", np.packbits(training))
        rows = np.flatnonzero(common)
        frame = store.table_blocks(LEXICON).take(rows).with_columns(pl.Series(ROW, rows))
        store.write_table(f"{self.name}/{name}/common", frame)

    def read(self, store: Store, selection: str, shard: int) -> pl.DataFrame:
        """Read a shard's training rows and the common ones, in the lexicon's order."""
        own = pl.concat(self._slice(store, number, shard) for number in range(self.ranges))
        rows, bits = own[ROW].to_numpy(), store.read(f"{self.name}/{selection}/training")
        training = bits[rows >> 3] & (128 >> (rows & 7)) > 0
        both = pl.concat([own.filter(training), store.read_table(f"{self.name}/{selection}/common")], rechunk=True)
        return both[np.unique(both[ROW].to_numpy(), return_index=True)[1]]

    def _slice(self, store: Store, number: int, shard: int) -> pl.DataFrame:
        start, stop = store.read(f"{self.name}/offsets/{number}")[shard : shard + 2].tolist()
        return store.read_table(f"{self.name}/ranges/{number}", slice(start, stop))
