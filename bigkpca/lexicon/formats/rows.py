"""The steps that readers share, from parsed rows to a clean table."""

from collections.abc import Container, Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.lexicon.bad_rows import BadRows, refusal
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE

# Normalising is slow, and cannot change Latin, Greek or Cyrillic letters, nor single IPA marks that never compose.
_LETTERS, _MARKS = r"\x20-\x7e\xa1-\u02ff\u0391-\u03ce\u0400-\u0482", r"\u030d\u031c-\u0322\u0329-\u032c\u032f\u0361"
_MAY_NEED_CLEANING = f"[^{_LETTERS}{_MARKS}]|[{_MARKS}]{{2}}|^ | $"


def clean(cells: pl.Series) -> pl.Series:
    """The cells as NFC strings without outer spaces, with "" for null and plain spaces for no-break ones."""
    cells = cells.cast(pl.String).fill_null("")
    rows = cells.str.contains(_MAY_NEED_CLEANING).arg_true()
    if rows.is_empty():
        return cells
    cleaned = cells.gather(rows).str.strip_chars().str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return cells.scatter(rows, cleaned)


def to_table(name: object, rows: pl.DataFrame, notes: Iterable[str] = (), unused: Container[str] = ()) -> Table:
    """Clean the cells of rows that carry their line numbers, and drop the rows that are wholly empty.

    The `unused` columns are cleaned only if it depends on them whether a row is empty.
    """
    # Polars takes a name such as ^a$ for a pattern.
    used = {column.name: clean(column.alias("")) for column in rows.drop(LINE) if column.name not in unused}
    cells = pl.DataFrame([used.get(column.name, column).alias(column.name) for column in rows.drop(LINE)])
    table = Table(str(name), cells, rows[LINE].to_numpy().astype(np.int64), tuple(notes), bad=())
    filled = np.any([(column != "").to_numpy() for column in used.values()], axis=0)
    if filled.all():
        return table
    if len(used) < cells.width:
        return to_table(name, rows, notes)
    return replace(table.take(filled), blank_lines=table.lines[~filled])


def without(table: Table, bad: pl.Expr, reason: str) -> Table:
    """Set aside the rows where `bad` holds."""
    return table.set_aside(table.frame.select(bad).to_series(), reason)


def selected(table: Table, *columns: pl.Expr | str, **named: pl.Expr | str) -> Table:
    return replace(table, data=table.frame.select(*columns, **named))


def refuse_rows(name: object, rows: pl.DataFrame, bad: pl.Expr, message: str) -> None:
    """Raise for the rows where `bad` holds, in a format whose bad rows cannot be skipped."""
    if len(lines := rows.filter(bad)[LINE].to_numpy()):
        raise refusal([BadRows.of(name, lines, np.arange(len(lines)), message)])


def skipped(name: object, count: int, what: str) -> list[str]:
    """The note for rows that a reader left out, if there were any."""
    return [f"{name}: left out {count:,} {'row' if count == 1 else 'rows'} {what}."] if count else []


def phonology(both: pl.Expr) -> dict[str, pl.Expr]:
    """The inputs and targets of markup jobs, from phones with `.` between syllables and `'` before stressed ones."""

    def without(marks: str) -> pl.Expr:
        return both.str.replace_all(f"[{marks}] ", "")

    return {"phones": without(".'"), "syllables": without("'"), "stress": without("."), "both": both}


def single_spaced(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
