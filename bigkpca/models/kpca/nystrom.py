"""Nyström's approximation of the components, which needs no pass over the whole Gram matrix."""

import numpy as np

from bigkpca.engine.gram.landmarks import Landmarks, draw, importance, rows_times, scatter
from bigkpca.engine.solvers.eigen import lapack_threads
from bigkpca.engine.stages.stage import Part
from bigkpca.models.kpca.centred import Centred, Functions

_CHECKED_ROWS = 400


class Nystrom:
    """The eigenpairs of W F Fᵀ Wᵀ, where F Fᵀ approximates K from a sample of rows (see `Landmarks`).

    It is an `Approximation` of a dual `Centred`, and serves as a solver's start, its preconditioner or the result.
    """

    def __init__(self, centred: Centred, part: Part, landmarks: Landmarks) -> None:
        self._centred, self._part, self.landmarks = centred, part, landmarks
        dtype, (self._mean, matrix) = landmarks.axes.dtype, _mean_and_scatter(centred, landmarks)
        with lapack_threads(len(matrix)):
            values, vectors = np.linalg.eigh(matrix)
        kept = np.flatnonzero(values > max(centred.floor, 16 * np.finfo(dtype).eps * values.max(initial=0)))[::-1]
        self.values, self._directions = values[kept], vectors[:, kept].astype(dtype)
        self._whitening = (vectors[:, kept] / np.sqrt(self.values)).astype(dtype)

    @property
    def level(self) -> float:
        # Nyström's method underestimates the small eigenvalues, so the preconditioner aims low. The very smallest are
        # no guide, since they come from landmarks that nearly repeat each other.
        if not len(self.values):
            return 0
        return float(min(np.quantile(self.values, 0.05, method="lower"), np.median(self.values) / 20))

    def times(self, block: np.ndarray) -> np.ndarray:
        return self._centred.sides(self.landmarks.times(self._whitening @ block))

    def transpose_times(self, block: np.ndarray) -> np.ndarray:
        return self._whitening.T @ self.landmarks.transpose_times(self._centred.coefficients(block))

    def functions(self, group: slice) -> Functions:
        """Make the functions that give the coordinates along some components. Only landmarks have weight in them."""
        directions = self._directions[:, group]
        values, bias = self.landmarks.times(directions), -self._mean @ directions
        values += bias
        weights = np.zeros_like(values)
        weights[self.landmarks.rows] = self.landmarks.axes @ directions
        return weights, bias, values

    def variance(self) -> float:
        """Estimate the total variance, which is the operator's trace, using the landmarks' estimate of the mean."""
        weights = self._centred.all_weights
        trace = importance(self._centred.gram, self._part, weights).sum()
        return float(trace - weights.sum() * (self._mean.astype(np.float64) ** 2).sum())

    def errors(self, group: slice) -> np.ndarray:
        """Estimate the errors of some eigenpairs (λ, u) from a fresh sample of rows, (2, k).

        They are the relative residual ‖A u − λ u‖ / λ, and the eigenvalue's relative shortfall 1 − λ / uᵀ A u.
        """
        centred, values, weights = self._centred, self.values[group], self._centred.all_weights
        rows, probabilities = draw(importance(centred.gram, self._part, weights), _CHECKED_ROWS, seed=1)
        coordinates, masses = self.functions(group)[2], weights[rows] / probabilities
        exact = rows_times(centred.gram, self._part, rows, centred.coefficients(centred.sides(coordinates))) / values
        residuals = exact - coordinates[rows]
        residuals -= masses @ residuals / masses.sum()
        gains = np.maximum(masses @ (residuals * coordinates[rows]), 0)
        return np.array([np.sqrt(masses @ residuals**2 / values), gains / (values + gains)])


def _mean_and_scatter(centred: Centred, landmarks: Landmarks) -> tuple[np.ndarray, np.ndarray]:
    """Compute the mean of F, or zero without centring, and Fᵀ Wᵀ W F, by correcting the landmarks' scatter matrix.

    `centred` has the landmarks' weights, but may hold out further rows.
    """
    weights, centre, matrix = centred.all_weights, landmarks.centre, landmarks.scatter.copy()
    shares, mean = weights / weights.sum(), np.zeros(len(centre))
    for rows, band in landmarks.bands():
        mean += shares[rows].astype(band.dtype) @ band
        if (held_out := weights[rows] < landmarks.weights[rows]).any():
            matrix -= scatter(band[held_out], landmarks.weights[rows][held_out], centre)
    matrix -= weights.sum() * np.outer(mean - centre, mean - centre)
    if centred.all_shares.any():
        return mean.astype(centre.dtype), matrix
    return np.zeros_like(centre), matrix + weights.sum() * np.outer(mean, mean)
