"""Choosing a ridge by leaving one row out at a time, which a decomposition gives in closed form."""

from dataclasses import dataclass

import numpy as np


def ridge_grid(scale: float, weights: np.ndarray) -> list[float]:
    """Descending, around the mean k(x, x). It goes lower where a few rows make the mean weight far from typical."""
    used = weights[weights > 0]
    skew = max(0, round(np.log2(used.mean() / np.median(used))))
    return [scale * 2.0**power for power in range(3, -13 - skew, -1)]


@dataclass(frozen=True)
class LeaveOneOut:
    """Some training rows, with their `coordinates` (n_those, n_components) and `weights` (n_those,).

    The components stay fixed when a row is left out, which is exact at full rank. `base` is the leverage that the mean
    has for a unit weight: 1 / Σf, or 0 without centring. Ridges are as applied, that is, times the mean weight.
    """

    values: np.ndarray
    coordinates: np.ndarray
    weights: np.ndarray
    base: float

    def points(self, ridge: float) -> np.ndarray:
        return self.coordinates * (self.values / (self.values + ridge))

    def inflation(self, ridge: float) -> np.ndarray:
        """What a row's residual is multiplied by when the row is left out, (n_those,)."""
        leverage = self.weights * (self.base + self.coordinates**2 @ (1 / (self.values + ridge)))
        return 1 / np.maximum(1 - leverage, 1e-9)

    def best_ridge(self, ridges: list[float], truth: np.ndarray, loadings: np.ndarray) -> float:
        """`truth` (n_those, n_hidden) holds the centred hidden features, and `loadings` is B α."""

        def error(ridge: float) -> float:
            return float(((self.loadings(ridge, truth, self.points(ridge) @ loadings.T) - truth) ** 2).sum())

        return min(ridges, key=error)

    def loadings(self, ridge: float, truth: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        """The rows' loadings had each been left out, from those that they have: all (n_those, n_hidden)."""
        return truth + (fitted - truth) * self.inflation(ridge)[:, None]
