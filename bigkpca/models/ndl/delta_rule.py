"""The delta rule of Rescorla and Wagner (1972) and of Widrow and Hoff (1960): least squares, one event at a time."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating
from bigkpca.kernels.sparse import Sparse, add_rows


class DeltaRule(NamedTuple):
    """An outcome that is `present` or `absent` is learnt at that rate. `maximum` is λ, a present one's target."""

    present: float
    absent: float
    maximum: float = 1.0


class EventBatch(NamedTuple):
    """Event i is the row `order[i]` of `cues` (n_rows, n_cues) and of `outcomes` (n_rows, n_outcomes)."""

    cues: Sparse
    outcomes: Sparse
    order: np.ndarray


def learn(weights: np.ndarray, first: int, batch: EventBatch, rule: DeltaRule) -> None:
    """Update `weights` (n_cues, k) in place, for the k outcomes from number `first` on."""
    _learn(weights, first, *batch, rule, not weights.any())


@allocating
def _learn(
    weights: np.ndarray, first: int, cues: Sparse, outcomes: Sparse, order: np.ndarray, rule: DeltaRule, all_zero: bool
) -> None:
    width = weights.shape[1]
    activations, changes = np.empty(width), np.empty(width)
    for row in order:
        start, stop = cues.offsets[row], cues.offsets[row + 1]
        activations[:] = 0
        if not all_zero:
            add_rows(weights, cues.columns, cues.values, start, stop, activations)
        for j in range(width):
            changes[j] = -rule.absent * activations[j]
        for entry in range(outcomes.offsets[row], outcomes.offsets[row + 1]):
            own = np.int64(outcomes.columns[entry]) - first
            if 0 <= own < width:
                changes[own] = rule.present * (rule.maximum * outcomes.values[entry] - activations[own])
                all_zero = False
        # Weights of zero stay zero until one of their outcomes occurs.
        if not all_zero:
            for entry in range(start, stop):
                cue, value = cues.columns[entry], cues.values[entry]
                for j in range(width):
                    weights[cue, j] += value * changes[j]
