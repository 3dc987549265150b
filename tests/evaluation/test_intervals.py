"""Simulations with a known truth. Each repeat is one key of a single table, which keeps them quick."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest, chi2

from bigkpca.evaluation.intervals import GROUP, differences, shares
from bigkpca.optim.intervals import bounded_mean_interval

REPEATS, EACH = 1000, pl.repeat(1.0, pl.len())
SIZES = {
    "single": np.ones(300, int),
    "pairs": np.full(150, 2),
    "equal": np.full(40, 10),
    "few, unequal": np.array([60, 40, 25, 15, 10, 8, 5, 4, 2, 1] * 2)[:12],
    "mostly single": np.array([30, 12, 6, 4, 3, 3] + [2] * 20 + [1] * 200),
}


def simulated(sizes, accuracy, agreement, seed=0):
    """Each group has its own accuracy, so that two of its answers correlate by `agreement`."""
    random, groups = np.random.default_rng(seed), np.repeat(np.arange(len(sizes) * REPEATS), np.tile(sizes, REPEATS))
    scale = 1 / max(agreement, 1e-6) - 1
    chances = random.beta(accuracy * scale, (1 - accuracy) * scale, groups[-1] + 1)[groups]
    return pl.DataFrame({"repeat": groups // len(sizes), GROUP: groups, "right": random.random(len(groups)) < chances})


def paired(sizes, accuracies, agreement):
    """Two models that agree on a third of the groups."""
    a, b = (simulated(sizes, accuracy, agreement, seed) for seed, accuracy in enumerate(accuracies))
    return a.with_columns(a="right", b=pl.when(pl.col(GROUP) % 3 == 0).then("right").otherwise(b["right"]))


def covered(found, truth):
    return ((found["low"] <= truth) & (truth <= found["high"])).mean()


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize(("accuracy", "agreement"), [(0.8, 0), (0.8, 0.5), (0.98, 0.5)])
def test_intervals_cover_the_truth(sizes, accuracy, agreement):
    coverage = covered(shares(simulated(SIZES[sizes], accuracy, agreement), ["repeat"], EACH), accuracy)
    # Where few groups err, an interval that allows for one more seldom misses.
    assert coverage >= 0.93
    assert coverage <= 0.975 or sizes == "few, unequal" or accuracy > 0.9


@pytest.mark.parametrize("sizes", ["single", "equal"])
def test_intervals_by_token_cover_the_truth(sizes):
    answers = simulated(SIZES[sizes], 0.8, 0.5)
    answers = answers.with_columns(tokens=np.random.default_rng(1).lognormal(0, 1.5, len(answers)))
    assert 0.93 <= covered(shares(answers, ["repeat"], pl.col("tokens")), 0.8) <= 0.99


@pytest.mark.parametrize("sizes", SIZES)
def test_equal_models_are_told_apart_one_time_in_twenty(sizes):
    rejected = (differences(paired(SIZES[sizes], (0.8, 0.8), 0.5), ["repeat"], EACH)["p"] < 0.05).mean()
    assert 0.03 <= rejected <= 0.07


def test_few_groups_get_the_exact_p():
    rows = pl.DataFrame({GROUP: np.repeat(range(6), [50, 1, 2, 3, 1, 1])}).with_columns(key=0, a=False, b=True)
    # Two of the 64 ways to give them signs are as extreme, and a tie counts half.
    assert differences(rows, ["key"], EACH)["p"].item() == pytest.approx(1 / 64)


def test_many_groups_get_obuchowskis_p_and_not_durkalskis():
    # Pairs of rows speak for B, and fewer but larger groups for A. Durkalski's test would weigh all groups alike.
    gains = np.array([2] * 700 + [-1] * 100 + [-6] * 200)
    rows = groups_that_gain(gains)
    obuchowski = (len(gains) - 1) / len(gains) * gains.sum() ** 2 / (gains**2).sum()
    assert differences(rows, ["key"], EACH)["p"].item() == pytest.approx(chi2.sf(obuchowski, 1), rel=0.005)


def test_eight_groups_get_the_exact_mid_p():
    gains = np.array([5, 3, -2, 2, 1, 1, -1, 1])
    sums = abs(np.array(list(product((-1, 1), repeat=8))) @ gains)
    mid_p = np.mean(sums > gains.sum()) + np.mean(sums == gains.sum()) / 2
    assert differences(groups_that_gain(gains), ["key"], EACH)["p"].item() == pytest.approx(mid_p)


def groups_that_gain(gains):
    groups = np.repeat(range(len(gains)), abs(gains))
    return pl.DataFrame({GROUP: groups, "a": gains[groups] < 0, "b": gains[groups] > 0}).with_columns(key=0)


@pytest.mark.parametrize("size", [5, 30, 1500])
@pytest.mark.parametrize("rare", [0.002, 0.03, 0.3])
def test_a_mean_with_rare_large_values_is_covered(size, rare):
    random = np.random.default_rng(0)
    values = np.where(random.random((REPEATS, size)) < rare, 10, random.uniform(0, 0.2, (REPEATS, size)))
    low, high = bounded_mean_interval(values.mean(axis=1), (values**2).mean(axis=1), size, 10)
    assert covered({"low": low, "high": high}, 10 * rare + 0.1 * (1 - rare)) >= 0.93
    assert size < 1500 or np.mean(high - low) < 1.4 * 2 * 1.96 * values.std() / np.sqrt(size)


@pytest.mark.parametrize("sizes", SIZES)
def test_a_difference_is_covered_and_agrees_with_its_p(sizes):
    found = differences(paired(SIZES[sizes], (0.75, 0.9), 0.5), ["repeat"], EACH)
    assert 0.93 <= covered(found, 0.1) <= 0.975
    assert ((found["low"] > 0) | (found["high"] < 0)).equals(found["p"] < 0.05)


def test_single_answers_get_wilsons_interval_and_a_p_near_the_exact_mid_p():
    answers = pl.DataFrame({GROUP: range(100)}).with_columns(key=0, right=pl.col(GROUP) < 81)
    assert shares(answers, ["key"], EACH).row(0) == pytest.approx(
        (0.81, *binomtest(81, 100).proportion_ci(0.95, "wilson"))
    )
    pairs = answers.with_columns(a=pl.col(GROUP).is_between(20, 84), b="right")
    # For 20 gains and 4 losses, p is 0.00109 by chi-square, and the exact mid-p is 0.00091.
    assert 0.00091 < differences(pairs, ["key"], EACH)["p"].item() < 0.00109


def test_models_that_never_differ_may_still_differ_a_little():
    answers = pl.DataFrame({GROUP: range(100)}).with_columns(key=0, a=True, b=True)
    assert differences(answers, ["key"], EACH).row(0) == pytest.approx((0, -0.037, 0.037, 1), abs=1e-3)
