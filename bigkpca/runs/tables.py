"""Writing result tables."""

import gzip
import os
import tempfile
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl

from bigkpca.errors import UserError
from bigkpca.runs.manifest import holds_run
from bigkpca.runs.replacing import require_replaceable
from bigkpca.runs.workbook import require_rows_fit, write_workbook
from bigkpca.store.files import files_at

_NOT_WRITTEN = {
    *(".xls", ".xlsb", ".xlsm", ".ods", ".numbers", ".doc", ".docx", ".html", ".pdf", ".json", ".jsonl", ".xml"),
    *(".arrow", ".feather", ".rds", ".rdata", ".sav", ".dta", ".npy", ".npz", ".pkl", ".h5", ".sqlite"),
    *(".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz"),
}
"""Endings that promise something other than TSV."""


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
    harmless = out.suffix.lower() in (".tsv", ".txt", ".gz", ".xlsx", ".parquet")
    if not harmless and any(holds_run(files_at(folder)) for folder in out.resolve().parents):
        raise UserError(f"{out} could take the place of a run's own file. End its name in .tsv, or choose another.")
    kind = Path(out.name.lower().removesuffix(".gz")).suffix
    if kind in _NOT_WRITTEN or (kind in (".xlsx", ".parquet") and kind != out.suffix.lower()):
        raise UserError(f"{out}: that format is not written. End --out in .tsv, .tsv.gz, .xlsx or .parquet.")
    if kind == ".csv":
        raise UserError(f"{out}: spreadsheets take words in a CSV file for dates or formulas. Use .xlsx, or else .tsv.")
    if out.suffix.lower() == ".xlsx":
        require_rows_fit(rows, out)


def save_table(
    pieces: Iterable[pl.DataFrame], out: Path, scratch: Path | None = None, *, echoes: bool = False, force: bool = False
) -> None:
    """Write a workbook, Parquet or else TSV, by the file's extension. The file appears only when it is whole.

    Until then it lies below `scratch`, which must be on the same file system, or beside `out`. A table that `echoes`
    begins with the columns of an input file. Without `force`, only an earlier table of its kind is replaced.
    """
    require_writable(out)
    pieces, target = iter(pieces), out.resolve()
    first = list(islice(pieces, 1))
    if not force:
        require_replaceable(out, first[0] if first else pl.DataFrame(), echoes)
    pieces = chain(first, pieces)
    with tempfile.TemporaryDirectory(".partial", f".{target.name}.", scratch or target.parent) as name:
        folder = Path(name)
        with (folder / "table").open("wb") as file:
            match out.suffix.lower():
                case ".xlsx":
                    write_workbook(pieces, file, folder, out)
                case ".parquet":
                    _write_parquet(pieces, file, folder)
                case ".gz":
                    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                        write_tsv(pieces, cast(BinaryIO, packed))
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
