"""The diagonal of a kernel that has only a routine for tiles."""

from collections.abc import Callable

import numpy as np

_BLOCK = 64


def diagonal_by_blocks(count: int, gram: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Compute k(x, x), (count,), from small square tiles along the diagonal. `gram` gives the tile of some rows."""
    diagonal = np.empty(count)
    for start in range(0, count, _BLOCK):
        rows = slice(start, start + _BLOCK)
        diagonal[rows] = gram(rows).diagonal()
    return diagonal
