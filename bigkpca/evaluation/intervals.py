"""Shares of right answers, with their uncertainty."""

import math

import numpy as np

_Z = 1.959964


def accuracy(right: np.ndarray, tokens: np.ndarray | None = None) -> dict[str, float]:
    """`accuracy` with its 95% Wilson interval `low` to `high`. With `tokens`, the same by token, as `token_...`."""
    scores = {"words": len(right), **_share(right, np.ones(len(right)))}
    if tokens is not None:
        scores |= {f"token_{name}": value for name, value in _share(right, tokens).items()}
    return scores


def _share(right: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    if not weights.any():
        return {"accuracy": 0.0, "low": 0.0, "high": 1.0}
    # Tokens of one word stand or fall together, so the interval uses Kish's effective sample size.
    share, size = float(weights @ right / weights.sum()), float(weights.sum() ** 2 / (weights @ weights))
    centre = (size * share + _Z**2 / 2) / (size + _Z**2)
    margin = _Z * math.sqrt(max(size * share * (1 - share), 0) + _Z**2 / 4) / (size + _Z**2)
    return {"accuracy": share, "low": max(0.0, centre - margin), "high": min(1.0, centre + margin)}


def with_interval(scores: dict[str, float], prefix: str = "") -> str:
    return f"{scores[prefix + 'accuracy']:.2%} ({scores[prefix + 'low']:.2%} to {scores[prefix + 'high']:.2%})"
