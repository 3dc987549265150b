"""Solving (A + ridge I) X = B for a positive semi-definite operator A."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bigkpca.engine.solvers.cholesky import Cholesky
from bigkpca.engine.solvers.eigen import WantedPairs, dense_eigenpairs
from bigkpca.engine.stages.operator import Approximation, Operator
from bigkpca.engine.stages.stage import Part
from bigkpca.errors import UserError

_MAX_PASSES = 20_000


class Solver(Protocol):
    def solve(self, sides: np.ndarray, ridge: float, part: Part, start: np.ndarray | None = None) -> np.ndarray:
        """(size, k) -> (size, k). At ridge 0, the solution of least norm. `start` is a guess."""


class Direct:
    """Decomposes A once, and then serves any ridge."""

    def __init__(self, operator: Operator, floor: float) -> None:
        pairs = dense_eigenpairs(operator, WantedPairs(operator.size, floor=floor))
        self.values, self.vectors = pairs.values, pairs.vectors(slice(None))

    def solve(self, sides: np.ndarray, ridge: float, part: Part, start: np.ndarray | None = None) -> np.ndarray:
        # What lies outside A's range changes no prediction, so it is left out.
        return self.vectors @ (self.vectors.T @ sides / (self.values + ridge)[:, None])


class Factorised:
    """Factors A + ridge I for one ridge, at a twentieth of the cost of `Direct`. It overwrites `matrix`, which is A."""

    def __init__(self, matrix: np.ndarray, ridge: float) -> None:
        self._ridge, self._solve = ridge, Cholesky(matrix, ridge)

    def solve(self, sides: np.ndarray, ridge: float, part: Part, start: np.ndarray | None = None) -> np.ndarray:
        assert ridge == self._ridge
        return self._solve(sides)


@dataclass(frozen=True)
class Sketch:
    """An `Approximation` from products with random columns (Frangella, Tropp and Udell 2023)."""

    vectors: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, operator: Operator, rank: int, dtype: np.dtype) -> "Sketch":
        probes = np.random.default_rng(0).standard_normal((operator.size, rank), dtype)
        sketch = np.hstack([operator.matmat(probes[:, start : start + 64]) for start in range(0, rank, 64)])
        for_probes = probes.T @ sketch
        del probes
        sketch = sketch @ _inverse_root(for_probes)[0]
        whitening, values = _inverse_root(sketch.T @ sketch)
        return cls(sketch @ whitening[:, ::-1], values[::-1])

    @property
    def level(self) -> float:
        return float(self.values.min(initial=np.inf))

    def times(self, block: np.ndarray) -> np.ndarray:
        return self.vectors @ block

    def transpose_times(self, block: np.ndarray) -> np.ndarray:
        return self.vectors.T @ block


def _preconditioned(approximation: Approximation, block: np.ndarray, ridge: float) -> np.ndarray:
    """Apply the Nyström preconditioner, which lowers the largest eigenvalues to one level."""
    factors = (approximation.level + ridge) / (approximation.values + ridge) - 1
    # In finite precision, a factor too near −1 could make the preconditioner indefinite.
    factors = np.maximum(factors, float(np.finfo(block.dtype).eps) ** 0.55 - 1).astype(block.dtype)
    return block + approximation.times(factors[:, None] * approximation.transpose_times(block))


def _inverse_root(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R with Rᵀ matrix R = I on the matrix's well-determined range, and its eigenvalues there."""
    values, vectors = np.linalg.eigh(matrix.astype(np.float64))
    kept = values > max(values.max(initial=0), 0) * float(np.finfo(matrix.dtype).eps) ** 0.6
    return (vectors[:, kept] / np.sqrt(values[kept])).astype(matrix.dtype), values[kept]


@dataclass(frozen=True)
class ConjugateGradients:
    """Preconditioned conjugate gradients on all columns in the same passes. At ridge 0, B must lie in A's range."""

    operator: Operator
    tolerance: float
    approximation: Approximation | None = None

    def solve(self, sides: np.ndarray, ridge: float, part: Part, start: np.ndarray | None = None) -> np.ndarray:
        goal = self.tolerance**2 * _dots(sides, sides)
        state = part.checkpoint.load() or self._begin(sides, ridge, start)
        solution, residual, direction = state["solution"], state["residual"], state["direction"]
        size, passes = state["size"], state["passes"]
        while (active := (norms := _dots(residual, residual)) > goal).any():
            if passes == _MAX_PASSES:
                raise UserError(f"The least squares did not converge in {passes:,} passes. Set a larger `ridge`.")
            part.progress(1 - math.log(max((norms[active] / goal[active]).max(), 1)) / -math.log(self.tolerance**2))
            # A preconditioner would lead out of A's range, and so away from the least norm.
            smoothed = (
                _preconditioned(self.approximation, residual, ridge) if self.approximation and ridge else residual
            )
            previous, size = size, _dots(residual, smoothed)
            direction *= _ratios(size, previous, active).astype(sides.dtype)
            direction += smoothed
            product = self.operator.matmat(direction)
            product += ridge * direction
            curvature = _dots(direction, product)
            if not (curvature[active] > 0).all():
                raise UserError("The kernel is not positive semi-definite, or the ridge is too small to solve with.")
            step = _ratios(size, curvature, active).astype(sides.dtype)
            solution += step * direction
            residual -= step * product
            passes += 1
            if part.checkpoint.due:
                part.checkpoint.save(
                    solution=solution, residual=residual, direction=direction, size=size, passes=passes
                )
        return solution

    def _begin(self, sides: np.ndarray, ridge: float, start: np.ndarray | None) -> dict:
        solution = np.zeros_like(sides) if start is None else start * sides.any(axis=0)
        residual = sides.copy() if start is None else sides - self.operator.matmat(solution) - ridge * solution
        direction, size = np.zeros_like(sides), np.zeros(sides.shape[1])
        return {"solution": solution, "residual": residual, "direction": direction, "size": size, "passes": 0}


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b, dtype=np.float64)


def _ratios(a: np.ndarray, b: np.ndarray, active: np.ndarray) -> np.ndarray:
    return np.divide(a, b, out=np.zeros_like(a), where=active & (b > 0))
