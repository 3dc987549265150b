"""Kernel PCA, weighted or not: finding and storing the components (Buch 2011, appendices B and C)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bigkpca.engine.gram import costs, landmarks
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.solvers import davidson
from bigkpca.engine.solvers.eigen import DENSE_BYTES_PER_ENTRY, Eigenpairs, WantedPairs, dense_eigenpairs
from bigkpca.engine.solvers.krylov import WIDTH, WORKING_BLOCKS, Pace, expected_vectors, krylov_eigenpairs
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.stages.tall import GROUP, column_groups, write_group
from bigkpca.errors import UserError
from bigkpca.job.keys import ModelKeys
from bigkpca.models.kpca.centred import DENSE_SIZE, Centred, Functions
from bigkpca.models.kpca.nystrom import CHECKED_ROWS, Nystrom
from bigkpca.models.kpca.readout import write_readout

_MAX_FROM_LANDMARKS = 256  # Components. For more, blocks would be too wide, and Lanczos needs no more columns.
_FLOAT32_SPAN = 5e3  # Eigenvalues that span more need float64 products.


def expected_passes(count: int) -> float:
    """Of 32 columns, to find and project so many components."""
    return (expected_vectors(count) + count) / WIDTH


class _Components(NamedTuple):
    values: np.ndarray
    functions: Callable[[slice], Functions]
    """The coordinates along some of them."""
    report: dict[str, Any]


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
        itemsize = gram.itemsize
        stored = itemsize * count * (gram.size + functions)
        finish = Cost(stored * costs.SECONDS_PER_BYTE_WRITTEN, 2 * stored * min(1, GROUP / count), stored)
        passing = costs.products(gram, len(column_groups(count)), GROUP)
        if self._approximate:
            near = costs.landmarks(gram, *self._shape(size))
            checks = len(column_groups(count)) * costs.columns(gram, CHECKED_ROWS, GROUP)
            return Cost(
                near.seconds + checks + finish.seconds, near.memory + 2 * finish.memory, stored, near.optional_memory
            )
        if self._dense(size):
            solve = costs.products(gram, 2 * size / 512, 512).seconds + 10 * size**3 / costs.FLOPS
            held = finish.memory + DENSE_BYTES_PER_ENTRY * size**2 + 8192 * functions
            return finish + Cost(passing.seconds + solve, passing.memory + held)
        width, vectors = self._pace.width, expected_vectors(count, self._pace.width)
        held = passing.memory + max(itemsize * WORKING_BLOCKS * size * width + 16 * vectors**2, finish.memory)
        if self._from_landmarks(size):
            near, width = costs.landmarks(gram, *self._shape(size)), davidson.block_width(count)
            solve = near.seconds + costs.products(gram, davidson.PASSES, width).seconds
            solve += itemsize * size * width * (20 * width + 3 * self._shape(size)[1]) / costs.FLOPS
            wanted = (
                near.optional_memory
                + itemsize * (davidson.WORKING_BLOCKS + 2 * davidson.PASSES + 2) * gram.size * width
            )
            return finish + Cost(solve, max(held, near.memory), optional_memory=max(0, wanted + passing.memory - held))
        solve = passing.seconds + costs.products(gram, vectors / width, width).seconds
        solve += (itemsize * size * vectors * (vectors + count) / 2 + 25 * vectors**3) / costs.FLOPS
        return finish + Cost(solve, held, optional_memory=itemsize * size * vectors)

    def fit(self, part: Part, weights: np.ndarray) -> None:
        centred = Centred(self.gram, part, weights)
        found = self._components(centred, part.reserving(centred.memory).step("solve", 0, 0.85))
        count, groups = len(found.values), column_groups(len(found.values))
        if count == 0:
            raise UserError(f"The training words all look the same to {self.gram.kernel}, so they have no components.")
        for number, group in enumerate(groups):
            part.progress(0.85 + 0.15 * number / len(groups))
            functions, bias, coordinates = found.functions(group)
            signs = _signs(coordinates, centred.rows, centred.weights)
            for array in (functions, bias, coordinates):
                array *= signs
            write_readout(part, self.name, centred.whole, count, group, (functions, bias))
            write_group(part, f"{self.name}/coordinates", count, group, coordinates)
            del functions, coordinates
        part.store.write(f"{self.name}/eigenvalues", found.values)
        report = found.report | {"refined": found.report["residual"] <= self.keys.tolerance}
        part.store.write_document(f"{self.name}/solver", report)

    @property
    def _pace(self) -> Pace:
        costly = self.gram.tiled or self.gram.survey.held < 1
        return Pace(2 * WIDTH if self.count > (400, 64)[costly] else WIDTH, self.gram.tiled)

    @property
    def _approximate(self) -> bool:
        return self.keys.approximate and self.gram.tiled

    def _dense(self, size: int) -> bool:
        automatic = self.keys.solver == "auto" and size <= max(DENSE_SIZE, 4 * self.count)
        return automatic or self.keys.solver == "dense"

    def _from_landmarks(self, size: int) -> bool:
        return self.gram.tiled and self.count <= _MAX_FROM_LANDMARKS and size >= 12 * davidson.block_width(self.count)

    def _shape(self, size: int) -> tuple[int, int]:
        """How many landmarks to take, and how many of their directions."""
        if self._approximate:
            return landmarks.shape_for_result(size, self.count, self.keys.landmarks)
        width = davidson.block_width(self.count)
        count = int(np.clip(size / 12, 4 * width, min(32 * width, 4096)))
        return count, max(count // 4, 2 * width)

    def _components(self, centred: Centred, part: Part) -> _Components:
        wanted = WantedPairs(min(self.count, centred.size), self.keys.tolerance, centred.floor)
        if self._dense(centred.size):
            return _projecting(centred, dense_eigenpairs(centred, wanted))
        solve = self._approximated if self._approximate else self._iterated
        if centred.dtype == np.float32:
            found = solve(centred, replace(wanted, dtype=centred.dtype), part)
            if len(found.values) == wanted.count and found.values[0] < _FLOAT32_SPAN * found.values[-1]:
                return found
            del found
        return solve(centred, wanted, part)

    def _iterated(self, centred: Centred, wanted: WantedPairs, part: Part) -> _Components:
        height, pairs = self.gram.size, None
        blocks = davidson.WORKING_BLOCKS * height * davidson.block_width(wanted.count) * wanted.dtype.itemsize
        if self._from_landmarks(centred.size) and blocks <= part.threads.memory:
            room = (part.threads.memory - blocks) / 2
            near = Nystrom(centred, part.step("landmarks", 0, 0.1), self._shape(centred.size), wanted.dtype, room)
            passes = part.reserving(near.landmarks.memory).step("passes", 0.1, 1)
            pairs = davidson.davidson_eigenpairs(centred, height, wanted, near, passes)
            del near
        part = part.reserving(4 * GROUP * height)
        return _projecting(centred, pairs or krylov_eigenpairs(centred, wanted, self._pace, part))

    def _approximated(self, centred: Centred, wanted: WantedPairs, part: Part) -> _Components:
        shape = self._shape(centred.size)
        room = part.threads.memory - costs.landmarks(self.gram, *shape).memory
        room -= 8 * GROUP * self.gram.size * wanted.dtype.itemsize
        near = Nystrom(centred, part.step("landmarks", 0, 0.85), shape, wanted.dtype, room)
        values = near.values[: wanted.count]
        errors = np.hstack([np.zeros((2, 1)), *(near.errors(group) for group in column_groups(len(values)))])
        residual, shortfall = errors.max(axis=1).tolist()
        report = {"residual": residual, "passes": 0, "shortfall": shortfall, "variance": near.variance()}
        return _Components(values, near.functions, report | {"landmarks": len(near.landmarks.rows)})


def _projecting(centred: Centred, pairs: Eigenpairs) -> _Components:
    def functions(group: slice) -> Functions:
        vectors, images = pairs.vectors(group), pairs.images(group) if pairs.images else None
        for array in () if centred.primal else (vectors, images):
            if array is not None:
                array /= np.sqrt(pairs.values[group]).astype(array.dtype)
        return centred.functional(vectors, images)

    return _Components(pairs.values, functions, {"residual": pairs.residual, "passes": pairs.passes})


def _signs(coordinates: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Signs that put each component's longer tail on its positive side. In a tie, earlier rows count for more."""
    skew, favour = np.zeros(coordinates.shape[1]), weights * (1 + 1e-3 / np.sqrt(1 + np.arange(len(rows))))
    for start in range(0, len(rows), 4096):
        block = coordinates[rows[start : start + 4096]]
        skew += (favour[start : start + 4096] / weights.max()).astype(block.dtype) @ (block * np.abs(block))
    return np.where(skew < 0, -1, 1).astype(coordinates.dtype)
