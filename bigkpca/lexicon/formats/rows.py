"""The last step of every reader: from parsed rows to a clean table."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE


def to_table(name: object, rows: pl.DataFrame, notes: Iterable[str] = ()) -> Table:
    """Clean the cells of rows that carry their line numbers, and drop the rows that are wholly empty."""
    cells = rows.drop(LINE).select(pl.all().cast(pl.String).fill_null("").str.strip_chars().str.normalize("NFC"))
    table = Table(str(name), cells, rows[LINE].to_numpy().astype(np.int64), tuple(notes))
    filled = cells.select(pl.any_horizontal(pl.all() != "")).to_series()
    return table if filled.all() else table.take(filled)


def refuse_rows(name: object, rows: pl.DataFrame, bad: pl.Expr, message: str) -> None:
    """Raise for the first row where `bad` holds."""
    if (found := rows.filter(bad)).height:
        raise UserError(f"{name}:{found[LINE][0]}: {message}")
