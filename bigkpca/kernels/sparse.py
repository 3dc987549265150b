"""Sparse rows and their products with dense blocks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled, inlined
from bigkpca.kernels.lanes import aligned, fills_lanes, times_by_lanes, transpose_times_by_lanes
from bigkpca.lexicon.words import offsets_of, take_runs


class Sparse(NamedTuple):
    """Compressed rows: row i has `values` at `columns`, from `offsets[i]` to `offsets[i + 1]`, in any order.

    Compiled functions take it as it is. Offsets are int64, and columns are uint32.
    """

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    width: int

    @property
    def height(self) -> int:
        return len(self.offsets) - 1

    def astype(self, dtype: np.typing.DTypeLike) -> "Sparse":
        return self._replace(values=self.values.astype(dtype, copy=False))

    def rows(self, start: int, stop: int) -> "Sparse":
        """A view of consecutive rows."""
        offsets = self.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return Sparse(offsets - offsets[0], self.columns[entries], self.values[entries], self.width)

    def take(self, rows: np.ndarray) -> "Sparse":
        entries, offsets = take_runs(self.offsets, rows)
        return Sparse(offsets, self.columns[entries], self.values[entries], self.width)

    def renumber(self, columns: np.ndarray) -> None:
        """Move column c to `columns[c]`, in place."""
        _renumber(self.columns, columns)

    def spread(self, present: np.ndarray) -> "Sparse":
        """Its rows at the places where `present` (new height,) is not 0, and empty rows elsewhere."""
        return self._replace(offsets=self.offsets[offsets_of(present != 0)])

    def beside(self, other: "Sparse") -> "Sparse":
        """The columns of `other` after these, in this matrix's type."""
        offsets, places = self.offsets + other.offsets, np.repeat(self.offsets[1:], np.diff(other.offsets))
        columns = np.insert(self.columns, places, other.columns + np.uint32(self.width))
        return Sparse(offsets, columns, np.insert(self.values, places, other.values), self.width + other.width)

    def transposed(self) -> "Sparse":
        offsets = offsets_of(np.bincount(self.columns, minlength=self.width))
        result = Sparse(offsets, np.empty_like(self.columns), np.empty_like(self.values), self.height)
        _transpose(self, offsets[:-1].copy(), result)
        return result

    def squared_norms(self) -> np.ndarray:
        """(height,), in float64."""
        norms = np.zeros(self.height)
        _squared_norms(self, norms)
        return norms

    def times(self, block: np.ndarray) -> np.ndarray:
        """(width, k) -> (height, k), in the block's type."""
        product = aligned((self.height, block.shape[1]), block.dtype)
        (times_by_lanes if fills_lanes(block) else _times)(self, np.ascontiguousarray(block), product)
        return product

    def transpose_times(self, block: np.ndarray, total: np.ndarray | None = None) -> np.ndarray:
        """(height, k) -> (width, k), in the block's type, added to `total` if there is one."""
        total = aligned((self.width, block.shape[1]), block.dtype) if total is None else total
        quick = fills_lanes(block) and total.dtype == block.dtype and total.flags.c_contiguous
        (transpose_times_by_lanes if quick else _transpose_times)(self, np.ascontiguousarray(block), total)
        return total

    def dense(self) -> np.ndarray:
        matrix = np.zeros((self.height, self.width), self.values.dtype)
        matrix[np.repeat(np.arange(self.height), np.diff(self.offsets)), self.columns] = self.values
        return matrix


def stack(blocks: Sequence[Sparse]) -> Sparse:
    """The rows of all blocks, as wide as the widest."""
    offsets = offsets_of(np.concatenate([np.diff(block.offsets) for block in blocks]))
    columns, values = np.concatenate([b.columns for b in blocks]), np.concatenate([b.values for b in blocks])
    return Sparse(offsets, columns, values, max(block.width for block in blocks))


@inlined
def add_rows(
    block: np.ndarray, rows: np.ndarray, factors: np.ndarray, start: int, stop: int, total: np.ndarray
) -> None:
    """total += Σ factors[e] × block[rows[e]] over start ≤ e < stop. Four rows a sweep spare loads and stores."""
    fours = start + (stop - start) // 4 * 4
    for e in range(start, fours, 4):
        r0, r1, r2, r3 = rows[e], rows[e + 1], rows[e + 2], rows[e + 3]
        f0, f1, f2, f3 = factors[e], factors[e + 1], factors[e + 2], factors[e + 3]
        for j in range(len(total)):
            total[j] += f0 * block[r0, j] + f1 * block[r1, j] + f2 * block[r2, j] + f3 * block[r3, j]
    for e in range(fours, stop):
        r0, f0 = rows[e], factors[e]
        for j in range(len(total)):
            total[j] += f0 * block[r0, j]


@compiled
def _times(matrix: Sparse, block: np.ndarray, product: np.ndarray) -> None:
    offsets, columns, values, _ = matrix
    for row in range(len(product)):
        add_rows(block, columns, values, offsets[row], offsets[row + 1], product[row])


@compiled
def _transpose_times(matrix: Sparse, block: np.ndarray, total: np.ndarray) -> None:
    offsets, columns, values, _ = matrix
    for row in range(len(block)):
        for entry in range(offsets[row], offsets[row + 1]):
            column, value = columns[entry], values[entry]
            for j in range(block.shape[1]):
                total[column, j] += value * block[row, j]


@compiled
def _renumber(columns: np.ndarray, numbers: np.ndarray) -> None:
    for entry in range(len(columns)):
        columns[entry] = numbers[columns[entry]]


@compiled
def _transpose(matrix: Sparse, cursors: np.ndarray, result: Sparse) -> None:
    for row in range(len(matrix.offsets) - 1):
        for entry in range(matrix.offsets[row], matrix.offsets[row + 1]):
            at = cursors[matrix.columns[entry]]
            result.columns[at], result.values[at] = row, matrix.values[entry]
            cursors[matrix.columns[entry]] = at + 1


@compiled
def _squared_norms(matrix: Sparse, norms: np.ndarray) -> None:
    for row in range(len(norms)):
        for entry in range(matrix.offsets[row], matrix.offsets[row + 1]):
            norms[row] += np.float64(matrix.values[entry]) ** 2
