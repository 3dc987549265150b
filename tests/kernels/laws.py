"""What every kernel must satisfy."""

from collections import defaultdict

import numpy as np
import polars as pl
from hypothesis import settings
from hypothesis import strategies as st

from bigkpca.kernels.derived import Normalized
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items
from bigkpca.kernels.metric import Metric, SoftVocabulary
from bigkpca.lexicon.symbols import Spelling

quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)
thorough = settings(quick, max_examples=100)

words = st.text("abpä#語", max_size=5)
lexicons = st.lists(words, min_size=1, max_size=4)


def table(**columns):
    return Items(pl.DataFrame(columns), next(iter(columns)), Spelling())


def assert_kernel(kernel, twin, a, b, rows_a, rows_b):
    """`twin` compares the rows that the items `a` and `b` stand for."""
    expected = np.array([[twin(x, y) for y in rows_b] for x in rows_a], float)
    diagonal_a, diagonal_b = (np.array([twin(x, x) for x in rows], float) for rows in (rows_a, rows_b))
    scale = max(diagonal_a.max(), diagonal_b.max())
    assert not list(kernel.problems(a))
    assert kernel.pair_seconds(a) > 0
    assert parse_kernel(str(kernel), kernel.functions) == kernel
    assert kernel.with_functions({}) == kernel
    assert kernel.gram(a.take(slice(0)), b).shape == kernel.gram(b, a.take(slice(0))).T.shape == (0, len(b))

    left, right = kernel.encode(a), kernel.encode(b)
    np.testing.assert_allclose(kernel.diagonal(left), diagonal_a, rtol=1e-10, atol=1e-12)
    for dtype, tolerance in ((np.float64, 1e-12), (np.float32, 2e-6)):
        for tile in (kernel.tile(left, right, dtype), kernel.tile(right, left, dtype).T):
            assert tile.dtype == dtype
            np.testing.assert_allclose(tile, expected, rtol=0, atol=tolerance * max(scale, 1e-3))
    for dtype in (np.uint8, np.uint16, np.uint32, np.uint64):
        if kernel.integer and scale <= min(np.iinfo(dtype).max, 2**53):
            np.testing.assert_array_equal(kernel.tile(left, right, dtype), expected.astype(dtype), strict=True)

    lengths = np.sqrt(np.outer(diagonal_a, diagonal_b))
    cosines = np.divide(expected, lengths, out=np.zeros_like(expected), where=lengths > 1e-12)
    np.testing.assert_allclose(Normalized(kernel).gram(a, b), cosines, atol=1e-9)

    if kernel.factorable and not kernel.explicit:
        ours, theirs = SoftVocabulary(), SoftVocabulary()
        x, y = ours.rows(kernel.features(a), add=True), theirs.rows(kernel.features(b), add=True)
        products = x.times(Metric(ours.spellings, theirs.spellings).times(y.dense().T))
        np.testing.assert_allclose(products, expected, rtol=1e-10, atol=1e-12 * scale)

    if kernel.explicit:
        products = [[_dot(x, y) for y in _vectors(kernel, b)] for x in _vectors(kernel, a)]
        np.testing.assert_allclose(products, expected, rtol=1e-10, atol=1e-12 * scale)
        sizes = np.diff(kernel.features(a).offsets)
        assert (kernel.feature_counts(a) >= sizes).all()
        assert [len(kernel.names(a.take(slice(row, row + 1)))) for row in range(len(a))] == sizes.tolist()


def assert_names_match_keys(kernel, items):
    names = kernel.names(items)
    assert names == [name for row in range(len(items)) for name in kernel.names(items.take(slice(row, row + 1)))]
    keys = kernel.features(items).keys.tolist()
    assert len(set(names)) == len(set(keys)) == len(set(zip(names, keys, strict=True)))


def _vectors(kernel, items):
    bags = kernel.features(items)
    for row in range(len(items)):
        vector = defaultdict(float)
        for entry in range(bags.offsets[row], bags.offsets[row + 1]):
            vector[int(bags.keys[entry])] += bags.values[entry]
        yield vector


def _dot(a, b):
    return sum(a[key] * b[key] for key in a.keys() & b.keys())
