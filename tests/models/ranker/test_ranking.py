"""The margin learner, against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from bigkpca.engine.stages.stage import on_request_part
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import Memory
from bigkpca.kernels.sparse import Sparse
from bigkpca.lexicon.words import offsets_of
from bigkpca.models.ranker import ranking
from bigkpca.models.ranker.ranking import MAX_SUPPORTS, Ranker, RankingProblem
from bigkpca.models.ranker.weight_table import WeightTable


def sparse(matrix, dtype):
    rows, columns = np.nonzero(matrix)
    offsets = offsets_of(np.count_nonzero(matrix, axis=1))
    return Sparse(offsets, columns.astype(np.uint32), matrix[rows, columns].astype(dtype), matrix.shape[1])


def problem(seed, width, count=6):
    """Features, candidates, each row's right one, costs, and a ranker in which all candidates are negatives."""
    generator = np.random.default_rng(seed)
    features = generator.random((12, 9)) * (generator.random((12, 9)) < 0.4)
    candidates = generator.integers(-1, 2, (count, width)) * (generator.random((count, width)) < 4 / width)
    right, costs = generator.integers(count, size=12).astype(np.int32), generator.uniform(0.2, 1, 12)
    ranking_problem = RankingProblem(
        sparse(candidates, np.int8), right, np.tile([0, count], (12, 1)), np.arange(count, dtype=np.int32)
    )
    return features, candidates, right, costs, Ranker(sparse(features, np.float32), ranking_problem, costs)


def trained(ranker, epochs):
    for epoch in range(epochs):
        part, rows = on_request_part(Store(Memory())), np.random.default_rng(epoch).permutation(12)
        ranker.descend(part, rows, epoch, damping=4 if epoch % 4 == 3 else 1)
    return ranker


@given(st.integers(0, 1000), st.sampled_from([2, 20, 300]), st.sampled_from([2, 6, 3 * MAX_SUPPORTS]))
def test_weights_are_the_sum_that_the_dual_variables_define(seed, width, count):
    features, candidates, right, _, ranker = problem(seed, width, count)
    weights = np.zeros((9, width))
    for row, negative, value in zip(*trained(ranker, 4).supports(), strict=True):
        assert value > 0
        weights += value * np.outer(features[row], candidates[right[row]] - candidates[negative])
    assert ranker.table.sparse().dense() == pytest.approx(weights, abs=1e-4)
    assert ranker.output_scores(np.arange(12)) == pytest.approx(features @ weights, abs=1e-4)


@given(st.integers(0, 1000))
def test_many_epochs_reach_the_least_squared_hinge_loss(seed):
    features, candidates, right, costs, ranker = problem(seed, 5)

    def objective(weights):
        scores = features @ weights.reshape(9, 5) @ candidates.T
        shortfalls = np.maximum(1 - scores[np.arange(12), right, None] + scores, 0) * (np.arange(6) != right[:, None])
        return (weights**2).sum() / 2 + costs @ (shortfalls**2).sum(axis=1)

    found = objective(trained(ranker, 100).table.sparse().dense().ravel().astype(float))
    assert found == pytest.approx(minimize(objective, np.zeros(45)).fun, rel=2e-3)


def test_skipping_settled_rows_of_a_wide_problem_changes_the_scores_little(monkeypatch):
    def scheduled():
        ranker = problem(3, 300)[-1]
        for epoch in range(len(ranking.SCHEDULE.shares)):
            ranker.run_epoch(on_request_part(Store(Memory())), np.random.default_rng(epoch).permutation(12), epoch)
        return ranker.output_scores(np.arange(12))

    expected = scheduled()
    monkeypatch.setattr(ranking, "_MIN_ENTRIES_TIMES_OUTPUTS", 0)
    assert 0 < np.linalg.norm(scheduled() - expected) < 0.15 * np.linalg.norm(expected)


def test_a_table_that_runs_out_of_capacity_grows_and_loses_nothing():
    roomy, cramped = problem(1, 300)[-1], problem(1, 300)[-1]
    cramped.table = WeightTable.of(cramped.table.heads, cramped.table.arena, 300, capacity=8)
    expected = trained(roomy, 3).table.sparse().dense()
    assert expected.any()
    assert np.array_equal(trained(cramped, 3).table.sparse().dense(), expected)
