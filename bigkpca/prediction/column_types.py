"""Restoring the types of the user's columns, which a run holds as text."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from bigkpca.job.keys import LexiconKeys
from bigkpca.lexicon.numbers import parse_numbers

Types = dict[str, type[pl.DataType]]

_MISSING = ["", "NA"]
_WHOLE = r"-?(0|[1-9][0-9]*)"
_NUMBER = rf"{_WHOLE}(\.[0-9]+)?([eE][+-][0-9]+)?"


def given_types(columns: Mapping[str, list[Any]]) -> Types:
    """Find the types of the columns that came from Python as numbers or as truth values."""
    types: Types = {}
    for name, values in columns.items():
        kinds = {kind for kind in set(map(type, values)) if kind.__name__ not in ("NoneType", "NAType")}
        for wanted, dtype in ((bool | np.bool_, pl.Boolean), (Integral, pl.Int64), (Real, pl.Float64)):
            if kinds and all(issubclass(kind, wanted) for kind in kinds):
                types.setdefault(name, dtype)
    return types


def written_types(lexicon: pl.DataFrame, keys: LexiconKeys) -> Types:
    """Infer the types of the weights and of plain numbers. `007`, `nan` and `1e5` may be words, and stay text."""
    types: Types = {}
    for column in lexicon.select(pl.col(pl.String)):
        cells = column.filter(~column.is_in(_MISSING))
        if len(cells) and cells.str.contains(f"^{_WHOLE}$").all():
            types[column.name] = pl.Int64
        elif column.name == keys.weight or (len(cells) and cells.str.contains(f"^{_NUMBER}$").all()):
            types[column.name] = pl.Float64
    return types


def typed(frame: pl.DataFrame, types: Types) -> pl.DataFrame:
    """Cast columns of text to their `types`. A column that does not fit its type stays text."""
    for name, dtype in types.items():
        # The user's column has been renamed if a column of results has taken its name.
        name = f"input_{name}" if f"input_{name}" in frame and f"input_{name}" not in types else name
        if frame.schema.get(name) == pl.String:
            with suppress(pl.exceptions.InvalidOperationError):
                frame = frame.with_columns(_cast(frame[name].replace(_MISSING, None), dtype))
    return frame


def _cast(cells: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    if dtype == pl.Boolean:
        return cells == "True"
    if dtype == pl.Float64 and cells.str.contains("[,'’\\s−]").any():
        values, faults, _ = parse_numbers(cells.fill_null(""), typed=False)
        if not faults.any():
            return pl.Series(cells.name, values)
    return cells.cast(dtype)
