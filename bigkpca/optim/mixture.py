"""Probabilities for a shortlist of answers from the opinions of several models."""

from dataclasses import dataclass

import numpy as np

MIN_REST = 1e-4
"""The answers that are not listed always keep this much."""
_STEPS = 12
_USUAL_REACH = (3.5, 1.0, 1.0)
_REACH_FIRMNESS = (0.3, 2.0, 1.0)


@dataclass(frozen=True)
class Mixture:
    """A softmax over the opinions times `weights`, times the chance that the right answer is listed at all.

    That chance is logistic in `reach` times 1, the list's log partition and its best answer's log share.
    """

    weights: tuple[float, ...]
    reach: tuple[float, ...] = _USUAL_REACH

    def fitted(self, opinions: np.ndarray, rows: np.ndarray, right: np.ndarray, firmness: float) -> "Mixture":
        """To held-out answers, with this mixture as the prior. See `probabilities`. `right` is (n_answers,)."""
        if not len(rows):
            return self
        owners = np.unique(rows, return_inverse=True)[1]
        reached = np.bincount(owners, right) > 0
        kept = reached[owners]
        firm = np.full(len(self.weights), firmness)
        weights = _logit(opinions[kept], owners[kept], right[kept], np.array(self.weights), firm)
        # Words that are set aside whole can be unlike those to come, so no model is ever silenced.
        weights = np.maximum(weights, np.array(self.weights) / 2)
        signs = _signs(opinions @ weights, owners)
        either = np.stack([signs, np.zeros_like(signs)], axis=1).reshape(-1, signs.shape[1])
        outcomes, pairs = np.column_stack([reached, ~reached]).ravel(), np.arange(len(either)) // 2
        reach = _logit(either, pairs, outcomes, np.array(self.reach), np.array(_REACH_FIRMNESS))
        return Mixture(tuple(weights.tolist()), tuple(reach.tolist()))

    def probabilities(self, opinions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`opinions` is (n_answers, n_models), and `rows` ascend and say whose each answer is. -> (n_answers,)."""
        owners, scores = np.unique(rows, return_inverse=True)[1], (opinions * self.weights).sum(axis=1)
        reach = np.exp(-np.logaddexp(0, -(_signs(scores, owners) * self.reach).sum(axis=1)))
        return np.exp(scores - _partitions(scores, owners)[owners]) * np.clip(reach, 1e-9, 1 - MIN_REST)[owners]


def _maxima(scores: np.ndarray, owners: np.ndarray) -> np.ndarray:
    most = np.full(owners.max(initial=-1) + 1, -np.inf)
    np.maximum.at(most, owners, scores)
    return most


def _partitions(scores: np.ndarray, owners: np.ndarray) -> np.ndarray:
    most = _maxima(scores, owners)
    return most + np.log(np.bincount(owners, np.exp(scores - most[owners]), len(most)) + 1e-300)


def _signs(scores: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Of whether each list has the right answer, (n_lists, 3)."""
    partitions = _partitions(scores, owners)
    # A first doubt says more than a further one.
    return np.column_stack(
        [np.ones(len(partitions)), -np.log(0.02 + np.abs(partitions)) - 2, _maxima(scores, owners) - partitions]
    )


def _logit(
    features: np.ndarray, owners: np.ndarray, right: np.ndarray, prior: np.ndarray, firmness: np.ndarray
) -> np.ndarray:
    """The weights of a conditional logit under a Gaussian prior, by Newton's method. One row of each owner is right."""

    def loss(weights: np.ndarray) -> float:
        scores = features @ weights
        return (_partitions(scores, owners)[owners] - scores)[right].sum() + firmness @ (weights - prior) ** 2 / 2

    weights = prior
    for _ in range(_STEPS if len(owners) else 0):
        scores = features @ weights
        probabilities = np.exp(scores - _partitions(scores, owners)[owners])
        means = np.column_stack([np.bincount(owners, probabilities * column) for column in features.T])
        spread = features - means[owners]
        slope = (probabilities - right) @ features + firmness * (weights - prior)
        step = np.linalg.solve((spread.T * probabilities) @ spread + np.diag(firmness), slope)
        weights = min((weights - share * step for share in (0, 1, 0.3, 0.05)), key=loss)
        if np.abs(step).max() < 1e-3:
            break
    # The last digits depend on how a machine's BLAS adds.
    return weights.round(4)
