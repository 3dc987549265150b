"""Delimited text, read a block at a time."""

import csv
import io
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.header import HEAD_LINES, Header, find_header, imply_header
from bigkpca.lexicon.formats.rows import refuse_rows, skipped, to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE, check_size, open_text, read_block, split_lines


def read_delimited(source: Source, wanted: Wanted) -> Iterator[Table]:
    with open_text(source) as stream:
        text = read_block(stream, source, 1)
        header = find_header(_head(text), wanted, source.suffix == ".csv")
        if not header.width:
            raise UserError(f"{source.path}: the file is empty. It needs a header and at least one row.")
        names = wanted.rename(header.names[: header.width], f"{source.path}:{header.line}")
        notes = [_word_list_note(source, text, names[0])] if text.strip() and not header.line else []
        for rows in _body(text, header, names, stream, source):
            yield to_table(source.path, rows, notes)
            notes = []


def read_headerless(source: Source, names: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """The clean rows of a format whose columns have no header, with their lines, and notes for the user."""
    blocks, size = [], 0.0
    with open_text(source) as stream:
        text = read_block(stream, source, 1)
        header = imply_header(head := _head(text), names)
        for rows in _body(text, header, names, stream, source):
            check_size(source, size := size + rows.estimated_size())
            table = to_table(source.path, rows)
            blocks.append(table.frame.with_columns(pl.Series(LINE, table.lines)))
    titles = sum(bool(line.strip()) for line in head[: header.line])
    return pl.concat(blocks), skipped(source.path, titles, "above the first entry")


def _head(text: str) -> list[str]:
    return text.split("\n", HEAD_LINES)[:HEAD_LINES]


def _body(text: str, header: Header, names: list[str], rest: TextIO, source: Source) -> Iterator[pl.DataFrame]:
    """The rows below the header, from the first block `text` on."""
    text, line = "".join(text.split("\n", header.line)[header.line :]), header.line + 1
    while True:
        if (rows := _split_regular(text, line, header)) is not None:
            line += rows.height
        else:
            rows, line = _split_irregular(text, line, header, rest, source)
        yield rows.select(LINE, *(pl.col(str(i)).alias(name) for i, name in enumerate(names)))
        if not (text := read_block(rest, source, line)):
            return


def _split_regular(text: str, line: int, header: Header) -> pl.DataFrame | None:
    """A block's cells in the columns "0", "1" and so on, if each line is one row that is not too wide."""
    mark = header.separator
    cell = rf'("([^"\n]|"")*"|[^"{mark}\n]*)'
    quotes = header.quoted and '"' in text
    if mark == " " or (quotes and not pl.Series([text]).str.contains(rf"^{cell}([{mark}\n]{cell})*$").item()):
        return None
    # With a header of our own, polars cannot take the block's first bytes for those of a compressed file.
    data = (mark.join(map(str, range(len(header.names)))) + "\n" + text).encode()
    try:
        rows = pl.read_csv(data, separator=mark, quote_char='"' if quotes else None, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    return rows.with_row_index(LINE, line)


def _split_irregular(text: str, line: int, header: Header, rest: TextIO, source: Source) -> tuple[pl.DataFrame, int]:
    """The cells of any other block, and the number of the next line."""
    if header.quoted:
        rows, line = _unquote(text, line, header.separator, rest, source)
    else:
        rows = split_lines(text, line).with_columns(pl.col("text").str.split(header.separator))
        line += rows.height
    cells, width = pl.col("text").list, len(header.names)
    refuse_rows(
        source.path,
        rows,
        cells.slice(width).list.join("").str.contains(r"\S"),
        f"the row has more cells than the table's {width}. Look for a stray {header.separator!r} or a missing name.",
    )
    return rows.select(LINE, *(cells.get(i, null_on_oob=True).alias(str(i)) for i in range(width))), line


def _unquote(text: str, line: int, separator: str, rest: TextIO, source: Source) -> tuple[pl.DataFrame, int]:
    # A quoted cell may hold line ends, so the block's last row may run on into the rest of the file.
    lines = io.StringIO(text).readlines()
    reader = csv.reader(chain(lines, rest), delimiter=separator, skipinitialspace=True, strict=True)
    starts, records = [], []
    try:
        while (done := reader.line_num) < len(lines):
            starts.append(line + done)
            records.append("\0".join(next(reader)))
    except csv.Error as error:
        raise UserError(
            f"{source.path}:{starts[-1]}: a quoted cell does not end properly ({error}). "
            "Close the quote, or save the file with tabs, where quotes are ordinary characters."
        ) from None
    cells = pl.Series(records, dtype=pl.String).str.split("\0")
    return pl.DataFrame({LINE: starts, "text": cells}), line + reader.line_num


def _word_list_note(source: Source, text: str, column: str) -> str:
    first = text.lstrip().partition("\n")[0].strip()[:40]
    return f'{source.path} has no header "{column}", so it was read as a list of words, from "{first}" on.'
