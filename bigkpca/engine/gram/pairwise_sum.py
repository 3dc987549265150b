"""Adding arrays in a fixed binary tree, so that the rounding does not depend on who adds which."""

from collections.abc import Iterable

import numpy as np

Term = tuple[range, np.ndarray]
"""The sum over some leaves of the tree. Their number is a power of two, and the first is a multiple of it."""


def add_in_pairs(terms: Iterable[Term]) -> list[Term]:
    """Add the terms of consecutive leaves as far as they make whole subtrees. The arrays are overwritten."""
    sums: list[Term] = []
    for leaves, total in terms:
        while sums and len(sums[-1][0]) == len(leaves) and sums[-1][0].start % (2 * len(leaves)) == 0:
            earlier, left = sums.pop()
            leaves, total = range(earlier.start, leaves.stop), np.add(left, total, out=left)
        sums.append((leaves, total))
    return sums
