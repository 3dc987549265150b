"""Clustering words by their coordinates."""

import numpy as np
from scipy.cluster.vq import kmeans, vq

_SAMPLE_ROWS = 10_000
_RESTARTS = 8


def clusters(points: np.ndarray, count: int) -> np.ndarray:
    """Cluster `points` (n_rows, k) into up to `count` groups, by k-means on a sample. The largest is number 0."""
    sample = points[np.random.default_rng(0).permutation(len(points))[:_SAMPLE_ROWS]]
    scale = np.abs(sample).mean() or 1  # The threshold of k-means is absolute.
    centres, _ = kmeans(sample / scale, min(count, len(sample)), _RESTARTS, 1e-4, seed=0)
    nearest = vq(points / scale, centres)[0]
    return np.argsort(np.argsort(-np.bincount(nearest), kind="stable"))[nearest]
