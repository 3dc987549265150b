"""Orthogonal rotations of components (Buch 2011, section 4.2 and appendix E)."""

import numpy as np

from bigkpca.errors import UserError

_MAX_ROUNDS = 5000
_MIN_GAIN = 1e-8


def varimax(loadings: np.ndarray) -> np.ndarray:
    """The rotation (k, k) of `loadings` (n_features, k) that maximises the variance of their squares (Kaiser 1958).

    Each round turns all columns at once, to the orthogonal matrix nearest to the criterion's gradient.
    """
    count = loadings.shape[1]
    # Symmetric loadings sit on a saddle, which the identity would never leave.
    rotation = _nearest_orthogonal(np.eye(count) + 0.01 * np.random.default_rng(0).standard_normal((count, count)))
    loadings, previous = loadings / (np.abs(loadings).max() or 1), -np.inf
    for _ in range(_MAX_ROUNDS):
        rotated = loadings @ rotation
        squares = rotated * rotated
        squares -= squares.mean(axis=0)
        criterion = np.vdot(squares, squares)
        if abs(criterion - previous) <= _MIN_GAIN * criterion + 1e-20:
            return rotation * _signs(rotated)
        gradient = loadings.T @ (rotated * squares)
        # A pull towards the present rotation keeps the rounds from swinging between two.
        rotation, previous = _nearest_orthogonal(gradient + np.linalg.norm(gradient, 2) / 2 * rotation), criterion
    raise UserError(f"VARIMAX did not converge in {_MAX_ROUNDS:,} rounds. Rotate fewer components.")


def towards(loadings: np.ndarray, noise: float) -> np.ndarray:
    """The fewest orthonormal directions (k, r) that carry all of `loadings`, which is B α (n_hidden, k).

    They are its right singular vectors, strongest first, less those weaker than `noise` times the strongest.
    """
    _, values, directions = np.linalg.svd(loadings, full_matrices=False)
    rotation = directions[values > noise * values[0]].T
    return rotation * _signs(loadings @ rotation)


def _nearest_orthogonal(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _signs(loadings: np.ndarray) -> np.ndarray:
    """Choose the signs that make each column's largest loading positive."""
    return np.where(loadings.max(axis=0) < -loadings.min(axis=0), -1, 1)
