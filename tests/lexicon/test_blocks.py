"""A table in blocks answers as the same table in memory would."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numcodecs import VLenUTF8

from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import Memory
from bigkpca.engine.store.texts import decode_texts, encode_texts
from bigkpca.errors import UserError
from bigkpca.lexicon import blocks as module
from bigkpca.lexicon import spool
from bigkpca.lexicon.blocks import BLOCK_ROWS, Blocks, shuffled_rows
from bigkpca.lexicon.spool import Spool

_random = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "word": ["".join(_random.choice(list("aäßx"), size)) for size in _random.integers(0, 20, 500)],
        "class": _random.choice(["m", "f", ""], 500),
        "number": _random.random(500),
    }
)


@pytest.fixture
def blocks(monkeypatch):
    monkeypatch.setattr(spool, "SMALL_BYTES", 500)
    monkeypatch.setattr(module, "BLOCK_ROWS", 20)
    monkeypatch.setattr(module, "_ROWS_SORTED_AT_ONCE", 100)
    return Blocks.spooled([FRAME[:0], FRAME[:7], FRAME[7:300], FRAME[300:301], FRAME[301:]], Spool("words.tsv"))


def test_rows_are_read_in_the_order_asked_for(blocks):
    rows = np.array([499, 0, 300, 7, 7, 6])
    assert blocks.take(rows).equals(FRAME[rows])
    assert blocks.read(slice(5, 302)).equals(FRAME[5:302])
    assert blocks.sample(50).equals(FRAME.sample(50, seed=0))


@pytest.mark.parametrize("share", [0, 0.02, 0.5])
def test_filters_and_new_columns_apply_to_every_block(blocks, share):
    found = blocks.where(lambda numbers: numbers < share, "number").with_column("word", lambda w: w + "!", "word")
    assert found.whole.equals(FRAME.filter(pl.col("number") < share).with_columns(pl.col("word") + "!"))


def test_values_are_counted_across_blocks(blocks):
    expected = FRAME.group_by(value="word", maintain_order=True).agg(count=pl.len())
    assert blocks.counts("word").equals(expected)


@pytest.mark.parametrize("columns", [["word"], ["class"], ["class", "word"]])
def test_ranks_are_those_of_one_sort(blocks, columns):
    assert blocks.ranks(*columns).tolist() == (FRAME[columns].to_struct().rank("dense") - 1).to_list()


def test_shuffled_rows_are_numpys_permutation():
    assert shuffled_rows(1000, 3).tolist() == np.random.default_rng(3).permutation(1000).tolist()


def test_a_temporary_folder_that_cannot_be_written_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "SMALL_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(UserError, match=r"words\.tsv .* set TMPDIR"):
        Blocks.spooled([FRAME], Spool("words.tsv"))


@settings(deadline=None, max_examples=50)
@given(st.lists(st.text(max_size=300), min_size=1), st.data())
def test_strings_are_coded_as_zarr_codes_them(texts, data):
    coded = encode_texts(pl.Series(texts, dtype=pl.String)).tobytes()
    assert coded == bytes(VLenUTF8().encode(np.array(texts, object)))
    start = data.draw(st.integers(0, len(texts)))
    assert decode_texts(coded, slice(start, len(texts))).to_list() == texts[start:]


def test_a_stored_table_gives_any_range_of_rows():
    frame, store = FRAME.sample(BLOCK_ROWS + 10, with_replacement=True, seed=0), Store(Memory())
    store.write_table("table", Blocks.spooled(frame.iter_slices(50_000), Spool()))
    for rows in (slice(None), slice(BLOCK_ROWS - 3, BLOCK_ROWS + 3), slice(5, 5)):
        assert store.read_table("table", rows).equals(frame[rows])
    assert store.table_blocks("table").whole.equals(frame)


def test_a_summary_is_remembered_until_its_column_changes():
    calls = []

    def longest(blocks, column):
        calls.append(column)
        return max(cells.str.len_chars().max() for cells in blocks.series(column))

    blocks = Blocks.of(pl.DataFrame({"word": ["a", "bcd"], "class": ["x", "y"]}))
    assert blocks.remembered(longest, "word") == blocks.select("word").remembered(longest, "word") == 3
    assert blocks.with_column("word", lambda cells: cells + "e", "word").remembered(longest, "word") == 4
    assert blocks.filter(np.array([True, False])).remembered(longest, "word") == 1
    assert len(calls) == 3
