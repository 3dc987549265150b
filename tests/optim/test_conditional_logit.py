"""The conditional logit and the calibration built on it, against their definitions."""

import math

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from bigkpca.optim.calibration import Calibration
from bigkpca.optim.conditional_logit import ChoiceSets, fit_conditional_logit
from bigkpca.optim.mixture import Mixture


def choices(seed):
    """Make sets of up to five options, of which none, one or several are right."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 6, 40)
    features = random.normal(size=(sizes.sum(), 3))
    return features, sizes, features @ [2, -1, 0] + random.normal(size=sizes.sum()) > 1, random.uniform(0.5, 2, 40)


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_agrees_with_finite_differences(seed):
    features, sizes, _, counts = choices(seed)
    log_partition, weights = ChoiceSets(features, sizes, counts).log_partition, np.array([0.5, -1, 2])
    gradient = log_partition(weights)[1]
    assert gradient == pytest.approx(approx_fprime(weights, lambda w: log_partition(w)[0]), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_finds_the_most_probable_weights(seed):
    features, sizes, right, counts = choices(seed)
    prior, precision = np.array([-3.0, 4.0, 1.0]), np.array([0.5, 1, 2])

    def twin(weights):
        loss = precision @ (weights - prior) ** 2 / 2
        for options, count in zip(np.split(np.arange(sizes.sum()), np.cumsum(sizes)[:-1]), counts, strict=True):
            odds = {option: math.exp(features[option] @ weights) for option in options}
            if right[options].any():
                loss -= count * math.log(sum(odds[option] for option in options if right[option]) / sum(odds.values()))
        return loss

    found = fit_conditional_logit(features, sizes, right, prior, precision, counts)
    assert found == pytest.approx(minimize(twin, prior).x, abs=1e-3)


def test_without_a_right_option_the_prior_stands():
    features, sizes, right, _ = choices(0)
    assert fit_conditional_logit(features, sizes, np.zeros_like(right), np.ones(3), 1).tolist() == [1, 1, 1]


@pytest.mark.parametrize("temperature", [0.02, 0.3, 3])
def test_calibration_recovers_the_temperature_that_chose_the_answers(temperature):
    random = np.random.default_rng(0)
    scores = np.where(random.random((8000, 4)) < [0, 0, 0.3, 0.5], -np.inf, random.normal(size=(8000, 4)))
    right = np.eye(4, dtype=bool)[(scores / temperature + random.gumbel(size=scores.shape)).argmax(axis=1)]
    right[:800] = False
    calibration = Calibration.fit(scores, right)
    assert calibration.temperature == pytest.approx(temperature, rel=0.2)
    assert calibration.reach == pytest.approx(0.9, abs=0.001)


def test_a_faultless_sample_does_not_claim_certainty():
    scores = np.tile([1.0, 0.0], (24, 1))
    assert Calibration.fit(scores, scores > 0).probabilities(scores)[0, 1] == pytest.approx(0.5 / 25, abs=1e-3)


def test_misleading_scores_keep_a_positive_temperature():
    scores = np.tile([1.0, 0.0], (24, 1))
    assert 0.5 < Calibration.fit(scores, scores == 0).probabilities(scores)[0, 0] < 0.55


def test_a_mixture_takes_empty_shortlists():
    assert not len(Mixture((0.5, 0.5)).probabilities(np.zeros((0, 2)), np.zeros(0, int)))
