"""The diagonal of a kernel that has only a routine for tiles."""

from collections.abc import Callable

import numpy as np

_BLOCK = 64


def diagonal_by_blocks(count: int, gram: Callable[[slice], np.ndarray]) -> np.ndarray:
    """k(x, x), (count,). `gram` gives the square tile of some rows. Small ones waste less than a second routine."""
    diagonal = np.empty(count)
    for start in range(0, count, _BLOCK):
        rows = slice(start, start + _BLOCK)
        diagonal[rows] = gram(rows).diagonal()
    return diagonal
