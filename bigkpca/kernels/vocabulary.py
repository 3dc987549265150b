"""Numbering feature keys as the columns of a sparse matrix."""

import numpy as np

from bigkpca.jit import compiled, inner
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.sparse import Sparse


class Vocabulary:
    """A hash table from keys to columns, which are numbered in order of first appearance.

    Threads may look up together, but only one may add.
    """

    def __init__(self, keys: np.ndarray | None = None) -> None:
        self._keys = np.zeros(0, np.uint64) if keys is None else keys
        self._size = len(self._keys)
        self._reserve(max(self._size, 1024))

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> np.ndarray:
        """The key of each column, (n_features,)."""
        return self._keys[: self._size]

    @property
    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """The first two arguments of `slot_of`."""
        return self._slots, self._keys

    def columns(self, keys: np.ndarray, add: bool = False) -> np.ndarray:
        """Each key's column as int32. An unknown key is added if `add`, and is otherwise -1."""
        columns, done = np.empty(len(keys), np.int32), 0
        while True:
            done, self._size = _number(self._slots, self._keys, self._size, add, keys, done, columns)
            if done == len(keys):
                return columns
            self._reserve(2 * self._size)

    def rows(self, bags: Bags, add: bool = False) -> Sparse:
        """The bags as float64 rows with repeated keys summed. Unknown keys are added if `add`, or else left out."""
        columns = self.columns(bags.keys, add)
        rows = Sparse(np.zeros(len(bags) + 1, np.int64), columns.view(np.uint32), np.empty(len(columns)), self._size)
        count = _merge(columns, bags.values, bags.offsets, np.zeros(self._size, np.int64), rows)
        return rows._replace(columns=rows.columns[:count], values=rows.values[:count])

    def _reserve(self, capacity: int) -> None:
        known = self.keys
        self._keys = np.empty(capacity, np.uint64)
        self._slots = np.full(1 << (2 * capacity - 1).bit_length(), -1, np.int32)
        _number(self._slots, self._keys, 0, True, known, 0, np.empty(len(known), np.int32))


@inner
def slot_of(slots: np.ndarray, keys: np.ndarray, key: np.uint64) -> np.uint64:
    """The slot that holds the key's column, or else the free slot, holding -1, where it would go."""
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot] >= 0 and keys[np.uint32(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compiled
def _number(
    slots: np.ndarray, keys: np.ndarray, size: int, add: bool, wanted: np.ndarray, start: int, columns: np.ndarray
) -> tuple[int, int]:
    """Fill `columns` from `start` on, until the table is full. Returns where it stopped and the table's new size."""
    for at in range(start, len(wanted)):
        slot = slot_of(slots, keys, wanted[at])
        if add and slots[slot] < 0:
            if size == len(keys):
                return at, size
            slots[slot], keys[size] = size, wanted[at]
            size += 1
        columns[at] = slots[slot]
    return len(wanted), size


@compiled
def _merge(columns: np.ndarray, values: np.ndarray, offsets: np.ndarray, last_end: np.ndarray, rows: Sparse) -> int:
    """`rows.columns` may be `columns` itself. `last_end[c]` is the place after column c's latest entry."""
    count = 0
    for row in range(len(offsets) - 1):
        first = count
        for entry in range(offsets[row], offsets[row + 1]):
            column = columns[entry]
            if column < 0:
                continue
            if last_end[column] > first:
                rows.values[last_end[column] - 1] += values[entry]
            else:
                rows.columns[count], rows.values[count] = column, values[entry]
                count += 1
                last_end[column] = count
        rows.offsets[row + 1] = count
    return count
