"""The one loop of every learner that goes over its rows again and again.

A few words sit out the first epochs. They calibrate the probabilities and then join in, so one fit serves for both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import polars as pl

from bigkpca.job.keys import ModelKeys
from bigkpca.stages.checkpoint import State
from bigkpca.stages.stage import Part

_RIDGE = 0.1  # Of the mean k(x, x). Accuracy hardly moves within a factor of three either way.
_MOST_ASIDE = 2000


class Trainee(Protocol):
    """A loss with its weights."""

    def visit(self, part: Part, rows: np.ndarray, epoch: int) -> float:
        """Learn from `rows`, in their order, passing over any that need no visit. Returns the residual.

        That is how far a row's score was from where the loss wants it, on average. It is 0 at the optimum.
        """

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


@dataclass(frozen=True)
class Schedule:
    """Epochs take about these `shares` of the time. The words set aside join in at the epoch `joining`."""

    shares: tuple[float, ...]
    joining: int


def train(
    part: Part, trainee: Trainee, schedule: Schedule, keys: ModelKeys, aside: np.ndarray, judge: Callable[[], Any]
) -> dict[str, Any]:
    """Go through the schedule, and then on to `keys.tolerance` within `keys.epochs`. A killed fit resumes.

    `judge` is called once, before the rows `aside` (n_rows,) join in. The result has its JSON value as `judged`,
    and the number of `epochs` and the last `residual`.
    """
    saved = part.checkpoint.within("epochs")
    outcome: dict[str, Any] = {"epochs": 0, "residual": 1.0, "judged": None}
    if state := saved.load():
        outcome = state.pop("outcome")
        trainee.restore(state)
    planned = len(schedule.shares)
    ends = np.cumsum([0, *schedule.shares]) / sum(schedule.shares)
    for epoch in range(outcome["epochs"], max(planned, keys.epochs or 0)):
        if epoch > planned and outcome["residual"] <= keys.tolerance:
            break
        if epoch == schedule.joining:
            outcome["judged"] = judge()
        rows = np.random.default_rng(epoch).permutation(np.flatnonzero(~aside | (epoch >= schedule.joining)))
        step = part.step(str(epoch), ends[min(epoch, planned)], ends[min(epoch + 1, planned)])
        outcome |= {"epochs": epoch + 1, "residual": float(trainee.visit(step, rows, epoch))}
        if saved.due:
            saved.save(outcome=outcome, **trainee.state())
    return outcome


def set_aside(words: pl.Series, most: int = _MOST_ASIDE) -> np.ndarray:
    """Whether each row is among a fifth of them, or `most`. The rows of one word stay together."""
    numbers = words.cast(pl.Enum(words.unique(maintain_order=True))).to_physical().to_numpy()
    sizes = np.bincount(numbers)
    order = np.random.default_rng(0).permutation(len(sizes))
    chosen = np.zeros(len(sizes), bool)
    chosen[order] = np.cumsum(sizes[order]) <= min(len(words) // 5, most)
    return chosen[numbers]


def ridge_of(keys: ModelKeys, scale: float) -> float:
    """The job's ridge, or else the usual one for features whose mean squared length is `scale`."""
    return _RIDGE * scale if keys.ridge is None else keys.ridge


def training_summary(fits: list[dict[str, Any]], keys: ModelKeys) -> list[str]:
    """From the documents `fit` of a model's shards, which hold the `ridge` and what `train` returns."""
    ridge = f"Loss: {keys.loss}. Ridge: {np.mean([fit['ridge'] for fit in fits]):.3g}"
    if "epochs" not in fits[0]:
        return [f"{ridge}."]
    epochs, residual = (max(fit[name] for fit in fits) for name in ("epochs", "residual"))
    advice = "Raise `epochs`" if keys.epochs else "Set `tolerance`"
    ending = "within the tolerance" if residual <= keys.tolerance else f"short of convergence. {advice} to go on"
    return [
        ridge + (", a tenth of the mean k(x, x)." if keys.ridge is None else "."),
        f"Training stopped after {epochs:,} epochs at a residual of {residual:.2g}, {ending}.",
    ]
