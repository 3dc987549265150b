"""Least squares by factoring the whole matrix once, which pays when there are many right-hand sides."""

import numpy as np
from scipy.linalg import blas, lapack

from bigkpca.errors import UserError
from bigkpca.jit import compiled
from bigkpca.kernels.sparse import Sparse


class Cholesky:
    """Solves (A + ridge I) X = B. It overwrites `matrix`, which is A (size, size) in float64.

    At ridge 0 it gives the solution of least norm, and needs memory for its null space, which is at most as large.
    """

    def __init__(self, matrix: np.ndarray, ridge: float) -> None:
        size = len(matrix)
        self._order, self._null = np.arange(size), np.zeros((size, 0))
        if ridge == 0:
            self._factor_with_pivots(matrix)
            return
        matrix.flat[:: size + 1] += ridge
        # The transpose is the same matrix in LAPACK's order, so nothing is copied.
        self._factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise UserError("The kernel is not positive semi-definite, or the ridge is too small to solve with.")

    def __call__(self, sides: np.ndarray) -> np.ndarray:
        """(size, k) -> (size, k), in float64."""
        solution = np.empty(sides.shape)
        if len(sides):
            solved = lapack.dpotrs(self._factor, self._in_range(sides[self._order]), lower=True)[0]
            solution[self._order] = self._in_range(solved)
        return solution

    def _in_range(self, block: np.ndarray) -> np.ndarray:
        return block - self._null @ (self._null.T @ block) if self._null.size else block

    def _factor_with_pivots(self, matrix: np.ndarray) -> None:
        # With a unit diagonal, a rare feature is not taken for the rounding error of a frequent one.
        size, diagonal = len(matrix), matrix.diagonal()
        scales = np.sqrt(np.where(diagonal > 0, diagonal, 1))
        matrix /= scales
        matrix /= scales[:, None]
        noise = 50 * size * np.finfo(float).eps
        factor, pivots, rank, _ = lapack.dpstrf(matrix.T, tol=noise, lower=True, overwrite_a=True)
        # An identity in the dependent corner changes no solution within the range, and no block need be copied out.
        dependent = np.arange(rank, size)
        factor[rank:, rank:] = 0
        factor[dependent, dependent] = 1
        self._order, self._factor = pivots - 1, factor
        factor *= scales[self._order, None]
        if rank < size:
            null = np.zeros((size, size - rank), order="F")
            null[dependent, dependent - rank] = 1
            null = blas.dtrsm(1, factor, null, lower=True, trans_a=True, overwrite_b=True)
            # scipy.linalg.qr would also copy out R.
            reflectors, factors, _, _ = lapack.dgeqrf(null, lwork=64 * size, overwrite_a=True)
            self._null = lapack.dorgqr(reflectors, factors, lwork=64 * size, overwrite_a=True)[0]


@compiled
def add_products(left: Sparse, right: Sparse, weights: np.ndarray, first: int, total: np.ndarray) -> None:
    """total += leftᵀ diag(weights) right, for as many of right's columns from `first` on as `total` has."""
    for row in range(len(weights)):
        for b in range(right.offsets[row], right.offsets[row + 1]):
            column = np.int64(right.columns[b]) - first
            if 0 <= column < total.shape[1]:
                factor = weights[row] * right.values[b]
                for a in range(left.offsets[row], left.offsets[row + 1]):
                    total[left.columns[a], column] += factor * left.values[a]
