"""The orders in which events are learnt."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bigkpca.models.ndl import incremental


@given(st.lists(st.integers(0, 9), min_size=1, max_size=9))
def test_every_order_has_each_token_once(counts):
    counts = np.array(counts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(incremental, "_EVENTS_PER_BATCH", 4)
        listed, shuffled = (
            [row for order in orders for row in order]
            for orders in (incremental.listed(counts), incremental.shuffled(counts, np.random.default_rng(0)))
        )
    assert listed == sorted(shuffled) == np.repeat(np.arange(len(counts)), counts).tolist()
