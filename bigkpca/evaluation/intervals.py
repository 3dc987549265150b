"""Shares of right answers and their differences, with 95% intervals.

The answers in one `GROUP` may stand or fall together, so it is the groups that count as independent.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from bigkpca.optim.intervals import Z_95, wilson_interval

GROUP = "#group"
_PRIOR_GROUPS = 0.15
"""The weight, in groups, of the prior that a group's answers all agree. It matters only while few groups err."""
_N_EXACT = 8
"""The number of groups, with the largest differences, for which every combination of signs is tried."""
_ANSWERS_AT_ONCE = 500_000
_W, _V = pl.col("#w"), pl.col("#v")
"""A group's weight, and its weighted sum of values."""


def shares(answers: pl.DataFrame, keys: Sequence[str], weight: pl.Expr) -> pl.DataFrame:
    """Give the share of `right` as `accuracy`, `low` and `high`, for each combination of `keys` as they appear.

    The interval is Wilson's at the effective sample size: the number of independent answers that would vary as much as
    the groups do.
    """
    from scipy.special import stdtrit

    # Sums over groups add up, so the groups of many answers are summed a share at a time.
    count = math.ceil(len(answers) / _ANSWERS_AT_ONCE)
    pieces = (answers.filter(pl.col(GROUP) % count == at) for at in range(count)) if count > 1 else [answers]
    groups_by_piece = (_groups(piece, keys, pl.col("right"), weight) for piece in pieces)
    sums = _sums(groups_by_piece, answers.select(keys).unique(maintain_order=True))
    total, alone, together = (sums[name] for name in ("total", "alone", "together"))
    with np.errstate(divide="ignore", invalid="ignore"):
        share, groups = np.nan_to_num(sums["sum"] / total).clip(0, 1), total**2 / together
        variance, prior = share * (1 - share), _PRIOR_GROUPS / groups
        effective = (sums["scatter"] * groups / np.maximum(groups - 1, 1e-9) + prior * together) / (variance + prior)
        size = total**2 / np.clip(effective, alone, np.maximum(together, sums["scatter"] / (variance + prior)))
        # The variance that grouping adds is itself estimated, so z moves that far towards Student's t.
        excess = 1 - size * alone / total**2
        z = Z_95 + excess * (stdtrit(np.maximum(groups - 1, 1), 0.975) - Z_95)
        low, high = wilson_interval(share, size, z)
    return pl.DataFrame({"accuracy": share, "low": np.nan_to_num(low, nan=0), "high": np.nan_to_num(high, nan=1)})


def differences(answers: pl.DataFrame, keys: Sequence[str], weight: pl.Expr) -> pl.DataFrame:
    """The share of `b` less that of `a` as `difference`, `low`, `high` and `p`, with rows as for `shares`.

    This is Obuchowski's (1998) test for clustered pairs, with a mid-p. It sets the sum of the groups' differences
    against the sum of their squares. A few large differences are far from normal, so the largest are given every
    combination of signs, and a tie counts half. The sum of squares is the exact variance under random signs, so
    Obuchowski's factor (K - 1) / K for K groups is left out. The interval holds what the test does not reject.
    """
    from scipy.special import ndtr

    groups = _groups(answers, keys, pl.col("b").cast(pl.Int8) - pl.col("a").cast(pl.Int8), weight)
    sums, (values, weights) = _sums([groups], groups.select(keys).unique(maintain_order=True)), _largest(groups, keys)
    total, found = sums["total"], np.divide(sums["sum"], sums["total"], where=sums["total"] > 0, out=0 * sums["sum"])
    signs = np.array(list(product((-1, 1), repeat=_N_EXACT)))

    def p(truth: np.ndarray) -> np.ndarray:
        scatter = sums["squares"] - 2 * truth * sums["products"] + truth**2 * sums["together"]
        # A true difference implies this much variance, even if no pair of answers was seen to differ.
        least = (abs(truth) - truth**2) * sums["alone"]
        large = values - truth * weights
        # A trace of noise makes a tie count half, however it was rounded.
        rest = np.sqrt(np.maximum(scatter - (large**2).sum(axis=0), least + 1e-12 * scatter).clip(1e-300))
        return 2 * ndtr((signs @ large - abs(found - truth) * total) / rest).mean(axis=0)

    def bound(limit: float) -> np.ndarray:
        inside, outside = found, np.full(len(found), limit)
        for _ in range(30):
            middle = (inside + outside) / 2
            kept = p(middle) >= 0.05
            inside, outside = np.where(kept, middle, inside), np.where(kept, outside, middle)
        return outside

    return pl.DataFrame({"difference": found, "low": bound(-1.0), "high": bound(1.0), "p": p(0 * found).clip(0, 1)})


def _groups(answers: pl.DataFrame, keys: Sequence[str], value: pl.Expr, weight: pl.Expr) -> pl.DataFrame:
    """Sum each group's weights, its weighted values and its squared weights."""
    rows = answers.select(*keys, GROUP, weight.cast(pl.Float64).alias("#w"), (weight * value).cast(float).alias("#v"))
    return rows.group_by(*keys, GROUP, maintain_order=True).agg(_W.sum(), _V.sum(), (_W**2).sum().alias("#alone"))


def _largest(groups: pl.DataFrame, keys: Sequence[str]) -> list[np.ndarray]:
    """Return the values and weights of the groups with the largest values, each (_N_EXACT, n_combinations)."""
    ordered = (column.sort_by(_V.abs(), _W, _V, descending=True) for column in (_V, _W))
    lists = groups.group_by(keys, maintain_order=True).agg(
        c.extend_constant(0, _N_EXACT).head(_N_EXACT) for c in ordered
    )
    return [lists[name].list.to_array(_N_EXACT).to_numpy().T for name in ("#v", "#w")]


def _sums(pieces: Iterable[pl.DataFrame], combinations: pl.DataFrame) -> dict[str, np.ndarray]:
    """Sum over the groups in all `pieces`, for each of the `combinations` of keys. Each result is (n_combinations,).

    For a group's weight w and weighted value v, `total` sums w, `sum` v, `together` w², `squares` v² and `products` vw.
    `alone` sums the squared weights of single answers, and `scatter` the squared residuals of v about the mean.
    """
    w, v = _W, _V
    terms = {"total": w, "sum": v, "alone": pl.col("#alone"), "together": w**2, "squares": v**2, "products": v * w}
    keys, totals = combinations.columns, [term.sum().alias(f"#{name}") for name, term in terms.items()]
    tables = [combinations, *(groups.group_by(keys, maintain_order=True).agg(totals) for groups in pieces)]
    summed = pl.concat(tables, how="diagonal").group_by(keys, maintain_order=True).sum()
    sums = {name: summed[f"#{name}"].to_numpy() for name in terms}
    mean = sums["sum"] / sums["total"].clip(1e-300)
    return sums | {"scatter": (sums["squares"] - 2 * mean * sums["products"] + mean**2 * sums["together"]).clip(0)}


def with_interval(scores: Mapping[str, Any], prefix: str = "") -> str:
    """Format an accuracy with its interval, as percentages."""
    return f"{scores[prefix + 'accuracy']:.2%} ({scores[prefix + 'low']:.2%} to {scores[prefix + 'high']:.2%})"
