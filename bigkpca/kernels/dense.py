"""Holding the columns that most rows have, such as the dimensions of vectors, as a dense matrix."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled
from bigkpca.kernels.sparse import Sparse
from bigkpca.lexicon.words import offsets_of

_MIN_SHARE = 0.25  # A dense entry takes half the memory of a sparse one, and a fraction of its time.


def frequent_columns(rows: Sparse) -> np.ndarray:
    """List, in ascending order, the columns that are quicker to multiply as dense ones."""
    return np.flatnonzero(np.bincount(rows.columns) > _MIN_SHARE * rows.height)


class PartlyDense(NamedTuple):
    """A matrix whose `columns` (n_dense,) have the `values` (height, n_dense), and whose other entries are `sparse`."""

    sparse: Sparse
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, rows: Sparse, columns: np.ndarray) -> "PartlyDense":
        """Split rows that have no column twice."""
        places, values = np.full(rows.width, -1, np.int32), np.zeros((rows.height, len(columns)), rows.values.dtype)
        places[columns] = np.arange(len(columns))
        rest = Sparse(np.zeros_like(rows.offsets), np.empty_like(rows.columns), np.empty_like(rows.values), rows.width)
        count = _split(rows, places, rest, values)
        rest = rest._replace(columns=rest.columns[:count].copy(), values=rest.values[:count].copy())
        return cls(rest, columns, values)

    @property
    def height(self) -> int:
        return len(self.values)

    def joined(self) -> Sparse:
        """Give the whole matrix as sparse rows."""
        (rows, places), sparse = np.nonzero(self.values), self.sparse
        at, offsets = sparse.offsets[rows], sparse.offsets + offsets_of(np.bincount(rows, minlength=self.height))
        columns = np.insert(sparse.columns, at, self.columns[places])
        return Sparse(offsets, columns, np.insert(sparse.values, at, self.values[rows, places]), sparse.width)

    def take(self, rows: np.ndarray) -> "PartlyDense":
        return PartlyDense(self.sparse.take(rows), self.columns, self.values[rows])

    def renumber(self, columns: np.ndarray) -> None:
        self.sparse.renumber(columns)
        self.columns[:] = columns[self.columns]

    def times(self, block: np.ndarray) -> np.ndarray:
        """(width, k) -> (height, k), in the block's type."""
        product = self.sparse.times(block)
        product += self.values @ block[self.columns]
        return product

    def transpose_times(self, block: np.ndarray, total: np.ndarray) -> None:
        """Add the transpose's product with a block (height, k) to `total` (width, k)."""
        self.sparse.transpose_times(block, total)
        total[self.columns] += self.values.T @ block


@compiled
def _split(rows: Sparse, places: np.ndarray, rest: Sparse, values: np.ndarray) -> int:
    count = 0
    for row in range(len(values)):
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            column = rows.columns[entry]
            if places[column] >= 0:
                values[row, places[column]] = rows.values[entry]
            else:
                rest.columns[count], rest.values[count] = column, rows.values[entry]
                count += 1
        rest.offsets[row + 1] = count
    return count
