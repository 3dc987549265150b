"""Selecting the k best of many scores: from a vector, from each row of a matrix, or one at a time in compiled code."""

import numpy as np

from bigkpca.jit import inner


def top_k(values: np.ndarray, k: int) -> np.ndarray:
    """Return the indices of the k largest of `values` (n,), largest first. Ties go to the earlier index."""
    negated = -values
    if not 0 < k < len(values):
        return np.argsort(negated, kind="stable")[:k]
    # Only the values down to the k-th largest need sorting. NaN stays among them, and sorts last.
    candidates = np.flatnonzero(~(negated > np.partition(negated, k - 1)[k - 1]))
    return candidates[np.argsort(negated[candidates], kind="stable")[:k]]


def top_k_by_row(values: np.ndarray, k: int) -> np.ndarray:
    """Return the columns of each row's k largest values, largest first: (n, m) -> (n, min(k, m)).

    Equal values come in the order of their columns, but NumPy's partition decides among those that tie for last place.
    """
    if k == 1:
        return values.argmax(axis=1)[:, None]
    if k >= values.shape[1]:
        return np.argsort(-values, axis=1, kind="stable")
    best = np.sort(np.argpartition(values, -k, axis=1)[:, -k:], axis=1)
    return np.take_along_axis(best, top_k_by_row(np.take_along_axis(values, best, 1), k), 1)


@inner
def insert_top_k(scores: np.ndarray, items: np.ndarray, count: int, score: float, item: int) -> int:
    """Insert an item among the first `count` `items`, which descend by their `scores`, and return the new count.

    Once `scores` is full, the worst item drops out. Ties go to the item that was inserted earlier.
    """
    if count < len(scores):
        count += 1
    elif count == 0 or not score > scores[count - 1]:
        return count
    at = count - 1
    while at > 0 and scores[at - 1] < score:
        scores[at], items[at] = scores[at - 1], items[at - 1]
        at -= 1
    scores[at], items[at] = score, item
    return count
