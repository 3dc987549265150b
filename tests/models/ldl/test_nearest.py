"""The search for similar rows, against SciPy's distances."""

import numpy as np
import pytest

from bigkpca.models.ldl import nearest


@pytest.mark.parametrize("similarity", ["correlation", "cosine", "euclidean"])
def test_the_nearest_rows_do_not_depend_on_the_blocks(similarity, monkeypatch):
    from scipy.spatial.distance import cdist

    monkeypatch.setattr(nearest, "VALUES_AT_ONCE", 100)
    rows, vectors = np.random.default_rng(0).normal(1, 1, (2, 30, 6)).astype(np.float32)
    expected = cdist(vectors, rows, similarity).argsort(axis=1)[:, :3]
    np.testing.assert_array_equal(nearest.Nearest(rows).best(vectors, similarity, 3), expected)
