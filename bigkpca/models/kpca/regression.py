"""Hidden features from all components, by least squares with a ridge. It needs no eigenvectors."""

from dataclasses import dataclass, replace

import numpy as np

from bigkpca.engine.gram import costs
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.solvers.eigen import DENSE_BYTES_PER_ENTRY, FLOAT64
from bigkpca.engine.solvers.least_squares import ConjugateGradients, Direct, Factorised, Sketch, Solver
from bigkpca.engine.stages.operator import Approximation
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.stages.tall import GROUP, column_groups
from bigkpca.errors import KeyProblem
from bigkpca.job.keys import ModelKeys
from bigkpca.kernels.items import Items
from bigkpca.models.base.targets import HeldOut, Targets, folded, sample_rows
from bigkpca.models.kpca.centred import DENSE_SIZE, Centred, Functions
from bigkpca.models.kpca.nystrom import Nystrom
from bigkpca.models.kpca.readout import kernel_times, write_readout
from bigkpca.models.kpca.shrinkage import LeaveOneOut, ridge_grid

PASSES = 50
"""About what one solve takes without landmarks."""
_DIRECT_SIZE = 2 * DENSE_SIZE
_DIRECT_SIZE_WITHOUT_RIDGE = 10_000
_HELD_OUT = 2000


@dataclass(frozen=True)
class Regression:
    """Stores, in the group `name`, a `Readout` of h and the ridge in `fit`. `keys.ridge` may be None."""

    name: str
    gram: Gram
    keys: ModelKeys
    centre: bool = True

    def cost(self, size: int, width: int) -> Cost:
        """For `size` training rows and `width` hidden features."""
        gram, columns, groups = self.gram, min(width, GROUP), len(column_groups(width))
        functions, size = gram.functions, gram.dimensions(size)
        direct = self._direct(size)
        if not direct and self.keys.ridge == 0 and not gram.by_feature:
            most = _DIRECT_SIZE_WITHOUT_RIDGE
            raise KeyProblem("model.ridge", f"0 with all components needs listed features or at most {most:,} words")
        products = costs.products(gram, size / 16 + groups if direct else self._passes * (2 * groups + 2), columns)
        held = 2 * products.memory + 2 * gram.itemsize * columns * (2 * gram.size + functions)
        held += DENSE_BYTES_PER_ENTRY * size**2 if direct else gram.itemsize * size * (8 * columns + 256)
        disk = (8 if direct or self._precise else gram.itemsize) * width * functions
        cost = Cost(products.seconds + direct * 10 * size**3 / costs.FLOPS, held, disk)
        return cost + costs.landmarks(gram, *_shape(size)) if gram.tiled and not direct else cost

    def fit(self, part: Part, weights: np.ndarray, hidden: Targets, calibrate: bool = False) -> HeldOut | None:
        """If `calibrate`, also predict some training rows without them."""
        centred, system, ridge, held_out = self._centred(part, weights), None, self.keys.ridge, None
        if ridge is None or calibrate:
            search = part.step("search", 0, 0.5)
            if state := search.checkpoint.load():
                ridge, held_out = state["ridge"], HeldOut(state["rows"], state["loadings"])
            else:
                system = self._system(part, centred) if self._direct(centred.size) else None
                ridge, held_out = self._search(search, system, weights, hidden, calibrate)
                if part.checkpoint.saved:
                    search.checkpoint.save(ridge=ridge, rows=held_out.rows, loadings=held_out.loadings)
        assert ridge is not None
        system = system or self._factorised(part, centred, ridge, hidden.width) or self._system(part, centred)
        groups, dtype = column_groups(hidden.width), self._dtype(centred)
        for number, step in part.step("solve", 0.5 * (held_out is not None), 1).steps(len(groups)):
            functions, bias, _ = system.fit(hidden.columns(groups[number]), ridge, step)[1]
            # The solver depends on the memory at hand, but the stored type must not change when a run resumes.
            stored = functions.astype(dtype, copy=False), bias.astype(dtype)
            write_readout(part, self.name, centred.whole, hidden.width, groups[number], stored)
        part.store.write_document(f"{self.name}/fit", {"ridge": ridge, "components": "all"})
        return held_out if calibrate else None

    def exemplars(self, part: Part, weights: np.ndarray, item: Items) -> np.ndarray:
        """ζ = v + Wᵀ (W K Wᵀ + ridge I)⁻¹ W (k − K v) for one item, (n_rows,)."""
        ridge = max(part.store.document(f"{self.name}/fit")["ridge"], 1e-6 * self.gram.survey.scale)
        system = self._system(part, Centred(self.gram, part, weights, self.centre, primal=False))
        shares = weights[:, None] / weights.sum() * self.centre
        similarities = kernel_times(self.gram.kernel, self.gram.rows.shared(part), item, np.ones((1, 1)))
        solution = system.solve(similarities - system.centred.whole.matmat(shares), ridge, part)
        return (shares + system.centred.coefficients(solution))[:, 0]

    def _direct(self, size: int) -> bool:
        limit = _DIRECT_SIZE_WITHOUT_RIDGE if self.keys.ridge == 0 and not self.gram.by_feature else _DIRECT_SIZE
        return self.keys.solver == "dense" or (size <= limit and (self.keys.solver == "auto" or self.keys.ridge == 0))

    @property
    def _passes(self) -> float:
        return PASSES / (3 if self.gram.tiled else 1)

    @property
    def _precise(self) -> bool:
        return self.keys.ridge == 0 or self.keys.tolerance < 1e-4

    def _dtype(self, centred: Centred) -> np.dtype:
        return FLOAT64 if self._precise or self._direct(centred.size) else centred.dtype

    def _centred(self, part: Part, weights: np.ndarray) -> Centred:
        # At ridge 0 only the primal's sides lie in the operator's range, as conjugate gradients need.
        primal = self.keys.ridge == 0 and self.gram.by_feature and not self._direct(int(np.count_nonzero(weights)))
        return Centred(self.gram, part, weights, self.centre, primal or None)

    def _factorised(self, part: Part, centred: Centred, ridge: float, width: int) -> "_System | None":
        """A system for this ridge alone, if its matrix fits in memory and factoring it is the quickest way."""
        size, groups = centred.size, len(column_groups(width))
        if self.keys.solver not in ("auto", "dense") or ridge == 0:
            return None
        if not self._direct(size):
            held = centred.memory + 32 * GROUP * self.gram.size + 8 * size**2
            seconds = 2 * (size**3 / 3 + 4 * size**2 * width) / costs.FLOPS
            seconds += 0 if centred.primal else 2 * costs.products(self.gram, size / 512, 512).seconds
            passes = self._passes * (2 if self._dtype(centred) == np.float32 else 20) * groups
            if held > part.threads.memory or seconds > costs.products(self.gram, passes, min(width, GROUP)).seconds:
                return None
        return _System(centred, Factorised(centred.dense(), ridge * float(centred.weights.mean())), FLOAT64)

    def _system(self, part: Part, centred: Centred) -> "_System":
        if self._direct(centred.size):
            return _System(centred, Direct(centred, centred.floor), FLOAT64)
        if self.keys.ridge == 0 and centred.primal:
            return _System(centred, ConjugateGradients(centred, 1e-9), FLOAT64)
        dtype = self._dtype(centred)
        room, vector = part.threads.memory - centred.memory, centred.size * dtype.itemsize
        near: Approximation
        if self.gram.tiled:
            room -= 12 * GROUP * self.gram.size * dtype.itemsize
            near = Nystrom(centred, part.step("landmarks", 0, 0), _shape(centred.size), dtype, room)
        else:
            near = Sketch.of(centred, int(np.clip(min(room / (8 * vector), centred.size / 4), 8, 256)), dtype)
        return _System(centred, ConjugateGradients(centred, self.keys.tolerance / 10, near), dtype)

    def _search(
        self, part: Part, system: "_System | None", weights: np.ndarray, hidden: Targets, calibrate: bool
    ) -> tuple[float, HeldOut]:
        ridges = ridge_grid(self.gram.survey.scale, weights) if self.keys.ridge is None else [self.keys.ridge]
        hidden = hidden if calibrate else folded(hidden)
        groups = column_groups(hidden.width)
        if system is not None:
            return _leave_one_out(system, weights, hidden, groups, ridges)
        rows = sample_rows(weights, min(_HELD_OUT, max(1, int(np.count_nonzero(weights)) // 10)))
        rest = weights.copy()
        rest[rows] = 0
        loose = replace(self, keys=self.keys.model_copy(update={"tolerance": 0.1}))
        rough = loose._system(part, loose._centred(part, rest))
        ridge, only = _descend(rough, folded(hidden).columns(groups[0]), rows, ridges[::2], part.step("ridges", 0, 0.5))
        if len(groups) == 1:
            return ridge, HeldOut(rows, only)
        loadings = []
        for number, group in enumerate(groups):
            step = part.step(f"group-{number}", 0.5 + 0.5 * number / len(groups), 0.5 + 0.5 * number / len(groups))
            loadings.append(rough.fit(hidden.columns(group), ridge, step)[1][2][rows])
        return ridge, HeldOut(rows, np.hstack(loadings))


@dataclass(frozen=True)
class _System:
    centred: Centred
    solver: Solver
    dtype: np.dtype

    def solve(self, hidden: np.ndarray, ridge: float, part: Part, start: np.ndarray | None = None) -> np.ndarray:
        # Scaled by the mean weight, or large frequencies would cancel the ridge.
        applied = ridge * float(self.centred.weights.mean())
        return self.solver.solve(self.centred.sides(hidden.astype(self.dtype)), applied, part, start)

    def fit(
        self, hidden: np.ndarray, ridge: float, part: Part, start: np.ndarray | None = None
    ) -> tuple[np.ndarray, Functions]:
        """The solution, and the functions that predict `hidden` (n_rows, k)."""
        solution = self.solve(hidden, ridge, part, start)
        functions, bias, values = self.centred.functional(solution)
        mean = self.centred.average(hidden.astype(self.dtype))
        return solution, (functions, bias + mean, values + mean)


def _shape(size: int) -> tuple[int, int]:
    """How many landmarks precondition a tiled solve, and how many of their directions."""
    count = int(np.clip(size / 12, 64, 3000))
    return count, count // 2


def _descend(
    system: _System, hidden: np.ndarray, rows: np.ndarray, ridges: list[float], part: Part
) -> tuple[float, np.ndarray]:
    """Lower the ridge, each solve starting from the last, while the error on `rows` falls."""
    best, solution = (np.inf, ridges[0], hidden[rows]), None
    for number, ridge in enumerate(ridges):
        step = part.step(str(number), number / len(ridges), (number + 1) / len(ridges))
        solution, (_, _, values) = system.fit(hidden, ridge, step, solution)
        error = float(((values[rows] - hidden[rows]) ** 2).sum())
        if error > 0.995 * best[0]:
            break
        best = error, ridge, values[rows]
    return best[1], best[2]


def _leave_one_out(
    system: _System, weights: np.ndarray, hidden: Targets, groups: list[slice], ridges: list[float]
) -> tuple[float, HeldOut]:
    centred, direct, rows = system.centred, system.solver, sample_rows(weights, _HELD_OUT)
    assert isinstance(direct, Direct)
    if centred.primal:
        columns = column_groups(len(direct.values))
        coordinates = np.hstack([centred.functional(direct.vectors[:, group])[2][rows] for group in columns])
    else:
        coordinates = direct.vectors[np.searchsorted(centred.rows, rows)] * np.sqrt(direct.values / weights[rows, None])
    left_out = LeaveOneOut(direct.values, coordinates, weights[rows], centred.shares.sum() / weights.sum())
    mean_weight, means, truths, loadings = float(centred.weights.mean()), [], [], []
    for group in groups:
        values = hidden.columns(group).astype(np.float64)
        means.append(centred.average(values))
        truths.append(values[rows] - means[-1])
        loadings.append(centred.sides(values).T @ direct.vectors / direct.values ** (1 if centred.primal else 0.5))
    truth, stacked = np.hstack(truths), np.vstack(loadings)
    applied = [ridge * mean_weight for ridge in ridges]
    best = left_out.best_ridge(applied, truth, stacked)
    predicted = left_out.loadings(best, truth, left_out.points(best) @ stacked.T) + np.concatenate(means)
    return ridges[applied.index(best)], HeldOut(rows, predicted)
