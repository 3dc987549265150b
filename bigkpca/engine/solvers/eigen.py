"""What an eigensolver returns, and the dense one that is the reference."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np

from bigkpca.engine.stages.execute import blas_threads
from bigkpca.engine.stages.operator import Operator
from bigkpca.errors import UserError

FLOAT64 = np.dtype(np.float64)
DENSE_BYTES_PER_ENTRY = 36
"""The matrix, LAPACK's copy and workspace, and the eigenvectors, in float64."""


@dataclass(frozen=True)
class WantedPairs:
    """The top `count` eigenpairs, to a relative residual of `tolerance`. Values up to `floor` are rounding noise."""

    count: int
    tolerance: float = 3e-3
    floor: float = 0.0
    dtype: np.dtype = FLOAT64

    def noise(self, largest: float) -> float:
        return max(self.floor, 16 * float(np.finfo(self.dtype).eps) * largest)

    def keep(self, values: np.ndarray, lowest: float) -> int:
        """How many of some descending eigenvalues are wanted and real. `lowest` is the matrix's least one known."""
        largest = max(float(values[0]), -lowest)
        if lowest < -max(1000 * self.noise(largest), 1e-5 * largest):
            raise UserError(
                f"The kernel is not positive semi-definite: its Gram matrix has the eigenvalue {lowest:.4g}. "
                "Kernel PCA needs a similarity that is an inner product."
            )
        return int((values[: self.count] > self.noise(largest)).sum())


@dataclass(frozen=True)
class Eigenpairs:
    values: np.ndarray
    """(n_components,), descending. Fewer than were wanted if the rank is lower."""
    vectors: Callable[[slice], np.ndarray]
    """Makes some of the orthonormal eigenvectors, as a new (size, n_those) array."""
    residual: float
    """The largest ‖A v − λ v‖ / λ."""
    passes: int
    images: Callable[[slice], np.ndarray] | None = None
    """Makes an `Extended` operator's values for some of the eigenvectors, without another pass."""


def lapack_threads(size: int) -> AbstractContextManager:
    """LAPACK's threads meet once a column. For a small matrix that gains little, and on a busy machine it stalls."""
    return blas_threads(1) if size < 2500 else nullcontext()


def dense_matrix(operator: Operator) -> np.ndarray:
    """(size, size), in float64."""
    size = operator.size
    matrix, step = np.empty((size, size)), 512
    for start in range(0, size, step):
        matrix[start : start + step] = operator.matmat(np.eye(size, min(step, size - start), -start)).T
    return matrix


def dense_eigenpairs(operator: Operator, wanted: WantedPairs) -> Eigenpairs:
    matrix = dense_matrix(operator)
    # With its largest rows first, a matrix whose weights span many orders keeps its small eigenvalues.
    order = np.argsort(-matrix.diagonal(), kind="stable")
    matrix = matrix[np.ix_(order, order)]
    with lapack_threads(len(matrix)):
        values, vectors = np.linalg.eigh(matrix)
    count = wanted.keep(values[::-1], float(values[0]))
    kept = vectors[:, ::-1][np.argsort(order), :count]
    return Eigenpairs(values[::-1][:count].copy(), lambda columns: kept[:, columns].copy(), 0.0, 1)
