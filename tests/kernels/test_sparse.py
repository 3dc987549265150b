import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from kernels.laws import quick

from bigkpca.kernels.bags import Bags
from bigkpca.kernels.sparse import Sparse, stack
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import offsets_of


def sparse(matrix):
    rows, columns = np.nonzero(matrix)
    offsets = offsets_of(np.count_nonzero(matrix, axis=1))
    return Sparse(offsets, columns.astype(np.uint32), matrix[rows, columns], matrix.shape[1])


@quick
@given(st.integers(0, 9), st.integers(0, 20), st.integers(1, 40), st.integers(0, 99))
@example(9, 20, 32, 0)
@example(5, 7, 96, 1)
@example(0, 0, 32, 0)
def test_sparse_rows_act_as_their_dense_matrix(height, width, k, seed):
    rng = np.random.default_rng(seed)
    dense = rng.normal(size=(height, width)) * (rng.random((height, width)) < 0.6)
    matrix, right, left = sparse(dense), rng.normal(size=(width, k)), rng.normal(size=(height, k))
    np.testing.assert_allclose(matrix.times(right), dense @ right, atol=1e-12)
    np.testing.assert_allclose(matrix.transpose_times(left), dense.T @ left, atol=1e-12)
    np.testing.assert_allclose(matrix.transpose_times(left, right.copy()), right + dense.T @ left, atol=1e-12)
    np.testing.assert_allclose(matrix.squared_norms(), (dense**2).sum(axis=1))
    np.testing.assert_array_equal(matrix.transposed().dense(), dense.T)
    rows, half = rng.permutation(height)[:4], height // 2
    np.testing.assert_array_equal(matrix.take(rows).dense(), dense[rows])
    np.testing.assert_array_equal(stack([matrix.rows(0, half), matrix.rows(half, height)]).dense(), dense)


# These share their low bits, and so their first slot.
keys = st.sampled_from([0, 1, 2**32, 2**40, 2**63, 2**64 - 1])


@quick
@given(st.lists(st.lists(st.tuples(keys, st.integers(-3, 3)), max_size=6), max_size=4), st.sets(keys), st.booleans())
def test_rows_sum_repeated_keys_and_add_or_drop_unknown_ones(rows, known, add):
    entries = [entry for row in rows for entry in row]
    flat_keys, values = np.array([k for k, _ in entries], np.uint64), np.array([v for _, v in entries], float)
    vocabulary = Vocabulary(np.array(sorted(known), np.uint64))
    matrix = vocabulary.rows(Bags(flat_keys, values, offsets_of([len(row) for row in rows])), add)
    columns = list(dict.fromkeys(sorted(known) + (flat_keys.tolist() if add else [])))
    assert vocabulary.keys.tolist() == columns
    assert matrix.dense().tolist() == [[sum(v for k, v in row if k == key) for key in columns] for row in rows]


def test_a_vocabulary_keeps_its_numbers_as_it_grows():
    keys = np.random.default_rng(0).integers(0, 2**64, 10_001, np.uint64)
    vocabulary = Vocabulary()
    assert vocabulary.columns(keys[:-1], add=True).tolist() == list(range(10_000))
    assert vocabulary.columns(keys[::-1].copy()).tolist() == [-1, *range(9_999, -1, -1)]
