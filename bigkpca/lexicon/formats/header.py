"""Finding a table's header among its first lines."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_high, median_low

import polars as pl

from bigkpca.lexicon.columns import Wanted

HEAD_LINES = 100
_SEPARATORS = "\t;,|"
_TITLE_LINES = 5
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"\s*?(?:\t|$)')


@dataclass(frozen=True)
class Header:
    """A line that may name the columns. `line` counts from 1, and is 0 for a word list, which has no header."""

    line: int
    names: Sequence[str]
    separator: str = "\t"
    quoted: bool = False

    @property
    def width(self) -> int:
        """The number of columns, without the unnamed ones that spreadsheets add at the end."""
        return max((i + 1 for i, name in enumerate(self.names) if name.strip()), default=0)


def find_header(head: Sequence[str], wanted: Wanted, is_csv: bool) -> Header:
    """The first line that holds the wanted columns, or else the likeliest header, for the error to describe."""
    splits, widths, separator = _survey(head)
    for rows in (splits[separator], splits[" "]):
        if _has_row_names(rows) and not wanted.missing(rows[0].names):
            return replace(rows[0], names=["", *rows[0].names])
    if not wanted.columns:
        if head and widths[separator] == 1 and sum(name in wanted for name in splits[" "][0].names) > 1:
            return splits[" "][0]
        return widest_row(splits[separator if widths[separator] > 1 else "," if is_csv else "\t"])
    # Spaces come last, since titles have them too.
    for marks in (_SEPARATORS, " "):
        for i in range(len(head)):
            found = [splits[mark][i] for mark in marks if not wanted.missing(splits[mark][i].names)]
            if not found:
                continue
            row = max(found, key=lambda row: (len(row.names), is_csv and row.separator == ",", row.quoted))
            if len(row.names) == 1:
                if widths["\t"] == 1 and _may_head_one_column(head, i):
                    return row
            elif row.separator == " ":
                if all(len(other.names) == len(row.names) for other in splits[" "][i:] if other.width):
                    return row
            elif len(wanted.columns) > 1 or i == 0 or _usual_width(splits[row.separator][i:]) > 1:
                return row
    if len(wanted.columns) == 1 and widths[separator] == 1:
        return Header(0, wanted.columns, "," if is_csv else "\t", is_csv)
    return likeliest_row(splits[separator], wanted)


def imply_header(head: Sequence[str], names: Sequence[str], spaces: bool = False) -> Header:
    """Make a header for a file without one, placed just above the first row that has more than one cell.

    With `spaces`, spaces may separate the cells if nothing else does.
    """
    splits, widths, separator = _survey(head)
    if len(names) == 1:
        return Header(0, names)
    if spaces and widths[separator] == 1 and widths[" "] == len(names):
        separator = " "
    rows = [row for row in splits[separator] if row.width > 1]
    quoted = bool(rows) and all(row.quoted for row in rows)
    if separator == " ":
        quoted = any(line.startswith('"') for line in head) and all(line.count('"') % 2 == 0 for line in head)
    return Header(implied_line(splits[separator], rows[0]) if rows else 0, names, separator, quoted)


def implied_line(rows: Sequence[Header], entry: Header) -> int:
    """Where a table without a header begins: just above its first entry, or at 0 if only empty rows precede that."""
    return entry.line - 1 if any(row.width for row in rows[: entry.line - 1]) else 0


def one_column(header: Header, text: str, is_csv: bool) -> Header:
    """Decide whether a one-column file is quoted. If not, a quote is an ordinary character, as in DISC."""
    if '"' not in text:
        return replace(header, separator="," if is_csv else "\t", quoted=is_csv)
    lines = pl.Series([text]).str.split("\n").explode().str.strip_chars()
    lines = lines.filter(lines != "")
    quotes = lines.filter(lines.str.contains('"', literal=True))
    # A program quotes every cell, or those that need it.
    needed = is_csv or len(quotes) == len(lines) or quotes.str.contains('.[,;"].').all()
    quoted = bool(needed and quotes.str.contains('^"([^"]|"")*"$').all())
    return replace(header, separator="," if is_csv and quoted else "\t", quoted=quoted)


def widest_row(rows: Sequence[Header]) -> Header:
    """The first row that is as wide and as full as the table. A column of row numbers may lack a name."""
    width = median_high([row.width for row in rows if row.width] or [1])
    wide = [row for row in rows if row.width >= width]
    filled = [sum(bool(name.strip()) for name in row.names[1:]) for row in wide]
    usual = median_low(filled or [0])
    return next((row for row, count in zip(wide, filled, strict=True) if count >= usual), Header(1, []))


def word_list_note(place: object, first: str, column: str) -> str:
    return f'{place} has no header "{column}", so it was read as a list of words, from "{first.strip()[:40]}" on.'


def likeliest_row(rows: Sequence[Header], wanted: Wanted) -> Header:
    """The first row with the most wanted columns, or the first full row if none has any."""
    best = min(rows, key=lambda row: len(wanted.missing(row.names)), default=Header(1, []))
    return best if len(wanted.missing(best.names)) < len(wanted.columns) else widest_row(rows)


def _survey(head: Sequence[str]) -> tuple[dict[str, list[Header]], dict[str, int], str]:
    """The lines as each separator splits them, their usual width under each, and the likeliest separator."""
    splits = {mark: [_split(line, i + 1, mark) for i, line in enumerate(head)] for mark in _SEPARATORS + " "}
    widths = {mark: _usual_width(rows) for mark, rows in splits.items()}

    def separator_score(mark: str) -> tuple[bool, int]:
        """Rank a separator that cuts all lines alike above one that is only in some cells, as in V;IND;PST."""
        counts = {len(row.names) for row in splits[mark][:-1] if row.width}
        return counts == {widths[mark]} != {1}, widths[mark]

    return splits, widths, "\t" if widths["\t"] > 1 else max(_SEPARATORS, key=separator_score)


def _split(line: str, number: int, separator: str) -> Header:
    # Tab-separated text has no quoting, unless its header shows otherwise, as R's does.
    if '"' not in line or (separator == "\t" and not _QUOTED_CELL.match(line)):
        return Header(number, line.split(separator if separator != " " else None), separator, separator != "\t")
    try:
        return Header(number, next(csv.reader([line], delimiter=separator, skipinitialspace=True)), separator, True)
    except csv.Error:
        return Header(number, [line], separator)


def _has_row_names(rows: Sequence[Header]) -> bool:
    """Whether the rows are numbered in a column that the header leaves out, as R's write.table does."""
    first, body = rows[0], [row for row in rows[1:-1] if row.width]
    if first.width < 2 or first.separator == "," or not any(row.width > first.width for row in body):
        return False
    numbered = all(len(row.names) == first.width + 1 and row.names[0].isdecimal() for row in body)
    return numbered and not first.names[0].isdecimal() and len(first.names) == first.width


def _usual_width(rows: Sequence[Header]) -> int:
    return median_high([len(row.names) for row in rows if row.width] or [1])


def _may_head_one_column(head: Sequence[str], index: int) -> bool:
    """Whether this line may be the header of a word list, and not an entry: at most one title precedes it."""
    above = [line.strip() for line in head[:index]]
    titles = list(filter(None, above))
    return index <= _TITLE_LINES and (not titles or (len(titles) == 1 and (" " in titles[0] or not above[-1])))
