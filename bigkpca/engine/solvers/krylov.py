"""The randomized solver: block Lanczos from a seeded random start, with full reorthogonalisation.

It never restarts, so every pass adds to what is known, and it stops on the residual of each wanted pair.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import scipy

from bigkpca.engine.solvers.eigen import FLOAT64, Eigenpairs, WantedPairs, dense_eigenpairs, lapack_threads
from bigkpca.engine.solvers.orthogonal import noise, orthonormal, project_out
from bigkpca.engine.stages.basis import Basis
from bigkpca.engine.stages.operator import Operator
from bigkpca.engine.stages.stage import Part
from bigkpca.errors import DamageError

WIDTH = 32
WORKING_BLOCKS = 8
"""Blocks of (size, width) that a step holds besides the basis."""


def expected_vectors(count: int, width: int = WIDTH) -> int:
    """About how large the basis grows for a string kernel's spectrum."""
    return int(2.4 * count) + 7 * width


@dataclass(frozen=True)
class Pace:
    """Lanczos's block width, and whether passes are `costly`. If so, convergence is tested after each, else seldom."""

    width: int = WIDTH
    costly: bool = False


def krylov_eigenpairs(operator: Operator, wanted: WantedPairs, pace: Pace, part: Part) -> Eigenpairs:
    """Find the wanted eigenpairs by block Lanczos, with wider blocks if an eigenvalue repeats too often."""
    search = _KrylovSearch(operator, wanted, pace, part.step(f"{wanted.dtype}-{pace.width}", 0, 1))
    found = search.run()
    del search
    if found is None:
        exact = dense_eigenpairs(operator, replace(wanted, dtype=FLOAT64))
        return replace(exact, vectors=lambda columns: exact.vectors(columns).astype(wanted.dtype))
    if _may_hide_copies(found.values, wanted.count, pace.width):
        del found
        return krylov_eigenpairs(operator, wanted, replace(pace, width=4 * pace.width), part)
    return found


def _may_hide_copies(values: np.ndarray, count: int, width: int) -> bool:
    """A block finds at most `width` copies of a repeated eigenvalue, and lesser values then stand in for the rest."""
    firsts, lasts = values[: max(0, len(values) - width + 1)], values[width - 1 :]
    above_the_end = lasts > 1.0001 * values[-1] if len(values) == count else True
    return bool(((firsts <= 1.0001 * lasts) & above_the_end).any())


class _KrylovSearch:
    def __init__(self, operator: Operator, wanted: WantedPairs, pace: Pace, part: Part) -> None:
        self.operator, self.wanted, self.pace, self.part = operator, wanted, pace, part
        self.expected = expected_vectors(wanted.count, pace.width)
        self.basis = self._empty_basis()
        self.couplings = np.zeros((0, pace.width, 2 * pace.width))
        """Basisᵀ A Basis is block tridiagonal. Entry j holds its block (j, j), and beside it the block (j + 1, j)."""

    def run(self) -> Eigenpairs | None:
        """Iterate to convergence. Return None if the basis would fill the space, which the dense solver then takes."""
        size, width = self.operator.size, self.pace.width
        if size < self.wanted.count + 3 * width:
            return None
        block, next_test = self._resume() or (self._first_block(), self._first_test())
        while len(self.basis) + 2 * width <= size:
            block = self._step(block)
            if len(self.basis) >= next_test:
                found = self._ritz_pairs()
                if found.residual <= self.wanted.tolerance:
                    return found
                spacing = 0 if self.pace.costly and len(self.basis) < 2000 else 0.08
                next_test = int(len(self.basis) * (1 + spacing * (1 + (found.residual > 10 * self.wanted.tolerance))))
            self.part.progress(0.95 * math.tanh(1.5 * len(self.basis) / self.expected))
            if self.part.checkpoint.due:
                self.basis.save()
                self.part.checkpoint.save(block=block, couplings=self.couplings, next_test=next_test)
        return None

    def _empty_basis(self) -> Basis:
        size, width, dtype = self.operator.size, self.pace.width, self.wanted.dtype
        working = WORKING_BLOCKS * size * max(width, 48) * dtype.itemsize + 16 * (1.3 * self.expected) ** 2
        return Basis(self.part.checkpoint.store.within("basis"), size, width, dtype, self.part.threads.memory - working)

    def _first_test(self) -> int:
        count, width = self.wanted.count, self.pace.width
        return count + width if self.pace.costly else int(2.2 * count) + 4 * width

    def _resume(self) -> tuple[np.ndarray, int] | None:
        if state := self.part.checkpoint.load():
            with suppress(DamageError):
                self.basis.restore(len(state["couplings"]) * self.pace.width)
                self.couplings = state["couplings"]
                return state["block"], state["next_test"]
            self.basis = self._empty_basis()
        return None

    def _first_block(self) -> np.ndarray:
        start = noise(self.basis, (self.operator.size, self.pace.width), self.wanted.dtype)
        # Inside the operator's range, features of rows that have no weight stay at zero.
        return self._orthonormal(start if self.pace.costly else self.operator.matmat(start))

    def _step(self, block: np.ndarray) -> np.ndarray:
        """Add an orthonormal (size, width) block to the basis, and return the next."""
        self.basis.append(block.T)
        product = self.operator.matmat(block)
        # The two latest blocks take nearly all. One sweep over the whole basis then removes what rounding left.
        width = self.pace.width
        within = project_out(self.basis, product, max(0, len(self.basis) - 2 * width))[-width:].astype(np.float64)
        within += project_out(self.basis, product)[-width:]
        following = self._orthonormal(product)
        self.couplings = np.concatenate([self.couplings, np.hstack([within, following.T @ product])[None]])
        return following

    def _orthonormal(self, block: np.ndarray) -> np.ndarray:
        return orthonormal(self.basis, block, float(np.abs(self.couplings).max(initial=0)))

    def _ritz_pairs(self) -> Eigenpairs:
        size, width, basis = len(self.basis), self.pace.width, self.basis
        matrix = np.zeros((size, size), order="F")
        for start, coupling in zip(range(0, size, width), self.couplings, strict=True):
            matrix[start : start + 2 * width, start : start + width] = np.vstack(np.hsplit(coupling, 2))[: size - start]
        top = max(0, size - self.wanted.count)
        with lapack_threads(size):
            lowest = self._lowest(matrix)
            values, vectors = scipy.linalg.eigh(matrix, subset_by_index=(top, size - 1), overwrite_a=True, driver="evr")
        values, vectors = values[::-1], vectors[:, ::-1]
        residuals = np.linalg.norm(self.couplings[-1][:, width:] @ vectors[-width:], axis=0)
        residuals /= np.maximum(values, self.wanted.noise(values[0]) / self.wanted.tolerance) + 1e-300
        count, mixing = self.wanted.keep(values, lowest), vectors.astype(self.wanted.dtype)
        kept, residual = mixing[:, :count], float(residuals.max())
        return Eigenpairs(
            values[:count].copy(), lambda some: basis.combined(kept[:, some]), residual, len(self.couplings)
        )

    def _lowest(self, matrix: np.ndarray) -> float:
        """The least Ritz value of the first few blocks, which is enough to expose an indefinite kernel."""
        return float(np.linalg.eigvalsh(matrix[:256, :256])[0])
