"""The conditional logit (McFadden 1974): a softmax over each choice set's options, which have a few dense features.

Options are listed set by set. `sizes` (n_sets,) says how many each set has, and none is empty.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_MAX_STEPS, _MAX_HALVINGS = 60, 20
_TOLERANCE = 1e-8  # The fit ends when a step lowers the loss by less than this share of it.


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

    def log_partition(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the sum of the sets' log partitions, and its gradient in the weights."""
        probabilities, log_partitions = softmax(self.features @ weights, self.sizes)
        return self.counts @ log_partitions, (probabilities * np.repeat(self.counts, self.sizes)) @ self.features


def fit_conditional_logit(
    features: np.ndarray,
    sizes: np.ndarray,
    right: np.ndarray,
    prior: np.ndarray,
    precision: float | np.ndarray,
    counts: np.ndarray | None = None,
) -> np.ndarray:
    """Find the most probable weights under a Gaussian prior with the mean `prior`.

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

    def negative_log_posterior(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, total_gradient = all_options.log_partition(weights)
        good, good_gradient = right_options.log_partition(weights)
        pull = precision * (weights - prior)
        return total - good + pull @ (weights - prior) / 2, total_gradient - good_gradient + pull

    # The last digits depend on the order in which a machine's BLAS adds.
    return _minimise(negative_log_posterior, prior).round(4)


def _minimise(objective: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray) -> np.ndarray:
    """Minimise a function that returns its value and gradient, by BFGS with a backtracking line search.

    Importing SciPy's optimisers would take longer than most of these fits.
    """
    (loss, gradient), identity = objective(point), np.eye(len(point))
    inverse_hessian = identity / np.sqrt(np.linalg.norm(gradient) + 1e-12)
    for _ in range(_MAX_STEPS):
        step = -inverse_hessian @ gradient
        for _ in range(_MAX_HALVINGS):
            new_loss, new_gradient = objective(point + step)
            if new_loss <= loss + 1e-4 * gradient @ step:
                break
            step /= 2
        if not loss - new_loss > _TOLERANCE * loss:
            break
        change = new_gradient - gradient
        # Where the loss curves downwards, the update would turn the next step uphill.
        if (curvature := step @ change) > 0:
            shear = identity - np.outer(step, change) / curvature
            inverse_hessian = shear @ inverse_hessian @ shear.T + np.outer(step, step) / curvature
        point, loss, gradient = point + step, new_loss, new_gradient
    return point
