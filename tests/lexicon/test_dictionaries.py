"""The layouts of Kaldi's and aligners' dictionaries."""

import pytest
from lexicon.saved import saved

from bigkpca.errors import UserError
from bigkpca.lexicon.read import gather_table, read_table

# In SAMPA and DISC, digits and # are phones.
ENTRIES = [("wug", "w V g"), ("ate", "1 t"), ("blay", "b l 1"), ("ay", "1"), ("bard", "b # d"), ("42", "f $ t u")]


def read(folder, lines, format="aligner"):
    return read_table(saved(folder, "\n".join(lines), format=format), ["word", "phones"])


@pytest.mark.parametrize(
    "layout",
    [
        "{} {}",
        "{}\t{}",
        "{} 1.0\t{}",
        "{} 1\t{}",
        "{}\t1 {}",
        "{} 1 {}",
        "{} 1,0 {}",
        "{} 1. {}",
        "{} 1e-05 {}",
        "{} -0.69 {}",
        "{} 1 0.20 1.00 1.00 {}",
        "{} 0.5 0.2 1 1 {}",
        "{} 1 0.20 1.00 1.00\t{}",
        "{}\t1\t0.2\t1\t1\t{}",
        "{}  [OUT]  0.5  {}",
        "{}(2) {} #1",
    ],
)
def test_numbers_join_neither_the_word_nor_the_phones(tmp_path, layout):
    assert read(tmp_path, [layout.format(*entry) for entry in ENTRIES]).frame.rows() == ENTRIES


@pytest.mark.parametrize("plain", [0, 1, 9])
def test_only_some_lines_may_have_probabilities(tmp_path, plain):
    lines = ["wug 0.5 w V g", "wug 1 w V g", "wug\t0.9\t0.1\t1\t1\tw V g", "wug 0.5\tw V g", *["wug\tw V g"] * plain]
    assert read(tmp_path, lines).frame.rows() == [("wug", "w V g")] * len(lines)


@pytest.mark.parametrize("numbers", ["", " 1.0"])
def test_a_word_may_end_in_a_number(tmp_path, numbers):
    entries = [("route 66", "r u t"), ("web 2.0", "w E b"), *ENTRIES]
    assert read(tmp_path, [f"{word}{numbers}\t{phones}" for word, phones in entries]).frame.rows() == entries


@pytest.mark.parametrize("numbers", ["", " 1", " 1 0.20 1.00 1.00"])
@pytest.mark.parametrize("bad", ["blick 1.0", "blick\t1\t0.2\t1.0\t1.0", "1 0.20 1.00 1.00", "64 1", "blick b l 0.5"])
def test_a_line_of_numbers_is_no_pronunciation(tmp_path, numbers, bad):
    lines = [f"{word}{numbers} {phones}" for word, phones in ENTRIES]
    table = gather_table(saved(tmp_path, "\n".join([*lines, bad]), format="aligner"), [])
    assert (table.frame.rows(), table.bad[0].lines.tolist()) == (ENTRIES, [7])


@pytest.mark.parametrize(
    ("format", "gap"), [("aligner", " 1.0 "), ("aligner", "\t"), ("wikipron", "\t"), ("cmudict", " ")]
)
def test_placeholders_are_left_out_and_counted(tmp_path, format, gap):
    placeholders = [("<unk>", "spn"), ("!SIL", "SIL"), ("[laughter]", "LAU"), ("{NS}", "ns"), ("OOV", "SPN")]
    table = read(tmp_path, map(gap.join, [*placeholders, ("sil", "S IH L"), ("{brace", "B R EY S")]), format)
    assert table.frame["word"].to_list() == ["sil", "{brace"]
    assert "left out 5 rows for silence" in table.notes[0] and "<unk>" in table.notes[0]


def test_a_header_is_no_entry(tmp_path):
    assert read(tmp_path, ["word prob phones", "wug 1 w V g", "word 1 w 3 d"]).frame["word"].to_list() == [
        "wug",
        "word",
    ]


@pytest.mark.parametrize("line", ["w V g\twug", "wug\tw V g\t12", "wug 12"])
def test_a_file_with_other_columns_is_refused(tmp_path, line):
    with pytest.raises(UserError, match="an aligner's dictionary has"):
        read(tmp_path, [line] * 3)


@pytest.mark.parametrize("format", ["aligner", "wikipron"])
@pytest.mark.parametrize(
    "entries", [[("실", "sil"), ("실수", "sil su"), ("수도", "su do")], [("<ch>", "t S"), ("<x>", "k s")]]
)
def test_entries_that_only_resemble_placeholders_stay(tmp_path, format, entries):
    lines = ["<unk>\tspn", *map("\t".join, entries)]
    assert read(tmp_path, lines, format).frame.rows() == entries


@pytest.mark.parametrize("phones", ["k w @U t", '" k w @U t'])
def test_a_first_word_that_begins_with_a_quote_is_an_entry(tmp_path, phones):
    entries = [('"quote', phones), *ENTRIES]
    assert read(tmp_path, map("\t".join, entries), "wikipron").frame.rows() == entries
