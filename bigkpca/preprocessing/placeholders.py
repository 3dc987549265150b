"""Cells that stand where a word is missing, such as Paralex's `#DEF#`."""

from collections.abc import Sequence

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.table import Table

DEFECTIVE = "#DEF#"
"""Paralex's mark of a form that does not exist."""
MISSING = ("#MISSING#", "#N/A", "#NAME?", "#VALUE!", "#REF!", "#NULL!", "#DIV/0!", "#NUM!", "<NA>")
"""Paralex's mark of a form that is not known, and what spreadsheets and data frames write for one."""
NEVER_WORDS = tuple(spelt for mark in (DEFECTIVE, *MISSING) for spelt in (mark, mark.lower()))
MISSING_OR_WORDS = ("NA", "N/A", "n/a", "NaN", "NULL", "?")
"""Marks of a missing form that some lexicons list as words."""
DASHES = r"^[-‐‑‒–—―−]+$"

_MIN_REPEATS = 3


def without_placeholders(table: Table, words: Sequence[str], target: str | None) -> Table:
    """Leave out and count the rows with a placeholder for a word or for their answer.

    `words` names the columns that hold words, with the input first. The `target` is among them unless it holds classes,
    for which a dash or `NA` is as good a name as any.
    """
    for column in dict.fromkeys(filter(None, [*words, target])):
        cells = table.frame[column]
        found = cells.is_in(NEVER_WORDS)
        if column == words[0]:
            found |= _doubtful_inputs(cells)
        elif column in words:
            # A mark that answers itself is a word, such as a dash among the tokens of a corpus.
            doubtful = _is_doubtful(cells).arg_true()
            copied = cells[doubtful].str.to_lowercase() == table.frame[words[0]][doubtful].str.to_lowercase()
            found.scatter(doubtful.filter(~copied), True)
        if found.all():
            raise UserError(f'{table.name}: the column "{column}" holds only placeholders, such as "{cells[0]}".')
        if found.any():
            what = f'Rows left out because "{column}" holds a placeholder'
            table = table.noting(found.to_numpy(), what, column).take(~found)
    return table


def _is_doubtful(cells: pl.Series) -> pl.Series:
    return cells.is_in(MISSING_OR_WORDS) | cells.str.contains(DASHES)


def _doubtful_inputs(cells: pl.Series) -> pl.Series:
    """A doubtful mark is a placeholder if it recurs, and the column has no words that are spelt like it."""
    doubtful = _is_doubtful(cells)
    if not doubtful.any():
        return doubtful
    others, marks = cells.filter(~doubtful & ~cells.is_in(NEVER_WORDS) & (cells != "")), []
    has_punctuation = not others.str.contains(r"[\p{L}\p{N}]").all()
    in_capitals = 2 * others.str.contains(r"^\P{Ll}*\p{Lu}\P{Ll}*$").sum() > len(others)
    for mark, count in cells.filter(doubtful).alias("mark").value_counts().iter_rows():
        like_words = in_capitals and mark.isupper() if mark[0].isalpha() else has_punctuation
        if count >= _MIN_REPEATS and len(others) and not like_words:
            marks.append(mark)
    return cells.is_in(marks)
