"""Turning one model's scores into probabilities by temperature scaling (Guo et al. 2017)."""

from dataclasses import dataclass

import numpy as np

from bigkpca.optim.conditional_logit import fit_conditional_logit

# These bound the inverse temperature, for scores whose median gap to the best is 1.
_MIN_SHARPNESS, _MAX_SHARPNESS = 1 / 16, 1024
_FLAT_PRIOR = 1e-6


@dataclass(frozen=True)
class Calibration:
    """A softmax at a `temperature`, times `reach`: the share of words whose answer is among the candidates at all."""

    temperature: float = 1.0
    reach: float = 1.0

    @classmethod
    def fit(cls, scores: np.ndarray, right: np.ndarray) -> "Calibration":
        """Maximise the likelihood of held-out answers. Both are (n_items, n_candidates), with −inf for no candidate."""
        reached = (right & np.isfinite(scores)).any(axis=1)
        reach = float((reached.sum() + 1) / (len(scores) + 1))
        scores, right = scores[reached], right[reached]
        present = np.isfinite(scores)
        gaps = scores.max(axis=1, initial=-np.inf, keepdims=True) - scores
        if not (gaps[present] > 0).any():
            return cls(1.0, reach)
        # Label smoothing keeps a small, faultless sample from claiming certainty. Each item is listed a second time,
        # with its best wrong candidate as the right one, and these copies together count as half an item.
        runner_up = np.arange(scores.shape[1]) == np.where(right, np.inf, gaps).argmin(axis=1, keepdims=True)
        smoothing, unit = 0.5 / (len(scores) + 1), np.median(gaps[present & (gaps > 0)])
        (sharpness,) = fit_conditional_logit(
            np.tile(-gaps[present] / unit, 2)[:, None],
            np.tile(present.sum(axis=1), 2),
            np.concatenate([right[present], runner_up[present]]),
            prior=np.array([4.0]),
            precision=_FLAT_PRIOR,
            counts=np.repeat([1 - smoothing, smoothing], len(scores)),
        )
        return cls(float(unit / np.clip(sharpness, _MIN_SHARPNESS, _MAX_SHARPNESS)), reach)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Map scores (n_items, n_candidates) to probabilities. An item with no candidate gets zeros."""
        best = scores.max(axis=1, initial=-np.inf, keepdims=True)
        odds = np.exp((scores - np.where(np.isfinite(best), best, 0)) / self.temperature)
        return self.reach * odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
