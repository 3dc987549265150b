"""Writing result tables."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl

from bigkpca.errors import UserError
from bigkpca.prediction.output.atomic import guarded_write, require_place, require_replaceable
from bigkpca.prediction.output.workbook import write_workbook

_NOT_WRITTEN = {
    *(".xls", ".xlsb", ".xlsm", ".ods", ".numbers", ".doc", ".docx", ".html", ".pdf", ".json", ".jsonl", ".xml"),
    *(".arrow", ".feather", ".rds", ".rdata", ".sav", ".dta", ".npy", ".npz", ".pkl", ".h5", ".sqlite"),
    *(".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz"),
}
"""Endings that promise something other than TSV."""


def write_tsv(pieces: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Write TSV without quoting, so a tab or a line break within a cell becomes a space."""
    for number, piece in enumerate(pieces):
        flat = piece.with_columns(pl.col(pl.String).str.replace_all(r"[\t\r\n]", " "))
        text = flat.write_csv(separator="\t", quote_style="never", include_header=number == 0)
        file.write(text.encode())
    file.flush()


def require_writable(out: Path, source: Path | None = None, force: bool = False) -> None:
    """Raise unless a table may be saved as `out`. `source` is the file that it is made from."""
    require_place(out)
    if source is not None and out.exists() and source.exists() and out.samefile(source):
        raise UserError(f"{out} is also the input, which is never overwritten. Choose another --out.")
    kind = Path(out.name.lower().removesuffix(".gz")).suffix
    if kind in _NOT_WRITTEN or (kind in (".xlsx", ".parquet") and kind != out.suffix.lower()):
        raise UserError(f"{out}: that format is not written. End --out in .tsv, .tsv.gz, .xlsx or .parquet.")
    if kind == ".csv":
        raise UserError(f"{out}: spreadsheets take words in a CSV file for dates or formulas. Use .xlsx, or else .tsv.")
    require_replaceable(out, force)


def save_table(
    pieces: Iterable[pl.DataFrame],
    out: Path,
    source: Path | None = None,
    *,
    force: bool = False,
    scratch: Path | None = None,
) -> None:
    """Write a workbook, Parquet or else TSV, by the file's extension, if `require_writable` allows it."""
    require_writable(out, source, force)
    with guarded_write(out, force, scratch) as aside, aside.open("wb") as file:
        match out.suffix.lower():
            case ".xlsx":
                write_workbook(pieces, file, aside.parent, out)
            case ".parquet":
                _write_parquet(pieces, file)
            case ".gz":
                with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                    write_tsv(pieces, cast(BinaryIO, packed))
            case _:
                write_tsv(pieces, file)


def _write_parquet(pieces: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """PyArrow can append to a Parquet file, which Polars cannot, and it passes on the file's own errors."""
    from pyarrow.parquet import ParquetWriter

    tables = (piece.to_arrow() for piece in pieces)
    first = next(tables)
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
