"""All that a solver knows about a matrix."""

from typing import Protocol

import numpy as np


class Operator(Protocol):
    """A symmetric matrix."""

    @property
    def size(self) -> int: ...

    def matmat(self, block: np.ndarray) -> np.ndarray:
        """(size, k) -> a new (size, k), computed in the block's type."""
