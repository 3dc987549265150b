"""All that a solver knows about a matrix."""

from collections.abc import Callable
from typing import Protocol

import numpy as np


class Operator(Protocol):
    """A symmetric matrix."""

    @property
    def size(self) -> int: ...

    def matmat(self, block: np.ndarray) -> np.ndarray:
        """(size, k) -> a new (size, k), computed in the block's type."""


class Extended(Operator, Protocol):
    """An operator whose product has two steps, A block = sides(values(block)), and whose caller needs the first too."""

    def values(self, block: np.ndarray, report: Callable[[float], None]) -> np.ndarray:
        """Take the first step, which has all the cost: (size, k) -> (any height, k). `report` is told the progress."""

    def sides(self, values: np.ndarray, /) -> np.ndarray:
        """Take the second step, which gives a new (size, k) array."""


class Approximation(Protocol):
    """A low-rank approximation U diag(`values`) Uᵀ of an operator. U has orthonormal columns, and values descend."""

    @property
    def values(self) -> np.ndarray: ...

    @property
    def level(self) -> float:
        """The value to which a preconditioner should lower the operator's eigenvalues along U."""

    def times(self, block: np.ndarray) -> np.ndarray:
        """U block: (rank, k) -> (size, k)."""

    def transpose_times(self, block: np.ndarray) -> np.ndarray:
        """Uᵀ block: (size, k) -> (rank, k)."""
