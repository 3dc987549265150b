"""Python's containers as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import name_key
from bigkpca.lexicon.table import Table


def as_table(rows: Any, columns: Sequence[str]) -> Table:
    """A dict or data frame must hold `columns`. Any other sequence holds words, or a row of `columns` for each."""
    named = named_columns(rows, columns)
    if missing := [column for column in columns if column not in named]:
        raise UserError(f'The rows have no column "{missing[0]}". They need: {", ".join(columns)}.')
    if len({len(values) for values in named.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(values):,}" for name, values in named.items())
        raise UserError(f"The columns differ in length: {sizes}.")
    frame = pl.DataFrame([_texts(name, values, name in columns) for name, values in named.items()])
    return Table("rows", frame, np.arange(1, frame.height + 1), typed=True)


def named_columns(rows: Any, columns: Sequence[str]) -> dict[str, list[Any]]:
    if isinstance(rows, str | bytes):
        raise UserError("Pass a list of words, not a single string.")
    if isinstance(rows, Mapping) or hasattr(rows, "columns"):
        return {str(name): listed(rows[name]) for name in getattr(rows, "columns", rows)}
    values = listed(rows)
    if not any(isinstance(row, list | tuple) for row in values[:1]):
        return dict.fromkeys(columns[:1] if values else columns, values)
    if any(not isinstance(row, list | tuple) or len(row) != len(columns) for row in values):
        raise UserError(f"Each row must have one value for each of: {', '.join(columns)}.")
    return dict(zip(columns, map(list, zip(*values, strict=True)), strict=True))


def respelt(given: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The same values, with each key that differs from one of `names` only as in letter case spelt as that one."""
    known = {name_key(name): name for name in names}
    return {key if key in names else known.get(name_key(key), key): value for key, value in given.items()}


def listed(values: Any) -> list[Any]:
    return values.tolist() if hasattr(values, "tolist") else list(values)


def one_column(name: str, values: Any) -> list[Any]:
    """A sequence, or a table of one column."""
    if values is None:
        raise UserError(f'The values of "{name}" are missing.')
    columns = list(named_columns(values, [name]).values())
    if len(columns) != 1:
        raise UserError(f'"{name}" must be one column, and not {len(columns)}.')
    return columns[0]


def _texts(name: str, values: list[Any], required: bool) -> pl.Series:
    def text(row: int, value: Any) -> str:
        if value is None or str(value) in ("nan", "<NA>"):
            if required:
                raise UserError(
                    f'Row {row + 1} has no value for "{name}". '
                    "pandas reads the words null, nan, None and NA as missing unless keep_default_na=False."
                )
            return ""
        if required and isinstance(value, bytes | list | tuple | set):
            raise UserError(f'Row {row + 1} of "{name}" is of type {type(value).__name__}. Give a string or a number.')
        # An array or a missing value turns whole numbers into floats, and they must stay the same category.
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    texts = [value if isinstance(value, str) else text(row, value) for row, value in enumerate(values)]
    return pl.Series(texts, dtype=pl.String).str.normalize("NFC").str.strip_chars().alias(name)
