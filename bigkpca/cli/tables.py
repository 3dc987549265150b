"""Printing or saving a command's table and notes."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    import polars as pl

    from bigkpca.lexicon.table import Table

TableOut = Annotated[Path | None, Option(metavar="FILE", help="Save the table: as .xlsx, .parquet, .tsv.gz or TSV.")]
Force = Annotated[bool, Option("--force", help="Replace any file, and not only an unchanged earlier output.")]


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def printing_notes(tables: Iterable["Table"]) -> Iterator["Table"]:
    for table in tables:
        print_notes(table.notes)
        yield table


def print_or_save(
    pieces: Iterable["pl.DataFrame"], out: Path | None = None, made_from: Path | None = None, *, force: bool = False
) -> None:
    """Print a table, or save it as `out`."""
    from bigkpca.prediction.output.tables import save_table, write_tsv

    if out is None:
        write_tsv(pieces, sys.stdout.buffer)
    else:
        save_table(pieces, out, made_from, force=force)
