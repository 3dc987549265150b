"""Keeping a basis orthonormal."""

import math

import numpy as np

from bigkpca.engine.solvers.eigen import lapack_threads
from bigkpca.engine.stages.basis import Basis


def noise(basis: Basis, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Random columns, which depend only on how far the basis has come."""
    return np.random.default_rng(len(basis)).standard_normal(shape, dtype)


def project_out(basis: Basis, block: np.ndarray, first: int = 0) -> np.ndarray:
    """Remove the basis vectors from number `first` on, in place. Returns the coefficients of the last panel."""
    coefficients = np.zeros((0, block.shape[1]))
    for _, panel in basis.panels(first):
        coefficients = panel @ block
        block -= panel.T @ coefficients
    return coefficients


def orthonormal(basis: Basis, block: np.ndarray, scale: float) -> np.ndarray:
    """Orthonormal columns that span a block which is already orthogonal to the basis. It had the length `scale`."""
    eps = float(np.finfo(block.dtype).eps)
    values, vectors = np.linalg.eigh((block.T @ block).astype(np.float64))
    if values[0] > max(values[-1] * eps**0.55, (1e3 * eps * scale) ** 2):
        block = block @ (vectors / np.sqrt(values)).astype(block.dtype)
        if values[0] > values[-1] * eps**0.2:
            return block
        return block @ np.linalg.inv(np.linalg.cholesky(block.T @ block)).T
    # The block has lost rank. Random directions fill it, and are made orthogonal to the basis in their turn.
    size = max(scale, math.sqrt(max(values[-1], 0))) or 1.0
    block = block + noise(basis, block.shape, block.dtype) * (eps * size / math.sqrt(len(block)))
    for _ in range(3):
        project_out(basis, block)
        with lapack_threads(block.shape[1]):
            block = np.ascontiguousarray(np.linalg.qr(block)[0])
    return block
