"""The conditional logit (McFadden 1974): a softmax over each choice set's options, which have a few dense features.

Options are listed set by set. `sizes` (n_sets,) says how many each set has, and none is empty.
"""

from dataclasses import dataclass

import numpy as np

_MAX_STEPS = 30
_MAX_HALVINGS = 12
_TOLERANCE = 1e-3  # The fit ends when no weight moves by more than this.


def maxima(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return each set's highest score: (n_options,) -> (n_sets,)."""
    return np.maximum.reduceat(scores, np.cumsum(sizes) - sizes)


def softmax(scores: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each option's probability within its set, (n_options,), and each set's log partition, (n_sets,)."""
    highest = maxima(scores, sizes)
    odds = np.exp(scores - np.repeat(highest, sizes))
    totals = np.add.reduceat(odds, np.cumsum(sizes) - sizes)
    return odds / np.repeat(totals, sizes), highest + np.log(totals)


@dataclass(frozen=True)
class ChoiceSets:
    """Sets of options with their `features` (n_options, n_features). Set i counts `counts[i]` times."""

    features: np.ndarray
    sizes: np.ndarray
    counts: np.ndarray

    def log_partition(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the sum of the sets' log partitions, with its gradient and its Hessian in the weights."""
        probabilities, log_partitions = softmax(self.features @ weights, self.sizes)
        weighted = self.features * probabilities[:, None]
        means = np.add.reduceat(weighted, np.cumsum(self.sizes) - self.sizes)
        weighted *= np.repeat(self.counts, self.sizes)[:, None]
        covariance = weighted.T @ self.features - (means.T * self.counts) @ means
        return self.counts @ log_partitions, self.counts @ means, covariance


def fit_conditional_logit(
    features: np.ndarray,
    sizes: np.ndarray,
    right: np.ndarray,
    prior: np.ndarray,
    precision: float | np.ndarray,
    counts: np.ndarray | None = None,
) -> np.ndarray:
    """Find the most probable weights by Newton's method, under a Gaussian prior with the mean `prior`.

    A set's likelihood is the total probability of its `right` (n_options,) options. Sets without one are ignored.
    The prior's `precision` is one positive number, or one for each weight. `counts` (n_sets,) weigh the sets.
    """
    sets = np.repeat(np.arange(len(sizes)), sizes)
    right_sizes = np.bincount(sets[right], minlength=len(sizes))
    kept = right_sizes > 0
    if not kept.any():
        return prior
    counts = np.ones(kept.sum()) if counts is None else counts[kept]
    all_options = ChoiceSets(np.asarray(features[kept[sets]], float), sizes[kept], counts)
    right_options = ChoiceSets(np.asarray(features[right], float), right_sizes[kept], counts)
    precisions = np.diag(np.broadcast_to(precision, len(prior)))

    def objective(weights: np.ndarray) -> list[np.ndarray]:
        """Return the negative log posterior, its gradient and its Hessian."""
        pull = precisions @ (weights - prior)
        penalty = pull @ (weights - prior) / 2, pull, precisions
        terms = zip(all_options.log_partition(weights), right_options.log_partition(weights), penalty, strict=True)
        return [of_all - of_right + of_prior for of_all, of_right, of_prior in terms]

    weights, (loss, gradient, hessian) = prior, objective(prior)
    for _ in range(_MAX_STEPS):
        # Several right options make the loss non-convex. With absolute curvatures the step still leads downhill.
        curvatures, axes = np.linalg.eigh(hessian)
        step = axes @ (gradient @ axes / np.maximum(np.abs(curvatures), np.min(precision)))
        for _ in range(_MAX_HALVINGS):
            if (trial := objective(weights - step))[0] <= loss:
                weights, (loss, gradient, hessian) = weights - step, trial
                break
            step /= 2
        if np.abs(step).max() < _TOLERANCE:
            break
    # The last digits depend on the order in which a machine's BLAS adds.
    return weights.round(4)
