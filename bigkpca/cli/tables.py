"""Options for the tables that commands read or write."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bigkpca.lexicon.source import Source

if TYPE_CHECKING:
    import polars as pl

    from bigkpca.lexicon.table import Table

Format = Annotated[str, Option(help="The file's format.")]
Encoding = Annotated[str, Option(help="The file's encoding.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or counted from 1.")]
TableOut = Annotated[Path | None, Option(metavar="FILE", help="Save the table: as .xlsx, as .parquet, or else as TSV.")]


def source_of(file: Path, format: str, encoding: str, sheet: str | None) -> Source:
    return Source(file, format, encoding, int(sheet) if sheet and sheet.isdecimal() else sheet)


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def with_notes_told(tables: Iterable["Table"]) -> Iterator["Table"]:
    for table in tables:
        tell(table.notes)
        yield table


def emit(pieces: Iterable["pl.DataFrame"], out: Path | None = None, made_from: Path | None = None) -> None:
    """Print a table, or save it as `out`."""
    from bigkpca.runs.tables import require_writable, save_table, write_tsv

    if out is None:
        write_tsv(pieces, sys.stdout.buffer)
    else:
        require_writable(out, made_from)
        save_table(pieces, out)
