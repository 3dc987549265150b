"""Ranking each row's right candidate above its rivals, by dual coordinate descent.

A row with features x has the loadings h = Wᵀx, and a candidate b scores b·h. The objective is
½|W|² + Σ_row cost Σ_rival max(0, 1 − right's score + rival's score)².
"""

from typing import NamedTuple

import numpy as np

from bigkpca.engine.stages.checkpoint import State
from bigkpca.engine.stages.stage import Part
from bigkpca.jit import compiled, inner
from bigkpca.kernels.sparse import Sparse
from bigkpca.models.ranker.weight_table import WeightTable, add_loadings, add_outer, has_room
from bigkpca.optim.epochs import ANNEALING, Errors, Schedule

SUPPORTS = 16
"""The most rivals of one row that bear on W at a time. It keeps memory independent of the number of rivals."""
# An epoch visits the rows whose last shortfall was above its bar.
_BARS = (-np.inf, -np.inf, -0.1, -np.inf, -0.1, -0.3, -0.1)
# A large lexicon shows each pattern so often that rows at their margin need no further visit.
_BRISK_BARS = (-np.inf, -np.inf, 0.02, -np.inf, 0.02, 0.1, 0.1)
# One more epoch anneals the rows whose slope is still steep. They contradict each other, and the last one visited
# would otherwise win.
_STEEP_SLOPE = 0.3
SCHEDULE = Schedule((8, 6, 3, 4, 2, 2, 2, 1), joining=3)
_STEPS = 6
_MIN_SLOPE = 0.02  # Within the schedule, a flatter slope is not worth a step.
_VISITS_AT_ONCE = 4096
_ROOM_PER_ENTRY, _MAX_ROOM = 32, 1 << 28


class RankingProblem(NamedTuple):
    """`candidates` is (n_candidates, n_parts) in int8. `right` (n_rows,) and `negatives` are int32 rows of it.

    Row i's rivals are `negatives[spans[i, 0]:spans[i, 1]]`. Rows may share them, and the right one may be among them.
    """

    candidates: Sparse
    right: np.ndarray
    spans: np.ndarray
    negatives: np.ndarray


class Duals(NamedTuple):
    """Each row's dual variables, `values`, and the `places` of their rivals in its span: both (n_rows, n_supports).

    `shortfalls` (n_rows,) says how far each row fell short of the margin at its last visit. Below 0 it cleared it.
    `slopes` (n_rows,) has the steepest that the dual objective then had.
    """

    places: np.ndarray
    values: np.ndarray
    shortfalls: np.ndarray
    slopes: np.ndarray


class _Room(NamedTuple):
    """To work in. `values` and `live` have a place for each rival of a row, and the others one for each part.

    `steps`, `scratch` and `values` are zero between visits.
    """

    loadings: np.ndarray
    steps: np.ndarray
    scratch: np.ndarray
    changed: np.ndarray
    met_by: np.ndarray
    values: np.ndarray
    live: np.ndarray

    @classmethod
    def of(cls, width: int, negatives: int) -> "_Room":
        of_parts = *np.zeros((3, width), np.float32), *np.zeros((2, width), np.int64)
        return cls._make([*of_parts, np.zeros(negatives, np.float32), np.zeros(negatives, np.int64)])


class Ranker:
    """A `DualOptimizer`."""

    usual_residual = 0.2

    def __init__(
        self, features: Sparse, ranking_problem: RankingProblem, costs: np.ndarray, brisk: bool = False
    ) -> None:
        """`features` is (n_rows, n_features) in float32, and `costs` (n_rows,) are positive."""
        self._features, self._contest, self._costs = features, ranking_problem, costs
        self._stiffness = mean_squared_length(features) * float(costs.mean())
        self._bars = _BRISK_BARS if brisk else _BARS
        self._most_rivals = int(np.diff(ranking_problem.spans).max())
        shape = features.height, min(SUPPORTS, self._most_rivals)
        self.duals = Duals(np.zeros(shape, np.int32), np.zeros(shape, np.float32), *np.ones((2, shape[0]), np.float32))
        # Ample room, since a table that outgrows it is copied.
        width = ranking_problem.candidates.width
        self._room = min(_ROOM_PER_ENTRY * len(features.values), 2 * features.width * width, _MAX_ROOM) + 1024
        self.table = WeightTable.of(np.zeros((features.width, 2), np.int64), np.zeros(0, np.uint32), width, self._room)

    def state(self) -> State:
        return self.duals._asdict() | {"heads": self.table.heads, "arena": self.table.arena}

    def restore(self, state: State) -> None:
        self.duals = Duals(*(state[name] for name in Duals._fields))
        self.table = WeightTable.of(state["heads"], state["arena"], self.table.width, self._room)

    def run_epoch(self, part: Part, rows: np.ndarray, epoch: int) -> float:
        """Run one epoch of the schedule.

        Its residual is a root mean square, since a few rows with steep slopes do more harm than many with gentle ones.
        """
        if epoch < len(self._bars):
            self._sweep(part, rows[self.duals.shortfalls[rows] > self._bars[epoch]], _MIN_SLOPE, damping=1)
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

    def _sweep(self, part: Part, rows: np.ndarray, least: float, damping: float) -> None:
        """Take a few steps for each of these rows in turn."""
        room, done = _Room.of(self.table.width, self._most_rivals), 0
        limits = least, damping * self._stiffness if damping > 1 else 0.0
        while done < len(rows):
            part.progress(done / len(rows))
            some = rows[done : done + _VISITS_AT_ONCE]
            visited = _visit(some, self._features, self._contest, self._costs, self.table, self.duals, limits, room)
            if visited < len(some):
                self.table = self.table.enlarged()
            done += visited

    def loadings(self, rows: np.ndarray) -> np.ndarray:
        """(n_those, n_parts)."""
        loadings = np.zeros((len(rows), self.table.width), np.float32)
        _loadings(self.table, self._features, rows, loadings)
        return loadings

    def supports(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, rival and value of each nonzero dual variable. W = Σ value × features ⊗ (right − rival)."""
        rows, slots = np.nonzero(self.duals.values)
        negatives = self._contest.negatives[self._contest.spans[rows, 0] + self.duals.places[rows, slots]]
        return rows, negatives, self.duals.values[rows, slots]


def mean_squared_length(features: Sparse) -> float:
    """The rows' mean k(x, x), or 1 if they have no features."""
    return float(np.einsum("i,i", features.values, features.values, dtype=float)) / features.height or 1.0


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


@inner
def _score(candidates: Sparse, candidate: int, loadings: np.ndarray) -> float:
    score = np.float32(0)
    for entry in range(candidates.offsets[candidate], candidates.offsets[candidate + 1]):
        score += np.float32(candidates.values[np.uint64(entry)]) * loadings[candidates.columns[np.uint64(entry)]]
    return score  # type: ignore[return-value]


@compiled
def _loadings(table: WeightTable, features: Sparse, rows: np.ndarray, loadings: np.ndarray) -> None:
    for at in range(len(rows)):
        add_loadings(table, features, rows[at], loadings[at])


@compiled
def _visit(
    rows: np.ndarray,
    features: Sparse,
    ranking_problem: RankingProblem,
    costs: np.ndarray,
    table: WeightTable,
    duals: Duals,
    limits: tuple[float, float],
    room: _Room,
) -> int:
    """Returns how many rows it visited before the table was full.

    `limits` are the least slope that is worth a step, and a stiffness that shortens the steps. It makes a row move as
    if its squared length were at least stiffness / cost, so that short steps are in proportion to the rows' costs.
    """
    least, stiffness = limits
    width, (loadings, steps, scratch, changed, met_by, values, live) = table.width, room
    for run_epoch in range(len(rows)):
        row = rows[run_epoch]
        if not has_room(table, features, row):
            return run_epoch
        for part in range(width):
            loadings[part] = 0
        add_loadings(table, features, row, loadings)
        for slot in range(duals.values.shape[1]):
            values[duals.places[row, slot]] += duals.values[row, slot]
            duals.places[row, slot], duals.values[row, slot] = 0, 0

        # Only rivals that are within the margin, or that bear on W, are looked at again.
        right, negatives = (
            ranking_problem.right[row],
            ranking_problem.negatives[ranking_problem.spans[row, 0] : ranking_problem.spans[row, 1]],
        )
        bar, worst, count = _score(ranking_problem.candidates, right, loadings) - 1, -np.inf, 0
        for place in range(len(negatives)):
            if negatives[place] != right:
                shortfall = _score(ranking_problem.candidates, negatives[place], loadings) - bar
                worst = max(worst, shortfall, 0.0 if values[place] else -np.inf)
                if shortfall > 0 or values[place]:
                    live[count] = place
                    count += 1
        duals.shortfalls[row], duals.slopes[row] = worst, 0
        if not count:
            continue

        norm = 0.0
        for entry in range(features.offsets[row], features.offsets[row + 1]):
            norm += features.values[entry] * features.values[entry]
        problem = (
            ranking_problem.candidates,
            right,
            negatives,
            live[:count],
            max(norm, stiffness / costs[row]),
            0.5 / costs[row],
            least,
        )
        duals.slopes[row] = _descend(problem, duals.values.shape[1], values, loadings, steps, scratch)
        slot = 0
        for place in live[:count]:
            if values[place]:
                duals.places[row, slot], duals.values[row, slot], values[place] = place, values[place], 0
                slot += 1
        count = 0
        for part in range(width):
            if steps[part]:
                changed[count] = part
                count += 1
        if count:
            add_outer(table, features, row, changed[:count], steps, met_by)
        for part in changed[:count]:
            steps[part] = 0
    return len(rows)


@inner
def _descend(
    problem: tuple, supports: int, values: np.ndarray, loadings: np.ndarray, steps: np.ndarray, scratch: np.ndarray
) -> float:
    """Move one row's dual `values`, the steepest first, and return the first slope.

    `steps` gains what W must, for each unit of a feature.
    """
    (candidates, right, negatives, live, norm, softness, least), first = problem, 0.0
    for place in live:
        supports -= values[place] > 0
    for step in range(_STEPS):
        bar, best, steepest = _score(candidates, right, loadings) - 1, -1, 0.0
        for place in live:
            slope = _score(candidates, negatives[place], loadings) - bar - softness * values[place]
            if (values[place] > 0 or (slope > 0 and supports > 0)) and abs(slope) > abs(steepest):
                best, steepest = place, slope
        first = first if step else abs(steepest)
        if abs(steepest) < least:
            break
        pair, distance = ((right, 1), (negatives[best], -1)), 0.0
        for candidate, sign in pair:
            for entry in range(candidates.offsets[candidate], candidates.offsets[candidate + 1]):
                part, value = candidates.columns[entry], sign * candidates.values[entry]
                distance += value * (2 * scratch[part] + value)
                scratch[part] += value
        move = max(steepest / (norm * distance + softness), -values[best])
        supports += values[best] > 0
        values[best] += move
        supports -= values[best] > 0
        for candidate, _ in pair:
            for part in candidates.columns[candidates.offsets[candidate] : candidates.offsets[candidate + 1]]:
                loadings[part] += move * norm * scratch[part]
                steps[part] += move * scratch[part]
                scratch[part] = 0
    return first
