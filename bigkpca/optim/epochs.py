"""The epoch driver, which every iterative learner uses.

Some rows are held out of the first epochs. The model is calibrated on them, and then they join the training rows, so
one fit serves both purposes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from bigkpca.engine.stages.checkpoint import State
from bigkpca.engine.stages.stage import Part
from bigkpca.job.keys import ModelKeys
from bigkpca.kernels.vocabulary import Vocabulary

_RIDGE = 0.1  # As a share of the mean k(x, x). Accuracy hardly moves within a factor of three either way.
_MAX_HELD_OUT = 2000
MAX_EPOCHS = 1000
ANNEALING = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
"""The damping of each epoch at the end of a round of training."""
_STEADY_SHORTFALL = 0.02  # A round that moves the shortfall by less than this share of the margin is the last.


class Optimizer(Protocol):
    """A model's weights, with the algorithm that lowers their loss."""

    def run_epoch(self, part: Part, rows: np.ndarray, epoch: int) -> float:
        """Learn from `rows` in their order, skipping any that need no update, and return the residual.

        The residual is the mean distance of a row's score from where the loss wants it. It is 0 at the optimum.
        """

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class Errors(NamedTuple):
    """These are the errors that an epoch met. `residual` is as in `Optimizer.run_epoch`.

    `shortfall` is the root mean square of how far the rows' scores fell short of the margin.
    """

    residual: float
    shortfall: float = 0.0


class DualOptimizer(Optimizer, Protocol):
    """An optimizer that does dual coordinate descent on a convex loss."""

    usual_residual: float
    """If the schedule ends at no more than this, further epochs would not change the accuracy."""

    def descend(self, part: Part, rows: np.ndarray, epoch: int, damping: float) -> Errors:
        """Visit all the `rows`. A row of mean weight takes a step that is about `damping` times too short."""


@dataclass(frozen=True)
class Schedule:
    """The epochs take about these `shares` of the time. The held-out rows are used from the epoch `joining` on."""

    shares: tuple[float, ...]
    joining: int


class _Training:
    """This runs epochs and saves checkpoints. On resuming, the same calls skip the epochs that were done."""

    def __init__(self, part: Part, optimizer: Optimizer, schedule: Schedule, held_out: np.ndarray) -> None:
        self._part, self._optimizer, self._held_out = part, optimizer, held_out
        self._ends = np.cumsum([0, *schedule.shares]) / sum(schedule.shares)
        self._scheduled = self.epochs = 0
        self._checkpoint = part.checkpoint.within("training")
        self._history: list[Errors] = []
        self._judged: Any = None
        if state := self._checkpoint.load():
            self._history, self._judged = [Errors(*errors) for errors in state.pop("history")], state.pop("judged")
            optimizer.restore(state)

    @property
    def errors(self) -> Errors:
        """The errors of the last epoch."""
        return self._history[self.epochs - 1]

    @property
    def outcome(self) -> dict[str, Any]:
        return {"epochs": self.epochs, "residual": self.errors.residual, "judged": self._judged}

    def follow_schedule(self, until: int) -> None:
        """Run the schedule's epochs, up to the one numbered `until`."""
        while self._scheduled < until:
            self._run(lambda part, rows, _: Errors(self._optimizer.run_epoch(part, rows, self._scheduled)), shares=1)
            self._scheduled += 1

    def descend(self, optimizer: DualOptimizer, damping: float) -> None:
        """Run an epoch outside the schedule."""
        self._run(partial(optimizer.descend, damping=damping), shares=0)

    def admit_held_out(self, judge: Callable[[], Any]) -> None:
        if self.epochs == len(self._history):
            self._judged = judge()
        self._held_out = np.zeros_like(self._held_out)

    def _run(self, epoch: Callable[[Part, np.ndarray, int], Errors], shares: int) -> None:
        if self.epochs == len(self._history):
            rows = np.random.default_rng(self.epochs).permutation(np.flatnonzero(~self._held_out))
            step = self._part.step(str(self.epochs), self._ends[self._scheduled], self._ends[self._scheduled + shares])
            self._history.append(Errors(*map(float, epoch(step, rows, self.epochs))))
            if self._checkpoint.due:
                self._checkpoint.save(history=self._history, judged=self._judged, **self._optimizer.state())
        self.epochs += 1


def train(
    part: Part, optimizer: Optimizer, schedule: Schedule, held_out: np.ndarray, judge: Callable[[], Any]
) -> dict[str, Any]:
    """Run the schedule's epochs, resuming from a checkpoint if there is one.

    `judge` evaluates the model once, just before the rows `held_out` (n_rows,) join the training. The result has its
    JSON value as `judged`, the number of `epochs` and the last `residual`.
    """
    training = _Training(part, optimizer, schedule, held_out)
    training.follow_schedule(schedule.joining)
    training.admit_held_out(judge)
    training.follow_schedule(len(schedule.shares))
    return training.outcome


def train_to_convergence(
    part: Part,
    optimizer: DualOptimizer,
    schedule: Schedule,
    keys: ModelKeys,
    held_out: np.ndarray,
    judge: Callable[[], Any],
) -> dict[str, Any]:
    """Train as `train` does, and go on until further epochs would not matter. The result says if it `converged`.

    A job that sets `epochs` goes on to its `tolerance` instead, within so many epochs.
    """
    training, usual = _Training(part, optimizer, schedule, held_out), optimizer.usual_residual
    limit = max(keys.epochs or MAX_EPOCHS, schedule.joining + 1)
    training.follow_schedule(schedule.joining)
    # The weights that are calibrated must be like the final ones. The rest of the schedule would leave about a third
    # of the residual.
    if training.errors.residual > 3 * usual:
        _train_in_rounds(training, optimizer, limit // 2, usual / 2, stop_if_steady=True)
    training.admit_held_out(judge)
    training.follow_schedule(min(len(schedule.shares), schedule.joining + limit - training.epochs))
    converged = training.errors.residual <= usual
    if keys.epochs or not converged:
        tolerance = keys.tolerance if keys.epochs else usual / 10
        converged |= _train_in_rounds(training, optimizer, limit, tolerance, stop_if_steady=not keys.epochs)
    return training.outcome | {"converged": converged or training.errors.residual <= usual / 2}


def _train_in_rounds(
    training: _Training, optimizer: DualOptimizer, limit: int, tolerance: float, stop_if_steady: bool
) -> bool:
    """Run ever longer rounds of epochs, and return whether they met the tolerance or no longer moved the shortfall.

    Where the kernel cannot tell rows with different answers apart, the dual variables take a hundred epochs or more to
    settle, and until then the weights follow whichever rows came last. Shrinking steps average that noise away in a
    few epochs, as in stochastic gradient descent. So each round has full steps first, and then anneals them.
    """
    full_epochs, previous, steady = 2, np.inf, False
    while training.epochs < limit and not (steady and stop_if_steady):
        dampings, left = (1.0,) * full_epochs + ANNEALING, limit - training.epochs
        for damping in dampings[-left:]:
            training.descend(optimizer, damping)
            if training.errors.residual <= tolerance:
                return True
        if left >= len(dampings):
            steady = abs(training.errors.shortfall - previous) <= _STEADY_SHORTFALL
        full_epochs, previous = 2 * full_epochs + 2, training.errors.shortfall
    return steady


def set_aside(words: pl.Series, limit: int = _MAX_HELD_OUT) -> np.ndarray:
    """Choose a fifth of the rows to hold out, but at most `limit`, as a mask. The rows of one word stay together."""
    numbers = Vocabulary().columns(words.hash().to_numpy(writable=True), add=True)
    sizes = np.bincount(numbers)
    order = np.random.default_rng(0).permutation(len(sizes))
    chosen = np.zeros(len(sizes), bool)
    chosen[order] = np.cumsum(sizes[order]) <= min(len(words) // 5, limit)
    return chosen[numbers]


def ridge_of(keys: ModelKeys, scale: float) -> float:
    """Return the job's ridge, or else the default one for features whose mean squared length is `scale`."""
    return _RIDGE * scale if keys.ridge is None else keys.ridge


def describe_training(fits: list[dict[str, Any]], keys: ModelKeys) -> list[str]:
    """Describe the training, from each shard's document `fit` with its `ridge` and `train_to_convergence`'s result."""
    ridge = f"Loss: {keys.loss}. Ridge: {np.mean([fit['ridge'] for fit in fits]):.3g}"
    if "epochs" not in fits[0]:
        return [f"{ridge}."]
    epochs, residual = (max(fit[name] for fit in fits) for name in ("epochs", "residual"))
    ending = (
        f" at a residual of {residual:.2g}, {'within' if residual <= keys.tolerance else 'above'} the tolerance"
        if keys.epochs
        else ""
    )
    return [
        ridge + (", a tenth of the mean k(x, x)." if keys.ridge is None else "."),
        f"Training stopped after {epochs:,} epochs{ending}.",
    ]


def convergence_warning(fits: list[dict[str, Any]]) -> list[str]:
    """Warn if any shard was trained by epochs and stopped too early. `fits` are as in `describe_training`."""
    # Runs of format versions 1 and 2 do not say whether they converged.
    if "epochs" not in fits[0] or all(fit.get("converged", fit["residual"] <= 0.1) for fit in fits):
        return []
    epochs = max(fit["epochs"] for fit in fits)
    return [f"Training stopped after {epochs:,} epochs, short of convergence, which may cost accuracy. Raise `epochs`."]
