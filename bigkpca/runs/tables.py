"""Writing result tables."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from bigkpca.errors import UserError
from bigkpca.runs.manifest import holds_run
from bigkpca.runs.workbook import require_rows_fit, write_workbook
from bigkpca.store.files import files_at


def write_tsv(pieces: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """There is no quoting, so a tab or a line break within a cell becomes a space."""
    for number, piece in enumerate(pieces):
        flat = piece.with_columns(pl.col(pl.String).str.replace_all(r"[\t\r\n]", " "))
        text = flat.write_csv(separator="\t", quote_style="never", include_header=number == 0)
        file.write(text.encode())
    file.flush()


def require_writable(out: Path, source: Path | None = None, rows: int = 0) -> None:
    """Raise unless a table of so many rows may be saved as `out`. `source` is the file that it is made from."""
    if not out.resolve().parent.is_dir():
        raise UserError(f"{out}: the folder {out.resolve().parent} does not exist. Create it, or choose another --out.")
    if out.exists() and not out.is_file():
        raise UserError(f"{out} is a folder or a device. Give --out a file's name, or leave it out to print the table.")
    if source is not None and out.exists() and source.exists() and out.samefile(source):
        raise UserError(f"{out} is also the input, which is never overwritten. Choose another --out.")
    harmless = out.suffix.lower() in (".tsv", ".txt", ".xlsx", ".parquet")
    if not harmless and any(holds_run(files_at(folder)) for folder in out.resolve().parents):
        raise UserError(f"{out} could take the place of a run's own file. End its name in .tsv, or choose another.")
    if out.suffix.lower() == ".csv":
        raise UserError(f"{out}: spreadsheets take words in a CSV file for dates or formulas. Use .xlsx, or else .tsv.")
    if out.suffix.lower() == ".xlsx":
        require_rows_fit(rows, out)


def save_table(pieces: Iterable[pl.DataFrame], out: Path, scratch: Path | None = None) -> None:
    """Write a workbook, Parquet or else TSV, by the file's extension. The file appears only when it is whole.

    Until then it lies below `scratch`, which must be on the same file system, or beside `out`.
    """
    require_writable(out)
    target = out.resolve()
    with tempfile.TemporaryDirectory(".partial", f".{target.name}.", scratch or target.parent) as name:
        folder = Path(name)
        with (folder / "table").open("wb") as file:
            match out.suffix.lower():
                case ".xlsx":
                    write_workbook(pieces, file, folder, out)
                case ".parquet":
                    _write_parquet(pieces, file, folder)
                case _:
                    write_tsv(pieces, file)
            file.flush()
            os.fsync(file.fileno())
        (folder / "table").replace(target)


def _write_parquet(pieces: Iterable[pl.DataFrame], file: BinaryIO, folder: Path) -> None:
    """Polars cannot append to a Parquet file, but it can stream many files into one."""
    paths = []
    for number, piece in enumerate(pieces):
        paths.append(folder / f"{number}.parquet")
        piece.write_parquet(paths[-1], compression="lz4")
    pl.scan_parquet(paths, glob=False, hive_partitioning=False).sink_parquet(file, row_group_size=16_384)
