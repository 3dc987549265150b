"""The solver for costly passes: block Davidson, started from an approximation and preconditioned by it.

Such a start may lack a component altogether. So the first block also has random probes, and the second has what the
approximation gets wrong about them, in which a missing component stands out. The search goes on while any pair is
so far from settled that it could still rise among the wanted ones.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import scipy

from bigkpca.engine.solvers.eigen import Eigenpairs, WantedPairs, lapack_threads
from bigkpca.engine.solvers.orthogonal import noise, orthonormal, project_out
from bigkpca.engine.stages.basis import Basis
from bigkpca.engine.stages.operator import Approximation, Extended
from bigkpca.engine.stages.stage import Part
from bigkpca.errors import DamageError

PASSES = 2.5
"""The usual number of passes, counted in blocks of full width."""
WORKING_BLOCKS = 5
_STEP = 16  # Blocks are multiples of this.


def block_width(count: int) -> int:
    return _STEP * math.ceil((count + 2 + _probes(count)) / _STEP)


def _probes(count: int) -> int:
    return max(8, count // 6)


def davidson_eigenpairs(
    operator: Extended, height: int, wanted: WantedPairs, approximation: Approximation, part: Part
) -> Eigenpairs | None:
    """Find the wanted eigenpairs, or None if the basis would fill half the space. `values` has `height` rows."""
    return _Search(operator, height, wanted, approximation, part.step(f"davidson-{wanted.dtype}", 0, 1)).run()


class _Search:
    def __init__(
        self, operator: Extended, height: int, wanted: WantedPairs, approximation: Approximation, part: Part
    ) -> None:
        self.operator, self.height, self.wanted, self.approximation, self.part = (
            operator,
            height,
            wanted,
            approximation,
            part,
        )
        self.width = block_width(wanted.count)
        self.started = min(self.width - _probes(wanted.count), len(approximation.values))
        """The first block holds so many of the approximation's eigenvectors."""
        self._begin()

    def run(self) -> Eigenpairs | None:
        block, passes = self._resume() or (self._first_block(), 0)
        while 2 * (len(self.basis) + block.shape[1]) <= self.operator.size:
            self._add(block, self.part.step("pass", _share(passes), _share(passes + 1)).progress)
            del block
            passes += 1
            lowest, values, mixing = self._ritz_pairs()
            residuals = self.operator.sides(self.images.combined(mixing))
            residuals -= self.basis.combined(mixing * values.astype(mixing.dtype))
            floors = np.maximum(values, self.wanted.noise(values[0]) / self.wanted.tolerance) + 1e-300
            errors, count = _lengths(residuals) / floors, self.wanted.keep(values, lowest)
            # After the second pass, a missing component may be only a fifth of its Ritz vector.
            rising = values + (2 if passes == 2 else 1) * errors * floors >= values[self.wanted.count - 1]
            unsettled = rising & (errors > self.wanted.tolerance)
            if passes > 1 and not unsettled.any():
                return self._pairs(values[:count], mixing[:, :count], errors[: self.wanted.count].max(), passes)
            if passes == 1:
                block = self._corrections(residuals[:, : self.started], floors[: self.started])
                block = np.hstack([block, self._probe_errors()])
            else:
                chosen = np.argsort(-errors * rising, kind="stable")[: _STEP * math.ceil(unsettled.sum() / _STEP)]
                block = self._corrections(residuals[:, chosen], floors[chosen])
            del residuals
            block = self._orthonormal(block)
            if self.part.checkpoint.due:
                self.basis.save()
                self.images.save()
                self.part.checkpoint.save(block=block, matrix=self.matrix, passes=passes)
        return None

    def _begin(self) -> None:
        dtype, store = self.wanted.dtype, self.part.checkpoint.store
        memory = (self.part.threads.memory - WORKING_BLOCKS * self.height * self.width * dtype.itemsize) / 2
        self.basis = Basis(store.within("basis"), self.operator.size, _STEP, dtype, memory)
        self.images = Basis(store.within("images"), self.height, _STEP, dtype, memory)
        """The operator's values for each vector of the basis."""
        self.matrix = np.zeros((0, 0))
        """The upper triangle of Basisᵀ A Basis."""

    def _resume(self) -> tuple[np.ndarray, int] | None:
        if state := self.part.checkpoint.load():
            with suppress(DamageError):
                self.basis.restore(len(state["matrix"]))
                self.images.restore(len(state["matrix"]))
                self.matrix = state["matrix"]
                return state["block"], state["passes"]
            self._begin()
        return None

    def _first_block(self) -> np.ndarray:
        known = self.approximation.times(np.eye(len(self.approximation.values), self.started, dtype=self.wanted.dtype))
        probes = noise(self.basis, (self.operator.size, self.width - self.started), self.wanted.dtype)
        known = self._orthonormal(known) if self.started else known
        for _ in range(2):
            probes -= known @ (known.T @ probes)
        return np.hstack([known, self._orthonormal(probes)])

    def _add(self, block: np.ndarray, report: Callable[[float], None]) -> None:
        values = self.operator.values(block, report)
        self.basis.append(block.T)
        self.images.append(values.T)
        product = self.operator.sides(values)
        self.matrix = np.pad(self.matrix, (0, block.shape[1]))
        self.matrix[:, -block.shape[1] :] = np.vstack([panel @ product for _, panel in self.basis.panels()])

    def _ritz_pairs(self) -> tuple[float, np.ndarray, np.ndarray]:
        """The least Ritz value, a block's worth of the greatest, and their vectors in terms of the basis."""
        with lapack_threads(len(self.matrix)):
            values, vectors = scipy.linalg.eigh(self.matrix, lower=False)
        top = slice(None, -self.width - 1, -1)
        return float(values[0]), values[top], vectors[:, top].astype(self.wanted.dtype)

    def _corrections(self, residuals: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Precondition residuals as θ (θ − Â)⁻¹ r. The approximation Â omits the first block, and stays below θ."""
        factors = 1 / np.maximum(1 - self.approximation.values[:, None] / values, 0.1) - 1
        factors[: self.started] = 0
        corrections = self.approximation.times(
            self.approximation.transpose_times(residuals) * factors.astype(residuals.dtype)
        )
        corrections += residuals
        return corrections

    def _probe_errors(self) -> np.ndarray:
        """Compute the approximation's error on the random probes, (A − Â) probes."""
        chosen = np.eye(self.width, dtype=self.wanted.dtype)[:, self.started :]
        expected = self.approximation.transpose_times(self.basis.combined(chosen))
        expected *= self.approximation.values[:, None].astype(expected.dtype)
        return self.operator.sides(self.images.combined(chosen)) - self.approximation.times(expected)

    def _orthonormal(self, block: np.ndarray) -> np.ndarray:
        block /= np.maximum(_lengths(block), np.finfo(block.dtype).tiny).astype(block.dtype)
        project_out(self.basis, block)
        block = orthonormal(self.basis, block, 1)
        project_out(self.basis, block)
        return block

    def _pairs(self, values: np.ndarray, mixing: np.ndarray, residual: float, passes: int) -> Eigenpairs:
        basis, images = self.basis, self.images
        return Eigenpairs(
            values.copy(),
            lambda columns: basis.combined(mixing[:, columns]),
            float(residual),
            passes,
            lambda columns: images.combined(mixing[:, columns]),
        )


def _share(passes: int) -> float:
    """Estimate the share of the work that is done after some passes. Those after the second are narrow."""
    return 0.4 * passes if passes <= 2 else 1 - 0.2 / 4 ** (passes - 2)


def _lengths(block: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", block, block, dtype=np.float64))
