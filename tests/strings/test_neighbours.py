"""The agreement of neighbouring words, against its definition."""

from itertools import pairwise

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from bigkpca.strings.neighbours import agreeing_neighbours

rows = st.lists(st.tuples(st.text("aä中", max_size=3), st.integers(0, 2), st.sampled_from("xy")), min_size=1)


@given(rows, st.sampled_from(["start", "end"]), st.booleans())
def test_agreeing_neighbours_are_counted_in_the_order_from_the_edge(rows, edge, grouped):
    ordered = sorted(rows, key=lambda row: (row[2] * grouped, row[0][::-1] if edge == "end" else row[0]))
    frame = pl.DataFrame(rows, schema=["word", "label", "group"], orient="row")
    found = agreeing_neighbours(frame["word"], frame["label"], edge, frame.select(["group"] * grouped))
    assert found == sum(one[1] == other[1] for one, other in pairwise(ordered))
