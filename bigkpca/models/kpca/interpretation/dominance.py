"""Finding components that a few words dominate, as the most frequent words do under raw frequency weights."""

import numpy as np

from bigkpca.models.kpca.inference import Space
from bigkpca.preprocessing.columns import as_written
from bigkpca.strings.top_k import top_k

_CHECKED_COMPONENTS = 10
_MAX_WORDS, _MIN_SHARE = 3, 0.5
"""A component is dominated if at most this many words hold at least this share of its variance."""
_MIN_ROWS = 50  # In a smaller lexicon every component is a few words.


def variance_shares(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute each row's share in the variance of each axis: (n_rows, k) -> (n_rows, k)."""
    squares = weights[:, None] * np.square(points, dtype=np.float64)
    return squares / np.maximum(squares.sum(axis=0), np.finfo(float).tiny)


def dominance_notes(space: Space, words: bool = True) -> list[str]:
    """Warn about any of the first components that a few words dominate. The words are named only if `words`."""
    if np.count_nonzero(space.weights) < _MIN_ROWS:
        return []
    rows = space.gram.rows
    points = space.store.read(f"{space.name}/coordinates", columns=slice(min(_CHECKED_COMPONENTS, len(space.values))))
    texts = as_written(space.store.read_table(rows.table))[rows.input]
    codes, found = texts.rank("dense").to_numpy(), []
    for number, column in enumerate(variance_shares(points, space.weights).T, 1):
        shares = np.bincount(codes, column, _MAX_WORDS + 1)
        top = top_k(shares, _MAX_WORDS)
        if (count := int(np.searchsorted(shares[top].cumsum(), _MIN_SHARE)) + 1) <= _MAX_WORDS:
            quoted = (f'"{texts[int(np.argmax(codes == code))]}"' for code in top[:count])
            who = ", ".join(quoted) if words else f"{count} word{'s' * (count > 1)}"
            found.append(f"{shares[top[:count]].sum():.0%} of component {number} is {who}")
    if not found:
        return []
    uneven = bool(space.weights.max() > 100 * np.median(space.weights[space.weights > 0]))
    remedy = "Setting lexicon.log_weight = true" if uneven else "A normalized(...) kernel"
    has_remedy = uneven or space.gram.kernel.name != "normalized"
    return [f"A few words make whole components: {'; '.join(found)}." + f" {remedy} evens this out." * has_remedy]
