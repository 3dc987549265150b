import polars as pl
import pytest
import xlsxwriter
from lexicon.saved import saved

from bigkpca.errors import UserError
from bigkpca.lexicon.read import Source, read_table


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "survey.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Collected in spring")
        nouns = book.add_worksheet("Nouns")
        nouns.write(1, 0, "Nouns")
        for row, cells in {3: ["Word ", "N"], 4: ["null", 1.234], 6: ["007", 12], 7: ["ba\u0308r", 7]}.items():
            nouns.write_row(row, 1, cells)
        verbs = book.add_worksheet("Verbs")
        for row, cells in enumerate([["word", "n"], ["go", 1.5e-12], ["be", 1e12]]):
            verbs.write_row(row, 0, cells)
    return tmp_path / "survey.xlsx"


def test_the_first_sheet_with_the_columns_is_read_and_named(workbook):
    table = read_table(Source(workbook), ["word", "n"])
    assert table.frame.rows() == [("null", "1.234"), ("007", "12"), ("bär", "7")]
    assert table.lines.tolist() == [5, 7, 8]
    assert table.numbers("n").tolist() == [1.234, 12, 7]
    assert '"Nouns"' in table.notes[0]


@pytest.mark.parametrize("sheet", ["verbs", 3])
def test_a_chosen_sheet_keeps_tiny_and_huge_numbers(workbook, sheet):
    assert read_table(Source(workbook, sheet=sheet), ["n"]).numbers("n").tolist() == [1.5e-12, 1e12]


@pytest.mark.parametrize(("sheet", "message"), [("Verb", 'mean "Verbs"'), (0, "no sheet"), (1, 'no column "word"')])
def test_a_wrong_sheet_is_refused(workbook, sheet, message):
    with pytest.raises(UserError, match=message):
        read_table(Source(workbook, sheet=sheet), ["word", "n"])


def test_a_stray_cell_far_from_the_table_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "word")
        sheet.write("ZZ200000", "x")
    with pytest.raises(UserError, match="reaches to the cell ZZ200000"):
        read_table(Source(tmp_path / "stray.xlsx"), ["word"])


def test_parquet_columns_become_text(tmp_path):
    columns = {"Word": [" a", None], "n": [1.234, 12.0], "phones": [["t", "a"], []], "meta": [{"x": 1}, {"x": 2}]}
    pl.DataFrame(columns).write_parquet(tmp_path / "[a].parquet")
    table = read_table(Source(tmp_path / "[a].parquet"), ["word"])
    assert table.frame.rows() == [("a", "1.234", "t a"), ("", "12.0", "")]
    assert table.numbers("n").tolist() == [1.234, 12]
    assert '"meta"' in table.notes[0]


@pytest.mark.parametrize("name", ["text.xlsx", "text.parquet"])
def test_text_under_a_binary_name_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="not a readable"):
        read_table(saved(tmp_path, "word\na\n", name), ["word"])


def test_without_named_columns_the_largest_sheet_is_read(workbook):
    assert read_table(Source(workbook), []).frame.columns == ["Word", "N"]


def test_a_sheet_of_one_column_needs_no_header(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "wugs.xlsx") as book:
        book.add_worksheet().write_column(1, 1, ["wug", "blick"])
    table = read_table(Source(tmp_path / "wugs.xlsx"), ["noun"])
    assert (table.frame["noun"].to_list(), table.lines.tolist()) == (["wug", "blick"], [2, 3])
    assert 'from "wug" on' in table.notes[0]
