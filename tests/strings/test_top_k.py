import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bigkpca.jit import compiled
from bigkpca.strings.top_k import insert_top_k, top_k, top_k_by_row

tied_scores = st.lists(st.sampled_from([-np.inf, -1.0, 0.0, 0.5, 2.0, np.inf]), max_size=30)


def top_k_twin(values, k):
    return sorted(range(len(values)), key=lambda index: -values[index])[:k]


@compiled
def insert_all(values, scores, items):
    count = 0
    for index in range(len(values)):
        count = insert_top_k(scores, items, count, values[index], index)
    return count


@given(tied_scores, st.integers(0, 8))
def test_the_largest_values_come_first_and_ties_go_to_the_earlier(values, k):
    assert top_k(np.array(values), k).tolist() == top_k_twin(values, k)


def test_missing_values_come_last():
    values = np.array([np.nan, 1, np.nan, 2])
    assert top_k(values, 1).tolist() == [3]
    assert top_k(values, 3).tolist() == [3, 1, 0]


@given(tied_scores, st.integers(0, 8))
def test_inserting_one_at_a_time_agrees_with_sorting(values, k):
    scores, items = np.zeros(k), np.zeros(k, np.int64)
    count = insert_all(np.array(values), scores, items)
    assert items[:count].tolist() == top_k_twin(values, k)


@given(st.integers(1, 12))
def test_each_row_gets_its_own_largest_values(k):
    values = np.random.default_rng(0).normal(size=(5, 9))
    assert top_k_by_row(values, k).tolist() == [top_k_twin(row, k) for row in values]
