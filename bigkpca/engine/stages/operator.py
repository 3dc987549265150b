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
    """An operator whose product passes through values that its owner needs too: A block = sides(values(block))."""

    def values(self, block: np.ndarray, report: Callable[[float], None]) -> np.ndarray:
        """(size, k) -> (any height, k). It is linear and holds all the cost. `report` hears how much is done."""

    def sides(self, values: np.ndarray, /) -> np.ndarray:
        """-> a new (size, k)."""


class Approximation(Protocol):
    """U diag(`values`) Uᵀ, which is near an operator. The columns of U are orthonormal, and the values descend."""

    @property
    def values(self) -> np.ndarray: ...

    @property
    def level(self) -> float:
        """What a preconditioner should bring the operator's eigenvalues along U down to."""

    def times(self, block: np.ndarray) -> np.ndarray:
        """U block: (rank, k) -> (size, k)."""

    def transpose_times(self, block: np.ndarray) -> np.ndarray:
        """Uᵀ block: (size, k) -> (rank, k)."""
