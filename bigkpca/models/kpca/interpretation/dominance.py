"""Components that a few words make, as the most frequent do under raw frequency weights."""

import numpy as np

from bigkpca.models.kpca.inference import Space
from bigkpca.preprocessing.columns import as_written

_CHECKED = 10
_FEW, _MOST = 3, 0.5
"""So few words that hold so much of a component's variance make it."""
_MIN_ROWS = 50  # In a smaller lexicon every component is a few words.


def variance_shares(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's share in the variance of each axis: (n_rows, k) -> (n_rows, k)."""
    squares = weights[:, None] * np.square(points, dtype=np.float64)
    return squares / np.maximum(squares.sum(axis=0), np.finfo(float).tiny)


def dominance_notes(space: Space, words: bool = True) -> list[str]:
    """What to tell the user about the first components, with or without naming the `words`."""
    if np.count_nonzero(space.weights) < _MIN_ROWS:
        return []
    rows = space.gram.rows
    points = space.store.read(f"{space.name}/coordinates", columns=slice(min(_CHECKED, len(space.values))))
    texts = as_written(space.store.read_table(rows.table))[rows.input]
    codes, found = texts.rank("dense").to_numpy(), []
    for number, column in enumerate(variance_shares(points, space.weights).T, 1):
        shares = np.bincount(codes, column, _FEW + 1)
        top = np.argpartition(-shares, _FEW)[:_FEW]
        top = top[np.argsort(-shares[top])]
        if (count := int(np.searchsorted(shares[top].cumsum(), _MOST)) + 1) <= _FEW:
            makers = (f'"{texts[int(np.argmax(codes == code))]}"' for code in top[:count])
            who = ", ".join(makers) if words else f"{count} word{'s' * (count > 1)}"
            found.append(f"{shares[top[:count]].sum():.0%} of component {number} is {who}")
    if not found:
        return []
    uneven = bool(space.weights.max() > 100 * np.median(space.weights[space.weights > 0]))
    remedy = "Setting lexicon.log_weight = true" if uneven else "A normalized(...) kernel"
    plain = uneven or space.gram.kernel.name != "normalized"
    return [f"A few words make whole components: {'; '.join(found)}." + f" {remedy} evens this out." * plain]
