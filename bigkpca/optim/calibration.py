"""From scores to probabilities."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Calibration:
    """A softmax at a `temperature`, times `reach`: the share of words whose answer is among the candidates at all."""

    temperature: float = 1.0
    reach: float = 1.0

    @classmethod
    def fit(cls, scores: np.ndarray, right: np.ndarray) -> "Calibration":
        """Maximise the likelihood of held-out answers. Both are (n_items, n_candidates), with −inf for no candidate."""
        reached = (right & np.isfinite(scores)).any(axis=1)
        reach = (reached.sum() + 1) / (len(scores) + 1)
        scores, right = scores[reached], right[reached]
        present = np.isfinite(scores)
        gaps = scores.max(axis=1, initial=-np.inf, keepdims=True) - scores
        if not (gaps[present] > 0).any():
            return cls(1.0, float(reach))
        # Half an error spread over all items keeps a small, faultless sample from claiming certainty.
        doubt = 0.5 / (len(scores) + 1)
        runner_up = np.where(right | ~present, np.inf, gaps).argmin(axis=1)

        def loss(temperature: float) -> float:
            probabilities = cls(temperature).probabilities(scores) + 1e-300
            rivals = np.log(probabilities[np.arange(len(scores)), runner_up])
            return -float(((1 - doubt) * np.log((probabilities * right).sum(axis=1)) + doubt * rivals).sum())

        coarse = min(np.median(gaps[present & (gaps > 0)]) * 2.0 ** np.arange(-9, 4), key=loss)
        return cls(float(min(coarse * 2.0 ** np.linspace(-0.8, 0.8, 13), key=loss)), float(reach))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """(n_items, n_candidates) -> the same. An item with no candidate gets zeros."""
        best = scores.max(axis=1, initial=-np.inf, keepdims=True)
        odds = np.exp((scores - np.where(np.isfinite(best), best, 0)) / self.temperature)
        return self.reach * odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
