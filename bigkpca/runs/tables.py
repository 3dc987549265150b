"""Writing result tables."""

from collections.abc import Iterable
from typing import BinaryIO

import polars as pl


def write_tsv(pieces: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """There is no quoting, so a tab or a line break within a cell becomes a space."""
    for number, piece in enumerate(pieces):
        flat = piece.with_columns(pl.col(pl.String).str.replace_all(r"[\t\r\n]", " "))
        text = flat.write_csv(separator="\t", quote_style="never", include_header=number == 0)
        file.write(text.encode())
    file.flush()
