"""A structured SVM with a squared hinge loss, fitted by dual coordinate descent (Hsieh et al. 2008).

A row with the features x has the output scores h = Wᵀx, and a candidate b scores b·h. Each row's right candidate
should beat its negatives, which are wrong candidates, by a margin of 1. So the objective is
½|W|² + Σ_row cost Σ_negative shortfall², where shortfall = max(0, 1 − right's score + negative's score).
There is one dual variable for each row and negative. Those that are not zero are the supports.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.engine.stages.checkpoint import State
from bigkpca.engine.stages.stage import Part
from bigkpca.jit import compiled, inner
from bigkpca.kernels.sparse import Sparse, stack
from bigkpca.models.ranker.weight_table import WeightTable, add_outer, add_scores, has_capacity
from bigkpca.optim.epochs import ANNEALING, Errors, Schedule

MAX_SUPPORTS = 16
"""The most supports of one row. The limit keeps memory independent of the number of negatives."""
# An epoch visits the rows whose last shortfall was above its threshold, which is known as shrinking.
_THRESHOLDS = (-np.inf, -np.inf, -0.1, -np.inf, -0.1, -0.3, -0.1)
# A sharded lexicon is large, and shows each pattern so often that rows at their margin need no further visit.
_SHARD_THRESHOLDS = (-np.inf, -np.inf, 0.02, -np.inf, 0.02, 0.1, 0.1)
# Where a few negatives are picked from very many outputs, as among the edits of a rich paradigm, scoring a row takes
# most of the time. A large problem of that kind shrinks further, and skips the rows whose last slope was this flat.
_SETTLED_SLOPE, _MIN_ENTRIES_TIMES_OUTPUTS, _MIN_OUTPUTS_PER_NEGATIVE = 0.1, 2e9, 4
# One more epoch anneals the rows whose slope is still steep. They contradict each other, and the last one visited
# would otherwise win.
_STEEP_SLOPE = 0.3
SCHEDULE = Schedule((8, 6, 3, 4, 2, 2, 2, 1), joining=3)
_MIN_OUTPUTS_TO_PICK = 32  # With so many outputs for each negative, a visit scores only those that it needs.
_STEPS_PER_VISIT = 6
_MIN_SLOPE = 0.02  # Within the schedule, a flatter slope is not worth a step.
_VISITS_PER_CALL = 4096
_ARENA_PER_ENTRY, _MAX_ARENA = 32, 1 << 28


class RankingProblem(NamedTuple):
    """`candidates` is (n_candidates, n_outputs) in int8. `right` (n_rows,) and `negatives` are int32 rows of it.

    Row i's negatives are `negatives[spans[i, 0]:spans[i, 1]]`. Rows may share them, and they may include the right one.
    """

    candidates: Sparse
    right: np.ndarray
    spans: np.ndarray
    negatives: np.ndarray


class Duals(NamedTuple):
    """Each row's dual variables, `values`, and the `places` of their negatives in its span: both (n_rows, n_supports).

    `shortfalls` (n_rows,) says how far each row fell short of the margin at its last visit. Below 0 it cleared it.
    `slopes` (n_rows,) has the steepest slope that the dual objective had in the row's variables at that visit.
    """

    places: np.ndarray
    values: np.ndarray
    shortfalls: np.ndarray
    slopes: np.ndarray


class DenseFeatures(NamedTuple):
    """The first features' `values` (n_rows, n_dense) and their `weights` (n_outputs, n_dense), both in float32."""

    values: np.ndarray
    weights: np.ndarray


class _Workspace(NamedTuple):
    """The buffers of `_visit`. `values` and `live` have a place for each negative of a row, the rest for each output.

    `values` holds the row's dual variables, and `live` lists the negatives that violate the margin or are supports.
    `steps` sums the change to W for each unit of a feature, and `changed` lists where it is not zero. `scratch` holds
    the difference of two candidates. `steps`, `scratch` and `values` are zero between visits.
    """

    output_scores: np.ndarray
    steps: np.ndarray
    scratch: np.ndarray
    changed: np.ndarray
    updated_by: np.ndarray
    values: np.ndarray
    live: np.ndarray

    @classmethod
    def of(cls, width: int, negatives: int) -> "_Workspace":
        per_output = *np.zeros((3, width), np.float32), *np.zeros((2, width), np.int64)
        return cls._make([*per_output, np.zeros(negatives, np.float32), np.zeros(negatives, np.int64)])


class Ranker:
    """The SVM's weights and dual variables, as a `DualOptimizer` for the epoch driver."""

    usual_residual = 0.2

    def __init__(
        self,
        features: Sparse,
        ranking_problem: RankingProblem,
        costs: np.ndarray,
        sharded: bool = False,
        dense: np.ndarray | None = None,
    ) -> None:
        """`features` is (n_rows, n_features) in float32, and `costs` (n_rows,) are positive.

        `dense` (n_rows, n_dense) has the values of the first features, which `features` then lacks.
        """
        dense = np.zeros((features.height, 0), np.float32) if dense is None else dense
        self._dense = DenseFeatures(dense, np.zeros((ranking_problem.candidates.width, dense.shape[1]), np.float32))
        self._features, self._problem, self._costs = features, ranking_problem, costs
        self._stiffness = mean_squared_length(features, dense) * float(costs.mean())
        self._thresholds = _SHARD_THRESHOLDS if sharded else _THRESHOLDS
        self._max_negatives = int(np.diff(ranking_problem.spans).max())
        shape = features.height, min(MAX_SUPPORTS, self._max_negatives)
        self.duals = Duals(np.zeros(shape, np.int32), np.zeros(shape, np.float32), *np.ones((2, shape[0]), np.float32))
        width = ranking_problem.candidates.width
        large = len(features.values) * width >= _MIN_ENTRIES_TIMES_OUTPUTS
        self._skips_settled = large and not sharded and width >= _MIN_OUTPUTS_PER_NEGATIVE * self._max_negatives
        # The arena is ample, since a table that outgrows it is copied.
        self._arena_size = min(_ARENA_PER_ENTRY * len(features.values), 2 * features.width * width, _MAX_ARENA) + 1024
        self.table = WeightTable.of(
            np.zeros((features.width, 2), np.int64), np.zeros(0, np.uint32), width, self._arena_size
        )

    def state(self) -> State:
        dense = {"dense": self._dense.weights} if self._dense.weights.size else {}
        return self.duals._asdict() | {"heads": self.table.heads, "arena": self.table.arena} | dense

    def restore(self, state: State) -> None:
        self.duals = Duals(*(state[name] for name in Duals._fields))
        self.table = WeightTable.of(state["heads"], state["arena"], self.table.width, self._arena_size)
        self._dense.weights[:] = state.get("dense", 0)

    def weights(self, least: float) -> Sparse:
        """Return W (n_features, n_outputs), without the sparse features' weights of size `least` or less."""
        matrix, (width, count) = self.table.sparse(least), self._dense.weights.shape
        if not count:
            return matrix
        columns = np.tile(np.arange(width, dtype=np.uint32), count)
        dense = Sparse(width * np.arange(count + 1), columns, self._dense.weights.T.ravel(), width)
        return stack([dense, matrix.rows(count, matrix.height)])

    def run_epoch(self, part: Part, rows: np.ndarray, epoch: int) -> float:
        """Run one epoch of the schedule.

        Its residual is a root mean square, since a few rows with steep slopes do more harm than many with gentle ones.
        """
        if epoch < len(self._thresholds):
            due = self.duals.shortfalls[rows] > self._thresholds[epoch]
            if self._skips_settled and np.isfinite(self._thresholds[epoch]):
                due &= self.duals.slopes[rows] > _SETTLED_SLOPE
            self._sweep(part, rows[due], _MIN_SLOPE, damping=1)
            return _root_mean_square(self.duals.slopes[rows])
        # Annealing only some rows would hide how unsettled the model is, so the residual is taken before it.
        residual, steep = _root_mean_square(self.duals.slopes[rows]), rows[self.duals.slopes[rows] > _STEEP_SLOPE]
        for number, damping in enumerate(ANNEALING):
            step = part.step(str(number), number / len(ANNEALING), (number + 1) / len(ANNEALING))
            self._sweep(step, np.random.default_rng(number).permutation(steep), _MIN_SLOPE, damping)
        return residual

    def descend(self, part: Part, rows: np.ndarray, epoch: int, damping: float) -> Errors:
        self._sweep(part, rows, 1e-6, damping)
        shortfalls = np.maximum(self.duals.shortfalls[rows], 0)
        return Errors(self.duals.slopes[rows].mean(), _root_mean_square(shortfalls))

    def _sweep(self, part: Part, rows: np.ndarray, min_slope: float, damping: float) -> None:
        """Take a few steps for each of these rows in turn."""
        workspace, done = _Workspace.of(self.table.width, self._max_negatives), 0
        limits = min_slope, damping * self._stiffness if damping > 1 else 0.0
        while done < len(rows):
            part.progress(done / len(rows))
            some = rows[done : done + _VISITS_PER_CALL]
            visited = _visit(
                some, self._features, self._dense, self._problem, self._costs, self.table, self.duals, limits, workspace
            )
            if visited < len(some):
                self.table = self.table.enlarged()
            done += visited

    def output_scores(self, rows: np.ndarray) -> np.ndarray:
        """Score some training rows: (n_those,) -> (n_those, n_outputs)."""
        output_scores = np.zeros((len(rows), self.table.width), np.float32)
        _compute_scores(self.table, self._features, rows, output_scores)
        return output_scores + self._dense.values[rows] @ self._dense.weights.T

    def supports(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """List each support's row, negative and value. W = Σ value × features ⊗ (right − negative)."""
        rows, slots = np.nonzero(self.duals.values)
        negatives = self._problem.negatives[self._problem.spans[rows, 0] + self.duals.places[rows, slots]]
        return rows, negatives, self.duals.values[rows, slots]


def mean_squared_length(features: Sparse, dense: np.ndarray) -> float:
    """Compute the rows' mean k(x, x), or 1 if they have no features."""
    squares = (float(np.einsum("i,i", values, values, dtype=float)) for values in (features.values, dense.ravel()))
    return sum(squares) / features.height or 1.0


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


@inner
def _score(candidates: Sparse, candidate: int, output_scores: np.ndarray) -> float:
    score = np.float32(0)
    for entry in range(candidates.offsets[candidate], candidates.offsets[candidate + 1]):
        score += np.float32(candidates.values[np.uint64(entry)]) * output_scores[candidates.columns[np.uint64(entry)]]
    return score  # type: ignore[return-value]


@inner
def _dot(left: np.ndarray, left_row: int, right: np.ndarray, right_row: int) -> float:
    total = np.float32(0)
    for column in range(left.shape[1]):
        total += left[left_row, column] * right[right_row, column]
    return total  # type: ignore[return-value]


@inner
def _list_outputs(candidates: Sparse, right: int, negatives: np.ndarray, scratch: np.ndarray, found: np.ndarray) -> int:
    """Put the ascending outputs of a row's candidates in `found`, and return their count. `scratch` stays zero."""
    for place in range(len(negatives) + 1):
        candidate = negatives[place] if place < len(negatives) else right
        for entry in range(candidates.offsets[candidate], candidates.offsets[candidate + 1]):
            scratch[candidates.columns[entry]] = 1
    count = 0
    for output in range(len(scratch)):
        if scratch[output]:
            found[count], scratch[output] = output, 0
            count += 1
    return count


@compiled
def _compute_scores(table: WeightTable, features: Sparse, rows: np.ndarray, output_scores: np.ndarray) -> None:
    for at in range(len(rows)):
        add_scores(table, features, rows[at], output_scores[at], rows[:0])


@compiled
def _visit(
    rows: np.ndarray,
    features: Sparse,
    dense: DenseFeatures,
    problem: RankingProblem,
    costs: np.ndarray,
    table: WeightTable,
    duals: Duals,
    limits: tuple[float, float],
    workspace: _Workspace,
) -> int:
    """Update each row's dual variables and W in turn. Return how many rows were done before the table was full.

    `limits` are the least slope that is worth a step, and a stiffness that shortens the steps. It makes a row move as
    if its squared length were at least stiffness / cost, so that short steps are in proportion to the rows' costs.
    """
    (min_slope, stiffness), dimensions = limits, dense.values.shape[1]
    width, (output_scores, steps, scratch, changed, updated_by, values, live) = table.width, workspace
    for visited in range(len(rows)):
        row = rows[visited]
        if not has_capacity(table, features, row):
            return visited
        right, negatives = problem.right[row], problem.negatives[problem.spans[row, 0] : problem.spans[row, 1]]
        few = width >= _MIN_OUTPUTS_TO_PICK * len(negatives)
        count = _list_outputs(problem.candidates, right, negatives, scratch, changed) if few else 0
        for output in range(width):
            output_scores[output] = 0
        add_scores(table, features, row, output_scores, changed[:count])
        for output in range(width if dimensions else 0):
            output_scores[output] += _dot(dense.values, row, dense.weights, output)
        for slot in range(duals.values.shape[1]):
            values[duals.places[row, slot]] += duals.values[row, slot]
            duals.places[row, slot], duals.values[row, slot] = 0, 0

        # Only the negatives that violate the margin or are supports are looked at again.
        bar, worst, count = _score(problem.candidates, right, output_scores) - 1, -np.inf, 0
        for place in range(len(negatives)):
            if negatives[place] != right:
                shortfall = _score(problem.candidates, negatives[place], output_scores) - bar
                worst = max(worst, shortfall, 0.0 if values[place] else -np.inf)
                if shortfall > 0 or values[place]:
                    live[count] = place
                    count += 1
        duals.shortfalls[row], duals.slopes[row] = worst, 0
        if not count:
            continue

        norm = float(_dot(dense.values, row, dense.values, row))
        for entry in range(features.offsets[row], features.offsets[row + 1]):
            norm += features.values[entry] * features.values[entry]
        norm = max(norm, stiffness / costs[row])
        row_problem = problem.candidates, right, negatives, live[:count], norm, 0.5 / costs[row], min_slope
        duals.slopes[row] = _descend(row_problem, duals.values.shape[1], values, output_scores, steps, scratch)
        slot = 0
        for place in live[:count]:
            if values[place]:
                duals.places[row, slot], duals.values[row, slot], values[place] = place, values[place], 0
                slot += 1
        count = 0
        for output in range(width):
            if steps[output]:
                changed[count] = output
                count += 1
        if count:
            add_outer(table, features, row, changed[:count], steps, updated_by)
        for output in changed[:count]:
            step, steps[output] = steps[output], 0
            for feature in range(dimensions):
                dense.weights[output, feature] += step * dense.values[row, feature]
    return len(rows)


@inner
def _descend(
    problem: tuple, supports: int, values: np.ndarray, output_scores: np.ndarray, steps: np.ndarray, scratch: np.ndarray
) -> float:
    """Take Newton steps in one row's dual `values`, always in the steepest, and return the first slope.

    `supports` is the most that may be nonzero. `norm` is the row's k(x, x), and `softness` is the curvature that the
    squared hinge adds. The row's `output_scores` follow each step, and `steps` sums the change that W still needs.
    """
    (candidates, right, negatives, live, norm, softness, min_slope), first = problem, 0.0
    for place in live:
        supports -= values[place] > 0
    for step in range(_STEPS_PER_VISIT):
        bar, best, steepest = _score(candidates, right, output_scores) - 1, -1, 0.0
        for place in live:
            slope = _score(candidates, negatives[place], output_scores) - bar - softness * values[place]
            if (values[place] > 0 or (slope > 0 and supports > 0)) and abs(slope) > abs(steepest):
                best, steepest = place, slope
        first = first if step else abs(steepest)
        if abs(steepest) < min_slope:
            break
        pair, distance = ((right, 1), (negatives[best], -1)), 0.0
        for candidate, sign in pair:
            for entry in range(candidates.offsets[candidate], candidates.offsets[candidate + 1]):
                output, value = candidates.columns[entry], sign * candidates.values[entry]
                distance += value * (2 * scratch[output] + value)
                scratch[output] += value
        move = max(steepest / (norm * distance + softness), -values[best])
        supports += values[best] > 0
        values[best] += move
        supports -= values[best] > 0
        for candidate, _ in pair:
            for output in candidates.columns[candidates.offsets[candidate] : candidates.offsets[candidate + 1]]:
                output_scores[output] += move * norm * scratch[output]
                steps[output] += move * scratch[output]
                scratch[output] = 0
    return first
