"""Reading a column of numbers, whichever way its author writes decimals."""

import numpy as np
import polars as pl

from bigkpca.lexicon.blocks import Blocks

AMBIGUOUS = "may have decimals or thousands. Remove the thousands mark, or add a final 0."
MISSING = ["", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", ".", "-", "?"]
"""These stand for a missing number in files from R, pandas, spreadsheets, databases and SPSS."""


def parse_numbers(cells: pl.Series, typed: bool) -> tuple[np.ndarray, np.ndarray, str]:
    """Parse text (n,) into float64 (n,), and also return a mask (n,) of the faulty cells and the reason."""
    return parse_column(Blocks.of(cells.to_frame("cells")), "cells", typed)


def parse_column(blocks: Blocks, column: str, typed: bool) -> tuple[np.ndarray, np.ndarray, str]:
    """Do as `parse_numbers` for a column in blocks. All rows decide whether 1,234 has decimals or thousands."""
    point = blocks.per_row(lambda cells: _read(cells, ".", ","), column)
    bad_point = ~np.isfinite(point)
    bad_comma = blocks.per_row(lambda cells: ~np.isfinite(_read(cells, ",", ".")), column)
    if (neither := bad_point & bad_comma).any():
        return point, neither, "is not a finite number. Write one such as 12 or 0.5, or remove the row."
    if bad_point.any() and bad_comma.any():
        rarer = min(bad_comma, bad_point, key=np.count_nonzero)
        return point, rarer, "has another decimal mark than other rows. Use either points or commas throughout."
    if bad_point.any():
        return blocks.per_row(lambda cells: _read(cells, ",", "."), column), bad_comma, ""
    # A column in which every number has three digits after a point was rounded, not grouped.
    if bad_comma.any() or not blocks.any(lambda cells: ~cells.str.contains(".", literal=True), column):
        return point, bad_point, ""
    ambiguous = rf"^[+−-]?[1-9]\d{{0,2}}[{',' if typed else '.,'}]\d{{3}}$"
    return point, blocks.per_row(lambda cells: cells.str.contains(ambiguous), column), AMBIGUOUS


def _read(text: pl.Series, decimal: str, thousands: str) -> np.ndarray:
    """Parse the numbers under one convention, with NaN where a cell does not follow it."""
    text = text.str.replace("−", "-", literal=True)
    group = rf"[{thousands}'’\s]"
    grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal}]\d*)?$")
    if grouped.any():
        text = text.str.replace_all(group, "").zip_with(grouped, text)
    if decimal == ",":
        text = text.str.replace_many([".", ","], ["!", "."])
    return text.cast(pl.Float64, strict=False).to_numpy(writable=True)
