"""Kernel PCA, weighted or not: finding and storing the components (Buch 2011, appendices B and C)."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bigkpca.errors import DamageError, UserError
from bigkpca.gram import costs
from bigkpca.gram.spec import Gram
from bigkpca.job.keys import ModelKeys
from bigkpca.model.centred import DENSE_SIZE, Centred
from bigkpca.model.readout import write_readout
from bigkpca.solvers import incremental
from bigkpca.solvers.eigen import DENSE_BYTES_AN_ENTRY, Eigenpairs, Wanted, dense_eigenpairs
from bigkpca.solvers.krylov import WIDTH, WORKING_BLOCKS, Pace, expected_vectors, krylov_eigenpairs
from bigkpca.stages.stage import Cost, Part
from bigkpca.stages.tall import GROUP, column_groups, write_group
from bigkpca.store.generations import before

_FLOAT32_SPAN = 5e3  # Eigenvalues that span more need float64 products.


def expected_passes(count: int) -> float:
    """Of 32 columns, to find and project so many components."""
    return (expected_vectors(count) + count) / WIDTH


@dataclass(frozen=True)
class Decomposition:
    """The top `count` components of a Gram matrix, to be stored in the group `name`.

    It gets `eigenvalues`, the `coordinates` of all rows, a `Readout` of coordinates, and `solver`'s report.
    """

    name: str
    gram: Gram
    count: int
    keys: ModelKeys

    def cost(self, size: int) -> Cost:
        """For `size` training rows."""
        gram, count = self.gram, min(self.count, size)
        functions, size = gram.functions, gram.dimensions(size)
        stored = 4 * count * (gram.size + functions)
        finish = costs.products(gram, len(column_groups(count)), GROUP)
        finish += Cost(stored * costs.SECONDS_A_BYTE_WRITTEN, 0, stored)
        finishing = 8 * min(count, GROUP) * (gram.size + functions)
        if self._dense(size):
            solve = costs.products(gram, 2 * size / 512, 512).seconds + 10 * size**3 / costs.FLOPS
            return finish + Cost(solve, finish.memory + finishing + DENSE_BYTES_AN_ENTRY * size**2 + 8192 * functions)
        vectors = expected_vectors(count, self._pace.width)
        solve = costs.products(gram, vectors / self._pace.width, self._pace.width).seconds
        solve += (3 * size * vectors**2 + 2 * size * vectors * count + 25 * vectors**3) / costs.FLOPS
        solving = 4 * WORKING_BLOCKS * size * self._pace.width + 16 * vectors**2
        return finish + Cost(solve, finish.memory + max(solving, finishing), comfort=4 * size * vectors)

    def fit(self, part: Part, weights: np.ndarray) -> None:
        centred = Centred(self.gram, part, weights)
        pairs = self._eigenpairs(centred, weights, part.reserving(centred.memory).step("solve", 0, 0.85))
        count, groups = len(pairs.values), column_groups(len(pairs.values))
        if count == 0:
            raise UserError(f"The training words all look the same to {self.gram.kernel}, so they have no components.")
        for number, group in enumerate(groups):
            part.progress(0.85 + 0.15 * number / len(groups))
            vectors = pairs.vectors(group)
            if not centred.primal:
                vectors /= np.sqrt(pairs.values[group]).astype(vectors.dtype)
            functions, bias, coordinates = centred.functional(vectors)
            signs = _signs(coordinates, centred.rows, centred.weights)
            for array in (functions, bias, coordinates):
                array *= signs
            write_readout(part, self.name, centred.whole, count, group, (functions, bias))
            write_group(part, f"{self.name}/coordinates", count, group, coordinates)
            del vectors, functions, coordinates
        part.store.write(f"{self.name}/eigenvalues", pairs.values)
        report = {"residual": pairs.residual, "passes": pairs.passes, "refined": pairs.residual <= self.keys.tolerance}
        part.store.write_document(f"{self.name}/solver", report)

    @property
    def _pace(self) -> Pace:
        costly = self.gram.tiled
        if self.keys.solver == "incremental":
            return Pace(incremental.update_width(self.count), costly)
        return Pace(2 * WIDTH if self.count > (400, 64)[costly] else WIDTH, costly)

    def _dense(self, size: int) -> bool:
        automatic = self.keys.solver == "auto" and size <= max(DENSE_SIZE, 4 * self.count)
        return automatic or self.keys.solver == "dense"

    def _eigenpairs(self, centred: Centred, weights: np.ndarray, part: Part) -> Eigenpairs:
        wanted = Wanted(min(self.count, centred.size), self.keys.tolerance, centred.floor)
        if self._dense(centred.size):
            return dense_eigenpairs(centred, wanted)
        part = part.reserving(4 * GROUP * self.gram.size)
        solve = self._solver(centred, weights, part)
        if centred.dtype == np.float32:
            pairs = solve(replace(wanted, dtype=centred.dtype))
            if len(pairs.values) == wanted.count and pairs.values[0] < _FLOAT32_SPAN * pairs.values[-1]:
                return pairs
            del pairs
        return solve(wanted)

    def _solver(self, centred: Centred, weights: np.ndarray, part: Part) -> Callable[[Wanted], Eigenpairs]:
        """The words that `extend` adds are one more batch, whichever iterative solver took the others."""
        pace, old = self._pace, self._old_vectors(centred, part)
        if old is None and self.keys.solver != "incremental":
            return lambda wanted: krylov_eigenpairs(centred, wanted, pace, part)

        def up_to(end: int) -> Centred:
            so_far = weights * (np.arange(len(weights)) <= centred.rows[end - 1])
            return centred if end == len(centred.rows) else Centred(self.gram, part, so_far, primal=centred.primal)

        def solve(wanted: Wanted) -> Eigenpairs:
            if not self.keys.refine:
                wanted = replace(wanted, tolerance=max(wanted.tolerance, incremental.ROUGH))
            if old is not None:
                return incremental.updated_eigenpairs(centred, wanted, pace, part, old)
            batches = [partial(up_to, end) for end in incremental.batch_ends(len(centred.rows), wanted.count)]
            # A batch holds a copy of its rows' features.
            step = part.reserving(self.gram.factored * centred.memory / 2).step(wanted.dtype.name, 0, 1)
            noise = np.finfo(wanted.dtype).eps * self.gram.survey.scale * np.linalg.norm(centred.weights)
            return incremental.incremental_eigenpairs(batches, wanted, pace, step, float(noise))

        return solve

    def _old_vectors(self, centred: Centred, part: Part) -> np.ndarray | None:
        """The components of the generation before, if it has any, as a start for `centred`: (size, k)."""
        if (store := before(part.store)) is None:
            return None

        def vectors(group: slice) -> np.ndarray:
            coordinates = store.read(f"{self.name}/coordinates", columns=group)[: self.gram.size]
            return centred.sides(np.pad(coordinates, ((0, self.gram.size - len(coordinates)), (0, 0))))

        with suppress(DamageError):
            known = store.layout(f"{self.name}/coordinates").shape[1]
            return incremental.condensed(map(vectors, column_groups(known)), known, self._pace.width)
        return None


def _signs(coordinates: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Signs that put each component's longer tail on its positive side. In a tie, earlier rows count for more."""
    skew, favour = np.zeros(coordinates.shape[1]), weights * (1 + 1e-3 / np.sqrt(1 + np.arange(len(rows))))
    for start in range(0, len(rows), 4096):
        block = coordinates[rows[start : start + 4096]]
        skew += (favour[start : start + 4096] / weights.max()).astype(block.dtype) @ (block * np.abs(block))
    return np.where(skew < 0, -1, 1).astype(coordinates.dtype)
