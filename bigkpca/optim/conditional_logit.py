"""A softmax over each question's options, with a few dense features."""

import numpy as np


def fit_choices(
    features: np.ndarray, sizes: np.ndarray, right: np.ndarray, usual: np.ndarray, pull: float
) -> np.ndarray:
    """The weights that give the `right` options most probability, drawn towards the `usual` ones.

    `features` (n_options, n_features) lists the options question by question, `sizes[i]` of them for question i.
    A question without a right option says nothing.
    """
    from scipy.optimize import minimize

    questions = np.repeat(np.arange(len(sizes)), sizes)
    useful = np.bincount(questions, right, len(sizes)) > 0
    if not useful.any():
        return usual
    features, right, sizes = features[useful[questions]].astype(float), right[useful[questions]], sizes[useful]
    starts = np.cumsum(sizes) - sizes

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = features @ weights
        odds = np.exp(np.maximum(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes), -600))
        total, good = np.add.reduceat(odds, starts), np.add.reduceat(odds * right, starts)
        slopes = odds * (np.repeat(1 / total, sizes) - right * np.repeat(1 / good, sizes))
        away = weights - usual
        return np.log(total / good).sum() + pull / 2 * away @ away, slopes @ features + pull * away

    return minimize(loss, usual, jac=True, method="L-BFGS-B", options={"maxiter": 40}).x
