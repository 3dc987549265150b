"""Telling a file's format from its first lines, and whether it has a header."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import polars as pl
from rapidfuzz.distance import Indel

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted, is_usual_name
from bigkpca.lexicon.formats.choose import format_of
from bigkpca.lexicon.formats.lists import hyphen_of
from bigkpca.lexicon.formats.trees import COMMENT
from bigkpca.lexicon.guess.survey import ALIKE, NUMBER, Survey, most
from bigkpca.lexicon.read import blocks_of, gather_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import line_blocks

_LIKE_LISTS = ("trees", "cmudict", "aligner", "hyphenated")
"""A plain list of words or phones may pass for a file in these formats."""
_NAMES = {"number": "frequency", "code": "class", "category": "class", "split": "split", "tree": "tree"}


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
    if is_open and (format := _format_of_lines(lines := _lines(source), hyphenated)):
        return replace(source, format=format), []
    if is_open and most(lines.str.contains(r"^\([^\t]*\)$")) and lines[0].isidentifier():
        return source, [lines[0]]
    if is_open and _are_sentences(lines):
        return (source, [lines[0]]) if is_usual_name(lines[0]) else (replace(source, format="words"), ["sentence"])
    rows, names = _bare_rows(source), []
    if rows.width == 1 and is_text and (width := _spaced_width(rows.to_series())):
        rows = _first_block(replace(source, header=_numbered(width))).frame
        names = list(rows.row(0))
    if (evidence := header_evidence(rows)) > 0 or (evidence == 0 and rows.width > 1) or rows.is_empty():
        return source, names
    if is_open and (format := _format_of_columns(Survey(rows))):
        return replace(source, format=format), []
    return replace(source, header=_names(Survey(rows))), []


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
            found = _format_of_lines(_lines(source), False)
            fits = found == format or (format == "aligner" and found == "cmudict")
            fits |= format == "aligner" and _format_of_columns(Survey(_bare_rows(source))) == "wikipron"
        elif format == "words":
            fits = _are_sentences(lines := _lines(source)) and lines[0] not in Wanted(columns)
        else:
            rows = _bare_rows(source)
            if header and rows.width == 1 and _spaced_width(rows.to_series()) == len(header):
                rows = _first_block(alike).frame
            fits = (not header or rows.width == len(header)) and header_evidence(rows) <= 0
        if fits and len(table := _first_block(alike, columns)) > sum(len(bad.lines) for bad in table.bad or ()):
            return alike
    return source


def header_evidence(rows: pl.DataFrame) -> float:
    """Above 0 if the first row is unlike the others, and below 0 if it is like them."""
    if rows.is_empty():
        return 0
    first, table = rows.row(0, named=True), Survey(rows[1:])
    evidence = 3.0 * sum(map(is_usual_name, first.values())) / min(rows.width, 3)
    if len(rows) < 4:
        return evidence
    evidence += sum(_unlike(cell, table, name) for name, cell in first.items())
    for a, b in combinations(table.named("text", "category")[:6], 2):
        if table.similarity(a, b) > ALIKE:
            evidence += -1 if Indel.normalized_similarity(first[a], first[b]) > ALIKE else 0.5
    words = rows.to_series().str.to_lowercase()
    if len(rows) > 20 and words[1:].n_unique() > 10 and words[1:].is_sorted():
        evidence += -2 if words[0] <= words[1] else 2
    return evidence


def _unlike(cell: str, table: Survey, name: str) -> float:
    """How far a first cell looks like its column's name."""
    cells, kind = table.frame[name].filter(table.frame[name] != ""), table.kinds[name]
    if not cell:
        return 3 if len(cells) == len(table.frame) else 0
    if kind in ("number", "code"):
        return -3 if pl.Series([cell]).str.contains(NUMBER).item() else 3 * (cell not in cells)
    if kind == "tree":
        return -3 if cell.startswith("(") else 3
    if kind != "text" and len(cells) > 2 * cells.n_unique():
        return -3 if cell in cells else 2 * (len(cells) > 10 * cells.n_unique())
    if table.symbols(name) == "spaces":
        return -3 if " " in cell and not is_usual_name(cell) else 3 * (len(cell) > 3)
    letters = set(cells.str.join("").item())
    return 2 * (len(cells) > 50 and _odd(cell, letters))


def _odd(cell: str, letters: set[str]) -> bool:
    """One rare letter makes no header, but a capital, a digit or an underscore does, as does another script."""
    unseen = [letter for letter in cell if letter not in letters]
    capital = cell[0].isupper() and not any(letter.isupper() for letter in letters)
    return capital or len(unseen) > len(cell) / 2 or any(letter.isdigit() or letter == "_" for letter in unseen)


def _format_of_lines(lines: pl.Series, hyphenated: bool) -> str | None:
    if lines.is_empty():
        return None
    if lines[0] == "MNCL":
        return "festival"
    if (entries := lines.filter(~lines.str.contains(COMMENT + "|^/~?\\*"))).is_empty():
        return None
    if most(entries.str.contains(r"^\d+([-.]\d+)?(\t[^\t]*){9}$")) and lines.str.starts_with("# ").any():
        return "conllu"
    if entries[0].lstrip().startswith("(") and most(entries.str.contains(r"^\s*\(|^\s*\)+$")):
        return None if most(entries.str.contains(r"\)\t[^\s(]")) else "trees"
    if most(entries.str.contains(r"^\S+( \d+)? +([A-Z]{1,2} )*[A-Z]{2}[012]( [A-Z]{1,2}[012]?)*\s*$")):
        return "cmudict" if most(entries.str.contains(r"^(\S{4}|\S*[A-Z]{3}|\S*[a-z])")) else None
    # A word has more letters than any phone has.
    word, phone = r"^\S*?(?:[\p{L}--\p{Lm}]\S*?){3}\S*", r"[^\s,;]{1,3}[\p{M}\p{Lm}]*"
    if most(entries.str.contains(rf"{word}( +(\d\.\d+ )?|(\t[\d.]+)+\t){phone}( {phone}){{2,}}\s*$")):
        return "aligner"
    if not most(entries.str.contains(r"[\t,;]")) and (mark := hyphen_of(entries)):
        is_list = not most(entries.str.contains(r"[\s\d]"))
        usual = mark in "-‐·‧•\u00ad" and most(entries.str.contains(mark, literal=True))
        return "hyphenated" if is_list and (hyphenated or usual) else None
    return None


def _are_sentences(lines: pl.Series) -> bool:
    """Unlike a table's rows, some of them have no comma."""
    if most(lines.str.contains("\t")) or _spaced_width(lines[1:]):
        return False
    tabular = any(lines.str.contains(mark, literal=True).sum() > 0.95 * len(lines) for mark in ",;|")
    return not tabular and Survey(lines.to_frame()).holds_sentences(lines.name)


def _format_of_columns(table: Survey) -> str | None:
    names = table.frame.columns
    if len(names) == 2 and [table.symbols(name) == "spaces" for name in names] == [False, True]:
        return "wikipron"
    bundles = [most(table.cells(name).str.contains(r"^[A-Z][A-Z.]*;[A-Z0-9]|^pos=")) for name in names]
    return "unimorph" if len(names) == 3 and sorted(bundles[1:]) == [False, True] else None


def _spaced_width(lines: pl.Series) -> int | None:
    """Spaces separate columns if all lines have equally many, as in a frequency list."""
    counts = lines.str.count_matches(r"\S+")
    return counts[0] if len(lines) > 3 and counts.n_unique() == 1 and counts[0] > 1 else None


def _names(table: Survey) -> tuple[str, ...]:
    names: list[str] = []
    first = next(iter(table.named("text") or table.named("category")), None)
    for number, (column, kind) in enumerate(table.kinds.items(), 1):
        if kind == "number" and table.frame[column].cast(pl.Float64, strict=False).is_sorted():
            name = "id"
        elif kind == "text" or column == first:
            spoken, long = table.symbols(column) == "spaces", table.holds_sentences(column)
            name = "phones" if spoken else "sentence" if long else "word" if column == first else "form"
        else:
            name = _NAMES.get(kind, "column")
        names.append(f"{name}{number}" if name in names or name == "column" else name)
    return tuple(names)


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
