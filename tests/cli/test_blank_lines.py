"""A command's output lines up with its input, even where that has blank lines."""

from pathlib import Path

import polars as pl
import pytest
from running import fit, sample
from typer.testing import CliRunner
from xlsxwriter import Workbook

from bigkpca.cli import app

NOUNS = sample("de_nouns", 60)
WORDS = ["", "haus", "", "", "baum", "tisch", "", "lampe", "wand"]


def printed(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return [line.split("\t") for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for task in ("classify", "ndl"):
        fit(task, NOUNS, {"input": "singular", "target": "gender"}, folder / task)
    return folder


@pytest.fixture(autouse=True)
def small_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bigkpca.prediction.batches.BATCH", 2)


def write(name, rows):
    if name.endswith(".xlsx"):
        with Workbook(name) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    elif name.endswith(".parquet"):
        pl.DataFrame(rows[1:], schema=rows[0], orient="row").write_parquet(name)
    else:
        separator = "," if name.endswith(".csv") else "\t"
        Path(name).write_text("".join(separator.join(row) + "\n" for row in rows), encoding="utf-8")


def require_lined_up(command, run, name, header, row_of, *options):
    """The answers are those for a file without blank lines, and `--out` saves the same."""
    write(name, [*header, *(row_of(word) for word in WORDS if word)])
    names, *answers = printed(command, run, name, *options)
    expected = [names, *(answers.pop(0) if word else [""] * len(names) for word in WORDS)]
    write(name, [*header, *(row_of(word) for word in [*WORDS, ""])])
    assert printed(command, run, name, *options) == expected
    printed(command, run, name, *options, "--out", "out.tsv")
    assert [line.split("\t") for line in Path("out.tsv").read_text("utf-8").splitlines()] == expected


@pytest.mark.parametrize(("command", "task"), [("predict", "classify"), ("score", "classify"), ("measures", "ndl")])
@pytest.mark.parametrize("name", ["in.tsv", "in.csv", "in.xlsx", "in.parquet"])
def test_an_empty_row_of_a_table_gives_an_empty_row(runs, command, task, name):
    require_lined_up(command, runs / task, name, [["singular", "gender"]], lambda word: [word, word and "m"])


@pytest.mark.parametrize(
    ("name", "options"), [("in.txt", []), ("in.txt", ["--format", "words"]), ("in.csv", []), ("in.xlsx", [])]
)
def test_a_blank_line_of_a_word_list_gives_an_empty_row(runs, name, options):
    require_lined_up("predict", runs / "classify", name, [], lambda word: [word], *options)


@pytest.mark.parametrize("name", ["in.tsv", "in.xlsx"])
def test_a_table_without_a_header_may_begin_with_a_blank_line(runs, name):
    options = "--header", "singular,gender"
    require_lined_up("score", runs / "classify", name, [], lambda word: [word, "m"] if word else [], *options)


def test_blank_lines_are_kept_across_blocks_and_a_quoted_line_end_is_not_one(runs, monkeypatch):
    monkeypatch.setattr("bigkpca.lexicon.text.BLOCK", 30)
    rows = lambda word: [word, '"two\n\nlines"'] if word else ["  "]  # noqa: E731
    require_lined_up("predict", runs / "classify", "in.csv", [["singular", "note"]], rows)


def test_a_saved_workbook_has_the_empty_rows_too(runs):
    write("in.txt", [[word] for word in WORDS])
    printed("predict", runs / "classify", "in.txt", "--out", "out.xlsx")
    assert pl.read_excel("out.xlsx", drop_empty_rows=False)["singular"].fill_null("").to_list() == WORDS
