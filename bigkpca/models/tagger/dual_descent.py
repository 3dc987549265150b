"""Dual coordinate descent for yes-or-no outputs, over hashed features that are made on the fly.

For each output, with y = ±1, it lowers ridge |w|² + Σ weight × loss. The loss is (1 − y score)², which under a margin
is 0 once y score passes 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bigkpca.engine.stages.checkpoint import State
from bigkpca.engine.stages.stage import Part
from bigkpca.jit import compiled

_SLACK = 0.3  # An item this far beyond its margin is no longer active.

Block = Callable[[], tuple[np.ndarray, np.ndarray]]
"""Makes some items' numbers, (n,), and their features' rows in the table, (n, n_features). Features have value 1."""


@dataclass(frozen=True)
class Objective:
    """`outputs` is boolean, (n_items, n_outputs). `weights` are positive, (n_items,)."""

    outputs: np.ndarray
    weights: np.ndarray
    ridge: float
    margin: bool


class DualDescent:
    """`table` (n_slots, n_outputs) is the sum of the items' features times their `duals` (n_items, n_outputs)."""

    def __init__(self, objective: Objective, n_slots: int) -> None:
        self.objective = objective
        self.table = np.zeros((n_slots, objective.outputs.shape[1]), np.float32)
        self.duals = np.zeros(objective.outputs.shape, np.float32)
        self.active = np.zeros(len(self.duals), bool)
        """The items that were near their margin, or short of it, at their last visit."""

    def state(self) -> State:
        return {"table": self.table, "duals": self.duals, "active": self.active}

    def restore(self, state: State) -> None:
        self.table, self.duals, self.active = state["table"], state["duals"], state["active"]

    def sweep(self, part: Part, blocks: Sequence[Block], seed: int, damping: float = 1) -> np.ndarray:
        """Other threads make the blocks. This one learns from them in order, so timing cannot change the result.

        Returns the sum of the scores' distances from where the loss wanted them, and the sum of their losses.
        See `DualOptimizer.descend` for `damping`.
        """
        goal, random, sums = self.objective, np.random.default_rng(seed), np.zeros(2)
        problem = goal.outputs, goal.weights, float(goal.ridge), goal.margin, float(damping) if damping > 1 else 0.0
        # One maker keeps up with the learner, and a second takes up the slack.
        for number, (items, slots) in enumerate(part.threads.map(lambda block: block(), blocks, 2)):
            part.progress(number / len(blocks))
            order = random.permutation(len(items))
            sums += _descend(items, slots, order, problem, self.table, self.duals, self.active)
        return sums


@compiled
def _descend(
    items: np.ndarray,
    slots: np.ndarray,
    order: np.ndarray,
    problem: tuple,
    table: np.ndarray,
    duals: np.ndarray,
    active: np.ndarray,
) -> tuple[float, float]:
    outputs, weights, ridge, margin, damping = problem
    n_features, distance, loss = slots.shape[1], 0.0, 0.0
    for row in order:
        item = items[row]
        softness, active[item] = ridge / weights[item], False
        curvature = n_features * max(1.0, damping / weights[item]) + softness
        for output in range(table.shape[1]):
            wanted, score, old = 1.0 if outputs[item, output] else -1.0, np.float32(0), duals[item, output]
            for feature in range(n_features):
                score += table[slots[row, feature], output]
            new = np.float32(old + (wanted - score - softness * old) / curvature)
            if not margin or wanted * score < 1:
                loss += (wanted - float(score)) ** 2
            if margin and wanted * new < 0:
                new = np.float32(0)
            if new != old:
                duals[item, output], step = new, new - old
                distance += abs(step) * curvature
                for feature in range(n_features):
                    table[slots[row, feature], output] += step
            if new != 0 or wanted * score < 1 + _SLACK:
                active[item] = True
    return distance, loss
