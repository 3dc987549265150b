"""Groups of words that lie together."""

import numpy as np
from scipy.cluster.vq import kmeans, vq

_FITTED = 10_000
_STARTS = 8


def clusters(points: np.ndarray, count: int) -> np.ndarray:
    """k-means on a sample: (n_rows, k) -> (n_rows,). They count from 0, the largest first, and there may be fewer."""
    sample = points[np.random.default_rng(0).permutation(len(points))[:_FITTED]]
    scale = np.abs(sample).mean() or 1  # The threshold of k-means is absolute.
    centres, _ = kmeans(sample / scale, min(count, len(sample)), _STARTS, 1e-4, seed=0)
    nearest = vq(points / scale, centres)[0]
    return np.argsort(np.argsort(-np.bincount(nearest), kind="stable"))[nearest]
