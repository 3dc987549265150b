"""Choosing a ridge by leave-one-out cross-validation, which has a closed form once the components are known."""

from dataclasses import dataclass

import numpy as np


def ridge_grid(scale: float, weights: np.ndarray) -> list[float]:
    """List descending ridges around `scale`, the mean k(x, x). They go lower if a few heavy rows inflate the mean."""
    used = weights[weights > 0]
    skew = max(0, round(np.log2(used.mean() / np.median(used))))
    return [scale * 2.0**power for power in range(3, -13 - skew, -1)]


@dataclass(frozen=True)
class LeaveOneOut:
    """A sample of training rows, with their `coordinates` (n_those, n_components) and `weights` (n_those,).

    The components stay fixed when a row is left out, which is exact at full rank. `base` is the leverage that the mean
    has for a unit weight: 1 / Σf, or 0 without centring. Ridges are as applied, that is, times the mean weight.
    """

    values: np.ndarray
    coordinates: np.ndarray
    weights: np.ndarray
    base: float

    def points(self, ridge: float) -> np.ndarray:
        """Shrink the rows' coordinates by the ridge."""
        return self.coordinates * (self.values / (self.values + ridge))

    def inflation(self, ridge: float) -> np.ndarray:
        """Compute 1 / (1 − leverage), the factor by which a row's residual grows when it is left out, (n_those,)."""
        leverage = self.weights * (self.base + self.coordinates**2 @ (1 / (self.values + ridge)))
        return 1 / np.maximum(1 - leverage, 1e-9)

    def best_ridge(self, ridges: list[float], truth: np.ndarray, loadings: np.ndarray) -> float:
        """Choose the ridge of least error. `truth` (n_those, n_targets) is the centred targets, and `loadings` B α."""

        def error(ridge: float) -> float:
            return float(((self.scores(ridge, truth, self.points(ridge) @ loadings.T) - truth) ** 2).sum())

        return min(ridges, key=error)

    def scores(self, ridge: float, truth: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        """Turn the rows' `fitted` scores into those that each would get if it were left out, (n_those, n_targets)."""
        return truth + (fitted - truth) * self.inflation(ridge)[:, None]
