"""Delimited text, read a block at a time."""

import csv
import io
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.header import HEAD_LINES, Header, find_header
from bigkpca.lexicon.formats.rows import refuse_rows, to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE, open_text, read_block, split_lines


def read_delimited(source: Source, wanted: Wanted) -> Iterator[Table]:
    with open_text(source) as stream:
        text = read_block(stream, source, 1)
        header = find_header(text.split("\n", HEAD_LINES)[:HEAD_LINES], wanted, source.suffix == ".csv")
        if not header.width:
            raise UserError(f"{source.path}: the file is empty. It needs a header and at least one row.")
        names = wanted.rename(header.names[: header.width], f"{source.path}:{header.line}")
        notes = [] if header.line else [_word_list_note(source, text, names[0])]
        text, line = "".join(text.split("\n", header.line)[header.line :]), header.line + 1
        while True:
            rows, line = _split_cells(text, line, header, stream, source)
            yield to_table(source.path, _to_columns(rows, names, header, source), notes)
            notes = []
            if not (text := read_block(stream, source, line)):
                return


def _split_cells(text: str, line: int, header: Header, rest: TextIO, source: Source) -> tuple[pl.DataFrame, int]:
    """A block's rows, each a list in the column `text`, and the number of the next line."""
    if not (header.quoted and '"' in text):
        rows = split_lines(text, line)
        return rows.with_columns(pl.col("text").str.split(header.separator)), line + rows.height
    # A quoted cell may hold line ends, so the block's last row may run on into the rest of the file.
    lines = io.StringIO(text).readlines()
    reader = csv.reader(chain(lines, rest), delimiter=header.separator, skipinitialspace=True, strict=True)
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
    return pl.DataFrame({LINE: starts, "text": pl.Series(records).str.split("\0")}), line + reader.line_num


def _to_columns(rows: pl.DataFrame, names: list[str], header: Header, source: Source) -> pl.DataFrame:
    cells, width = pl.col("text").list, len(header.names)
    refuse_rows(
        source.path,
        rows.filter(cells.len() > width),
        cells.slice(width).list.join("").str.contains(r"\S"),
        f"the row has more cells than the table's {width}. Look for a stray {header.separator!r} or a missing name.",
    )
    return rows.select(LINE, *(cells.get(i, null_on_oob=True).alias(name) for i, name in enumerate(names)))


def _word_list_note(source: Source, text: str, column: str) -> str:
    first = text.lstrip().partition("\n")[0].strip()[:40]
    return f'{source.path} has no header "{column}", so it was read as a list of words, from "{first}" on.'
