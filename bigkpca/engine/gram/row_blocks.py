"""Cutting a feature matrix into blocks of rows. The cut depends on the data alone, so rounding does too."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.tall import CHUNK_ROWS
from bigkpca.kernels.nested import grams_per_position

_ENTRIES_PER_BLOCK = 2e6
_ENTRIES_PER_NESTED_BLOCK = 1e7
_MAX_BLOCK_ROWS = 262_144
_MIN_ENTRIES_PER_GROUP = 250_000
_MIN_ENTRIES_TO_NEST = 2e6  # In a smaller lexicon, too few grams repeat.


@dataclass(frozen=True)
class RowBlocks:
    """A block's features are made and kept together. A group is a run of blocks that add into one sum.

    The number of groups is a power of two, since their sums are added in pairs. A block is a whole number of chunks of
    any array that the workers write.
    """

    size: int
    groups: int
    blocks_per_group: int
    block_rows: int
    chunk_rows: int
    nested: bool
    """Whether blocks hold their features as nested grams."""
    working_memory: float
    """About how many bytes a thread takes while it makes a block."""

    @classmethod
    def of(cls, gram: Gram) -> "RowBlocks":
        entries = max(gram.survey.entries, 1)
        nested = grams_per_position(gram.kernel) > 1 and bool(entries >= _MIN_ENTRIES_TO_NEST)
        # A group's sum has a row for each feature. With the square root, larger lexicons both use more workers and
        # spend a smaller share of their time on those sums.
        work = entries / (grams_per_position(gram.kernel) if nested else 1)
        wanted = min(max(math.sqrt(work / max(gram.survey.features, 1)) / 1.5, 2), work / _MIN_ENTRIES_PER_GROUP)
        groups = 2 ** int(math.log2(max(wanted, 1)))
        per_block = _ENTRIES_PER_NESTED_BLOCK if nested else _ENTRIES_PER_BLOCK
        per_group = math.ceil(max(entries / per_block, gram.size / _MAX_BLOCK_ROWS) / groups)
        rows = math.ceil(gram.size / (groups * per_group))
        chunks = math.ceil(rows / CHUNK_ROWS)
        chunk_rows = math.ceil(rows / chunks)
        memory = rows * (150 + (32 if nested else 12) * work / gram.size)
        return cls(gram.size, groups, per_group, chunks * chunk_rows, chunk_rows, nested, memory)

    def __len__(self) -> int:
        return math.ceil(self.size / self.block_rows)

    @property
    def starts(self) -> np.ndarray:
        """Each block's first row, and then the number of rows."""
        return np.append(np.arange(0, self.size, self.block_rows), self.size)

    def rows(self, number: int) -> slice:
        return slice(number * self.block_rows, min((number + 1) * self.block_rows, self.size))

    def blocks(self, groups: range) -> range:
        """List the numbers of the blocks in some groups. The last groups may have fewer than the others, or none."""
        return range(groups.start * self.blocks_per_group, min(groups.stop * self.blocks_per_group, len(self)))

    def shares(self, workers: int) -> list[range]:
        """Deal the groups out to at most so many workers, in runs of about equal length."""
        count = min(workers, self.groups)
        return [range(start, stop) for start, stop in pairwise(self.groups * at // count for at in range(count + 1))]
