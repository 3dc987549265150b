"""Joining microclasses into a tree, and cutting it into macroclasses."""

from dataclasses import dataclass

import numpy as np

from bigkpca.models.paradigms.classes.differences import Differences
from bigkpca.strings.top_k import top_k

MIN_VARIANCE_SHARE = 0.025
"""Two branches are different macroclasses if the difference between them is more than this share of all variance."""
_MAX_LEAVES = 500
"""The tree has the largest microclasses. Any other joins the macroclass of the one among them that is most like it."""


@dataclass(frozen=True, eq=False)
class Tree:
    """Ward's tree of the microclasses `leaves`, which have these `weights`, and all classes' `macroclasses`.

    `linkage` is in SciPy's format. A branching's height is the share of the variance that lies between its branches.
    """

    leaves: np.ndarray
    weights: np.ndarray
    linkage: np.ndarray
    macroclasses: np.ndarray

    @classmethod
    def of(cls, differences: Differences, sizes: np.ndarray) -> "Tree":
        from scipy.cluster.hierarchy import fcluster

        leaves = top_k(sizes, _MAX_LEAVES)
        # Weighted by their sizes, large classes would be split by details of spelling. With equal weights, the
        # macroclasses would go to the exceptions. Square roots lie between.
        weights = np.sqrt(sizes[leaves])
        linkage = weighted_ward(differences.distances(leaves, leaves), weights)
        linkage[:, 2] /= linkage[:, 2].sum() or 1
        nearest = np.full(len(sizes), -1)
        nearest[leaves] = np.arange(len(leaves))
        rest = np.flatnonzero(nearest < 0)
        for start in range(0, len(rest), _MAX_LEAVES):
            rows = rest[start : start + _MAX_LEAVES]
            nearest[rows] = differences.distances(rows, leaves).argmin(axis=1)
        labels = fcluster(linkage, MIN_VARIANCE_SHARE, "distance") - 1 if len(linkage) else np.zeros(1, int)
        return cls(leaves, weights, linkage, labels[nearest])


def weighted_ward(squared_distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Cluster weighted points by Ward's method, with Lance and Williams's update. SciPy's own takes no weights.

    A row of the result (n - 1, 4) has the two branches, the growth of the sum of squares, and the number of points.
    """
    count, weights = len(weights), weights.astype(float)
    costs = squared_distances * np.outer(weights, weights) / np.add.outer(weights, weights)
    np.fill_diagonal(costs, np.inf)
    nodes, points, linkage = np.arange(count), np.ones(count), np.empty((count - 1, 4))
    for step in range(count - 1):
        i, j = divmod(int(costs.argmin()), count)
        linkage[step] = nodes[i], nodes[j], costs[i, j], points[i] + points[j]
        joined = (weights[i] + weights) * costs[i] + (weights[j] + weights) * costs[j] - weights * costs[i, j]
        costs[i] = costs[:, i] = joined / (weights[i] + weights[j] + weights)
        costs[j] = costs[:, j] = np.inf
        nodes[i], points[i], weights[i] = count + step, points[i] + points[j], weights[i] + weights[j]
    return linkage
