"""Settling how to read a file for which the user has given no format."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted, is_usual_name
from bigkpca.lexicon.formats.aligner_lines import split_entries
from bigkpca.lexicon.formats.choose import format_of
from bigkpca.lexicon.guess.formats import (
    are_sentences,
    format_of_columns,
    format_of_lines,
    may_be_dictionary,
    spaced_width,
)
from bigkpca.lexicon.guess.header import SURE, column_names, header_evidence
from bigkpca.lexicon.guess.survey import Survey, most, sample_of
from bigkpca.lexicon.read import blocks_of, gather_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import line_blocks

_DICTIONARIES = ("cmudict", "aligner", "wikipron")
_LIKE_LISTS = ("trees", "cmudict", "aligner", "hyphenated")
"""A plain list of words or phones may pass for a file in these formats."""


def read_unseen(source: Source, named: Sequence[str], hyphenated: bool = False) -> tuple[Source, Table]:
    """Guess the `format` or `header` of a new file, and return the completed source and its good rows.

    The user has `named` some columns. With `hyphenated`, a plain list is expected to hold hyphenated words.
    """
    names = list(named)
    if not (named and _has_header(source, named)):
        guessed, names = _laid_out(source, hyphenated, bool(named))
        # A list takes whatever name the user gives it.
        source = source if named and len(guessed.header) == 1 else guessed
    table = gather_table(source, list(dict.fromkeys(named or names)))
    frame = table.frame
    for name in (name for name in frame.columns if frame[name].n_unique() < len(frame) / 3):
        if (frame[name] == name).sum() > 1 and not source.header and format_of(source) in ("table", "xlsx"):
            raise UserError(
                f'{source.path} seems to have no full header, since "{name}" also stands in the rows below it. '
                "Name every column in a first row, or with --header A,B."
            )
    return source, table


def _has_header(source: Source, columns: Sequence[str]) -> bool:
    """Whether the source has these columns, and is more than a list, which takes any name."""
    with suppress(UserError):
        return _first_block(source, columns).frame.width > 1
    return False


def _laid_out(source: Source, hyphenated: bool, named: bool) -> tuple[Source, list[str]]:
    """Return the source as it should be read, and any column names by which its header must be sought."""
    if source.header or format_of(source) not in ("table", "xlsx") or not source.path.is_file():
        return source, []
    is_text = format_of(source) == "table"
    is_open = is_text and source.format == "auto"
    if is_open:
        lines = sample_of(all_lines := _lines(source))
        format, tabbed = format_of_lines(all_lines, hyphenated), most(lines.str.contains("\t"))
        # A dictionary with tabs and a header is an ordinary table.
        if format and not (format in _DICTIONARIES and tabbed and header_evidence(_bare_rows(source)) > 0):
            return replace(source, format=format), []
        if most(lines.str.contains(r"^\([^\t]*\)$")) and lines[0].isidentifier():
            return source, [lines[0]]
        if are_sentences(lines):
            return _as_sentences(source, lines)
    rows, names = _bare_rows(source), []
    if rows.width == 1 and is_text and (width := spaced_width(rows.to_series())):
        rows = _first_block(replace(source, header=_numbered(width))).frame
        names = list(rows.row(0))
    if (evidence := header_evidence(rows)) >= SURE:
        return source, names
    if is_open and evidence <= 0 and (format := format_of_columns(Survey(rows))):
        return replace(source, format=format), []
    if evidence < 0 or (rows.width == 1 and (evidence == 0 or named)):
        return replace(source, header=column_names(Survey(rows))), []
    raise _header_question(source, rows)


def _as_sentences(source: Source, lines: pl.Series) -> tuple[Source, list[str]]:
    if is_usual_name(lines[0]):
        return source, [lines[0]]
    if may_be_dictionary(lines):
        entries = split_entries(lines).drop_nulls()
        raise UserError(
            f"{source.path} may be a dictionary, which would begin:\n{_shown([entries.columns, *entries.rows()])}\n"
            "If so, give --format aligner. If each whole line is one entry, such as a sentence, give --format words."
        )
    return replace(source, format="words"), ["sentence"]


def _header_question(source: Source, rows: pl.DataFrame) -> UserError:
    table = Survey(rows)
    word = rows[next(iter(table.named("text")), rows.columns[0])][0]
    return UserError(
        f"{source.path}: the first row may be a header or an entry:\n{_shown(rows[:4].rows())}\n"
        f"If it is an entry, name the columns, as in --header {','.join(column_names(table))}. "
        f"If it is a header, name the column of words, as in --input {shlex.quote(word)}."
    )


def _shown(rows: Sequence[Sequence[str]]) -> str:
    """The first rows, with a bar between their cells."""
    first = [row[:6] for row in rows[:4]]
    widths = [min(max(map(len, column)), 40) for column in zip(*first, strict=True)]
    lines = (" | ".join(cell[:width].ljust(width) for cell, width in zip(row, widths, strict=True)) for row in first)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def like_lexicon(source: Source, read_as: Mapping[str, Any], columns: Sequence[str]) -> Source:
    """Give a file the format or header of a run's lexicon, if it has the same shape and no header of its own."""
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
            fits = found == format or (format == "aligner" and found in _DICTIONARIES)
            fits |= format == "aligner" and format_of_columns(Survey(_bare_rows(source))) == "wikipron"
        elif format == "words":
            fits = are_sentences(lines := sample_of(_lines(source))) and lines[0] not in Wanted(columns)
        else:
            rows = _bare_rows(source)
            if header and rows.width == 1 and spaced_width(rows.to_series()) == len(header):
                rows = _first_block(alike).frame
            fits = (not header or rows.width == len(header)) and header_evidence(rows) < SURE
        if fits and len(table := _first_block(alike, columns)) > sum(len(bad.lines) for bad in table.bad or ()):
            return alike
    return source


def _lines(source: Source) -> pl.Series:
    return next(line_blocks(source))["text"]


def _bare_rows(source: Source) -> pl.DataFrame:
    """The first rows, with any header among them."""
    width = _first_block(source).frame.width
    return _first_block(replace(source, header=_numbered(width))).frame


def _first_block(source: Source, columns: Sequence[str] = ()) -> Table:
    return next(blocks_of(source if columns else replace(source, aliases=()), Wanted(columns)))


def _numbered(width: int) -> tuple[str, ...]:
    return tuple(f"column{number + 1}" for number in range(width))
