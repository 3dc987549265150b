"""Settling how to read a file for which the user has given no format."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted, is_usual_name
from bigkpca.lexicon.formats.choose import format_of
from bigkpca.lexicon.guess.formats import are_sentences, format_of_columns, format_of_lines, spaced_width
from bigkpca.lexicon.guess.header import column_names, header_evidence
from bigkpca.lexicon.guess.survey import Survey, most
from bigkpca.lexicon.read import blocks_of, gather_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import line_blocks

_LIKE_LISTS = ("trees", "cmudict", "aligner", "hyphenated")
"""A plain list of words or phones may pass for a file in these formats."""


def read_unseen(source: Source, named: Sequence[str], hyphenated: bool = False) -> tuple[Source, pl.DataFrame]:
    """The source with the `format` or `header` that it needs, and its rows, less any bad ones.

    The user has `named` some columns. With `hyphenated`, a plain list is expected to be so.
    """
    names = list(named)
    if not (named and _has_header(source, named)):
        guessed, names = _laid_out(source, hyphenated)
        # A list takes whatever name the user gives it.
        source = source if named and len(guessed.header) == 1 else guessed
    frame = gather_table(source, list(dict.fromkeys(named or names))).frame
    for name in (name for name in frame.columns if frame[name].n_unique() < len(frame) / 3):
        if (frame[name] == name).sum() > 1 and not source.header and format_of(source) in ("table", "xlsx"):
            raise UserError(
                f'{source.path} seems to have no full header, since "{name}" also stands in the rows below it. '
                "Name every column in a first row, or with --header A,B."
            )
    return source, frame


def _has_header(source: Source, columns: Sequence[str]) -> bool:
    """Whether the source has these columns, and is more than a list, which takes any name."""
    with suppress(UserError):
        return _first_block(source, columns).frame.width > 1
    return False


def _laid_out(source: Source, hyphenated: bool) -> tuple[Source, list[str]]:
    """The source as it should be read, and any names that its header must be sought by."""
    if source.header or format_of(source) not in ("table", "xlsx") or not source.path.is_file():
        return source, []
    is_text = format_of(source) == "table"
    is_open = is_text and source.format == "auto"
    if is_open and (format := format_of_lines(lines := _lines(source), hyphenated)):
        return replace(source, format=format), []
    if is_open and most(lines.str.contains(r"^\([^\t]*\)$")) and lines[0].isidentifier():
        return source, [lines[0]]
    if is_open and are_sentences(lines):
        return (source, [lines[0]]) if is_usual_name(lines[0]) else (replace(source, format="words"), ["sentence"])
    rows, names = _bare_rows(source), []
    if rows.width == 1 and is_text and (width := spaced_width(rows.to_series())):
        rows = _first_block(replace(source, header=_numbered(width))).frame
        names = list(rows.row(0))
    if (evidence := header_evidence(rows)) > 0 or (evidence == 0 and rows.width > 1) or rows.is_empty():
        return source, names
    if is_open and (format := format_of_columns(Survey(rows))):
        return replace(source, format=format), []
    return replace(source, header=column_names(Survey(rows))), []


def like_lexicon(source: Source, read_as: Mapping[str, Any], columns: Sequence[str]) -> Source:
    """A file for a run, read as its lexicon was if it has that shape and no header of its own."""
    format, header = read_as.get("format", "table"), tuple(read_as.get("header", ()))
    if source.format != "auto" or source.header or not (header or format not in ("table", "xlsx", "parquet")):
        return source
    alike = replace(source, header=header) if header else replace(source, format=format)
    if source.path.is_dir():
        return alike
    # A pipe cannot be read twice.
    if not source.path.is_file() or format_of(source) not in ("table", "xlsx"):
        return source
    if _has_header(source, columns):
        return source
    with suppress(UserError):
        if format in _LIKE_LISTS:
            found = format_of_lines(_lines(source), False)
            fits = found == format or (format == "aligner" and found == "cmudict")
            fits |= format == "aligner" and format_of_columns(Survey(_bare_rows(source))) == "wikipron"
        elif format == "words":
            fits = are_sentences(lines := _lines(source)) and lines[0] not in Wanted(columns)
        else:
            rows = _bare_rows(source)
            if header and rows.width == 1 and spaced_width(rows.to_series()) == len(header):
                rows = _first_block(alike).frame
            fits = (not header or rows.width == len(header)) and header_evidence(rows) <= 0
        if fits and len(table := _first_block(alike, columns)) > sum(len(bad.lines) for bad in table.bad or ()):
            return alike
    return source


def _lines(source: Source) -> pl.Series:
    lines = next(line_blocks(source))["text"]
    return pl.concat([lines[:100], lines[100:].gather_every(1 + len(lines) // 2000)])


def _bare_rows(source: Source) -> pl.DataFrame:
    """The first rows, with any header among them."""
    width = _first_block(source).frame.width
    return _first_block(replace(source, header=_numbered(width))).frame


def _first_block(source: Source, columns: Sequence[str] = ()) -> Table:
    return next(blocks_of(source if columns else replace(source, aliases=()), Wanted(columns)))


def _numbered(width: int) -> tuple[str, ...]:
    return tuple(f"column{number + 1}" for number in range(width))
