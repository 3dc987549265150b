"""The end state of learning: least squares with a given ridge, for outputs that are usually many."""

from dataclasses import dataclass, replace

import numpy as np

from bigkpca.engine.gram import costs
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.stages.tall import GROUP, column_groups
from bigkpca.job.keys import ModelKeys
from bigkpca.models.base.targets import Targets
from bigkpca.models.kpca.centred import DENSE_SIZE, Centred
from bigkpca.models.kpca.readout import write_readout
from bigkpca.models.kpca.regression import Regression

_PASSES_AT_RIDGE_1, _MAX_PASSES = 250, 8000
"""About what conjugate gradients take on the n-grams of real words. On tiles, landmarks spare most of them."""
_SECONDS_PER_STEP = 1.2e-8
"""Of one entry of their vectors."""


@dataclass(frozen=True)
class EndState:
    """Stores a `Readout` in the group `name`.

    One factorisation, on the rows or on the features, serves all outputs. `Regression` does the work where that would
    not fit in memory or would take longer.
    """

    name: str
    gram: Gram
    keys: ModelKeys

    def cost(self, width: int, room: float) -> Cost:
        """If a part has so much `room`."""
        size, other = self.gram.dimensions(self.gram.size), self._regression.cost(self.gram.size, width)
        if not self._may_factor(size):
            return other
        factoring = replace(self._factoring(size, width), disk=other.disk)
        if size <= 2 * DENSE_SIZE:
            return factoring
        if not self._factors(size, width, room):
            return replace(other, seconds=self._iterating_seconds(size, width))
        least = min(factoring.memory, other.memory)
        return replace(factoring, memory=least, optional_memory=factoring.memory - least)

    def fit(self, part: Part, weights: np.ndarray, outputs: Targets) -> None:
        from bigkpca.engine.solvers.cholesky import Cholesky

        centred = Centred(self.gram, part, weights, centre=False)
        if not self._factors(centred.size, outputs.width, part.threads.memory):
            del centred
            self._regression.fit(part, weights, outputs)
            return
        solve = Cholesky(centred.dense(), (self.keys.ridge or 0) * float(centred.weights.mean()))
        groups = column_groups(outputs.width)
        for number, _ in part.step("solve", 0, 1).steps(len(groups)):
            solution = solve(centred.sides(outputs.columns(groups[number]).astype(np.float64)))
            functions = solution if centred.primal else centred.functional(solution)[0]
            stored = functions, np.zeros(solution.shape[1])
            write_readout(part, self.name, centred.whole, outputs.width, groups[number], stored)
        part.store.write_document(f"{self.name}/fit", {"ridge": self.keys.ridge, "components": "all"})

    @property
    def _regression(self) -> Regression:
        return Regression(self.name, self.gram, self.keys, centre=False)

    def _may_factor(self, size: int) -> bool:
        # A run that resumes with other memory may change its solver, but not the type that it stores.
        in_float64 = self.keys.ridge == 0 or self.keys.tolerance < 1e-4
        # Without a ridge, eigenvalues tell the rank more surely than pivots, above all in rounded tiles.
        worth = bool(self.keys.ridge) or (self.gram.by_feature and size > DENSE_SIZE)
        return self.keys.solver == "auto" and in_float64 and worth

    def _factors(self, size: int, width: int, room: float) -> bool:
        cost = self._factoring(size, width)
        better = cost.memory <= room and cost.seconds <= self._iterating_seconds(size, width)
        return self._may_factor(size) and (size <= 2 * DENSE_SIZE or better)

    def _factoring(self, size: int, width: int) -> Cost:
        gram, columns = self.gram, min(width, GROUP)
        # Pivots take longer, and leave a null space that may be as large as the matrix.
        once = 1 if self.keys.ridge else 2
        flops = 2 * (once**2 * size**3 / 3 + 3 * size**2 * max(width, 16))
        passes = len(column_groups(width)) + (size / columns if size == gram.size else 2)
        products = costs.products(gram, passes, columns)
        seconds = flops / costs.FLOPS + products.seconds + 2e-8 * width * (gram.functions + gram.size)
        building = 8 * 512 * (4 * size + gram.functions) * (size == gram.size)
        held = 2 * products.memory + 32 * columns * gram.size + 8 * size**2
        return Cost(seconds, held + max(building, 8 * size**2 * (once - 1)))

    def _iterating_seconds(self, size: int, width: int) -> float:
        each = min(_PASSES_AT_RIDGE_1 / (self.keys.ridge or 1e-9) ** 0.5, _MAX_PASSES) / (5 if self.gram.tiled else 1)
        passes, columns = each * len(column_groups(width)), min(width, GROUP)
        return costs.products(self.gram, passes, columns).seconds + passes * size * columns * _SECONDS_PER_STEP
