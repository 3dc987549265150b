"""Delimited text, read a block at a time."""

import csv
import io
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import chain
from typing import TextIO

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import MissingColumn, Wanted
from bigkpca.lexicon.formats.header import HEAD_LINES, Header, find_header, imply_header, one_column, word_list_note
from bigkpca.lexicon.formats.rows import skipped, to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table, concatenate
from bigkpca.lexicon.text import LINE, check_size, open_text, read_block, split_lines

_SURPLUS = "\0surplus"


def read_delimited(source: Source, wanted: Wanted) -> Iterator[Table]:
    with open_text(source) as stream:
        text, is_csv = read_block(stream, source, 1), source.suffix == ".csv"
        head = _head(text)
        header = imply_header(head, source.header, spaces=True) if source.header else find_header(head, wanted, is_csv)
        if len(header.names) == 1:
            header = one_column(header, text.split("\n", max(header.line - 1, 0))[-1], is_csv)
        if not header.width:
            raise UserError(f"{source.path}: the file is empty. It needs a header and at least one row.")
        try:
            names = wanted.rename(header.names[: header.width], f"{source.path}:{header.line}")
        except UserError as error:
            if len(wanted.columns) == 1 and wanted.missing(header.names) and header.separator != "\t":
                raise MissingColumn(f'{error} If each whole line is one entry, set the format to "words".') from None
            raise
        notes = _titles(source, head, header) if source.header else _notes(source, text, header, names[0])
        unused = [name for name in names[1:] if wanted.only and name not in wanted]
        yield from _body(text, header, names, stream, source, notes, unused)


def read_headerless(source: Source, names: list[str]) -> Table:
    """The whole of a format whose columns have no header."""
    blocks, size = [], 0.0
    with open_text(source) as stream:
        text = read_block(stream, source, 1)
        header = imply_header(head := _head(text), names)
        for table in _body(text, header, names, stream, source, _titles(source, head, header)):
            check_size(source, size := size + table.frame.estimated_size())
            blocks.append(table)
    return concatenate(blocks)


def _titles(source: Source, head: list[str], header: Header) -> list[str]:
    return skipped(source.path, sum(bool(line.strip()) for line in head[: header.line]), "above the first entry")


def _head(text: str) -> list[str]:
    return text.split("\n", HEAD_LINES)[:HEAD_LINES]


def _body(
    text: str,
    header: Header,
    names: list[str],
    rest: TextIO,
    source: Source,
    notes: list[str],
    unused: Container[str] = (),
) -> Iterator[Table]:
    """The rows below the header, from the first block `text` on."""
    text, line = "".join(text.split("\n", header.line)[header.line :]), header.line + 1
    while True:
        if (rows := _split_regular(text, line, header)) is not None:
            line += rows.height
        else:
            rows, line = _split_irregular(text, line, header, rest, source)
        cells = [pl.col(str(i)).alias(name) for i, name in enumerate(names)]
        named = rows.select(LINE, *cells, *({_SURPLUS} & {*rows.columns}))
        table, notes = to_table(source.path, named, notes, unused), []
        if _SURPLUS in rows.columns:
            stray = f"Look for a stray {header.separator!r} or a missing name."
            reason = f"the row has more fields than the table's {len(header.names)}. {stray}"
            table = table.set_aside(table.frame[_SURPLUS] != "", reason, whole=False)
            table = replace(table, data=table.frame.drop(_SURPLUS))
        yield table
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
        texts = pl.col("text").str
        pieces = texts.extract_all(r"\S+") if header.separator == " " else texts.split(header.separator)
        rows = split_lines(text, line).with_columns(pieces)
        line += rows.height
    cells, width = pl.col("text").list, len(header.names)
    columns = (cells.get(i, null_on_oob=True).alias(str(i)) for i in range(width))
    return rows.select(LINE, *columns, cells.slice(width).list.join("").alias(_SURPLUS)), line


def _unquote(text: str, line: int, separator: str, rest: TextIO, source: Source) -> tuple[pl.DataFrame, int]:
    # A quoted cell may hold line ends, so the block's last row may run on into the rest of the file.
    lines = io.StringIO(text).readlines()
    reader = csv.reader(chain(lines, rest), delimiter=separator, skipinitialspace=True, strict=True)
    starts, records = [], []
    try:
        while (done := reader.line_num) < len(lines):
            starts.append(line + done)
            records.append("\0".join(row := next(reader)))
            if reader.line_num > done + 1 and any(_holds_rows(cell, separator, len(row)) for cell in row):
                raise csv.Error(f"it runs over whole rows, to line {line + reader.line_num - 1}")
    except csv.Error as error:
        raise UserError(
            f"{source.path}:{starts[-1]}: a quoted field does not end properly ({error}). "
            "Close the quote, or save the file with tabs, where quotes are ordinary characters."
        ) from None
    cells = pl.Series(records, dtype=pl.String).str.split("\0")
    return pl.DataFrame({LINE: starts, "text": cells}), line + reader.line_num


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a quoted cell has the separators that the rows between two stray quotes would have."""
    counts = [line.count(separator) for line in cell.split("\n")]
    return len(counts) > 1 and (sum(counts) == (len(counts) - 1) * (width - 1) or set(counts[1:-1]) == {width - 1})


def _notes(source: Source, text: str, header: Header, column: str) -> list[str]:
    """Tell the user how a file of one column was read, since its header or title looks like any entry."""
    lines = [line for line in _head(text)[: header.line - 1 if header.line else None] if line.strip()]
    if not header.line:
        return [word_list_note(source.path, line, column) for line in lines[:1]]
    return skipped(source.path, len(lines), f'above the header "{column}"') if header.width == 1 else []
