"""The random numbers of simulated meanings, against their formula."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bigkpca.kernels.bags import chain
from bigkpca.models.ldl.meanings import add_normal


@given(st.integers(0, 2**64 - 1), st.integers(0, 999))
def test_a_normal_deviate_depends_on_its_seed_and_column_alone(seed, first):
    values, seed = np.zeros((1, 3)), np.uint64(seed)
    add_normal(np.array([seed]), first, 2.0, values)
    with np.errstate(over="ignore"):
        bits = [divmod(int(chain.py_func(chain.py_func(seed, np.uint64(first + j)), seed)), 2**32) for j in range(3)]
    twin = [2 * np.sqrt(-2 * np.log((high + 1) / 2**32)) * np.cos(2 * np.pi * low / 2**32) for high, low in bits]
    np.testing.assert_allclose(values[0], twin, atol=1e-3)
