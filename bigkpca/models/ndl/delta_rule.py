"""Least squares one event at a time: the rules of Rescorla and Wagner (1972) and of Widrow and Hoff (1960)."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating
from bigkpca.kernels.sparse import Sparse, add_rows


class Rule(NamedTuple):
    """The rates for outcomes that are `present` and `absent`, and what a present one's value is multiplied by."""

    present: float
    absent: float
    maximum: float = 1.0


class EventBatch(NamedTuple):
    """Events: the rows `order` (n_events,) of `cues` (n_rows, n_cues) and `outcomes` (n_rows, n_outcomes)."""

    cues: Sparse
    outcomes: Sparse
    order: np.ndarray


def learn(weights: np.ndarray, first: int, lesson: EventBatch, rule: Rule) -> None:
    """Update `weights` (n_cues, k), which are those of the outcomes from `first` on."""
    _learn(weights, first, *lesson, rule, not weights.any())


@allocating
def _learn(
    weights: np.ndarray, first: int, cues: Sparse, outcomes: Sparse, order: np.ndarray, rule: Rule, blank: bool
) -> None:
    width = weights.shape[1]
    activations, changes = np.empty(width), np.empty(width)
    for row in order:
        start, stop = cues.offsets[row], cues.offsets[row + 1]
        activations[:] = 0
        if not blank:
            add_rows(weights, cues.columns, cues.values, start, stop, activations)
        for j in range(width):
            changes[j] = -rule.absent * activations[j]
        for entry in range(outcomes.offsets[row], outcomes.offsets[row + 1]):
            own = np.int64(outcomes.columns[entry]) - first
            if 0 <= own < width:
                changes[own] = rule.present * (rule.maximum * outcomes.values[entry] - activations[own])
                blank = False
        # Weights of zero stay zero until one of their outcomes occurs.
        if not blank:
            for entry in range(start, stop):
                cue, value = cues.columns[entry], cues.values[entry]
                for j in range(width):
                    weights[cue, j] += value * changes[j]
