import pytest

from bigkpca.lexicon.columns import MissingColumn
from bigkpca.lexicon.read import read_table
from bigkpca.lexicon.source import Source

CELLS = ("infinitive", "present", "past")


def read(tmp_path, text):
    (tmp_path / "verbs.txt").write_text(text)
    return read_table(Source(tmp_path / "verbs.txt", gaps=CELLS), CELLS)


@pytest.mark.parametrize("separator", "\t, ")
def test_columns_that_may_be_left_out_are_read_as_empty(tmp_path, separator):
    table = read(tmp_path, "Past|present\nsang|sings\n".replace("|", separator))
    assert (table.frame[list(CELLS)].rows(), table.notes) == ([("", "sings", "sang")], ())


def test_a_file_with_other_columns_is_told_what_was_left_out(tmp_path):
    (note,) = read(tmp_path, "past\tgloss\nsang\tmusic\n").notes
    assert note.endswith('count as empty: "infinitive", "present".')


@pytest.mark.parametrize("text", ["past\tpresnt\nsang\tsings\n", "sang\tsings\nrang\trings\n"])
def test_a_misspelt_or_missing_header_is_refused(tmp_path, text):
    with pytest.raises(MissingColumn):
        read(tmp_path, text)
