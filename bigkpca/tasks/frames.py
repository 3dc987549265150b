"""Putting results beside the user's columns."""

import re

import numpy as np
import polars as pl


def is_reserved(column: str) -> bool:
    """Whether a name has the form of those that tasks add to the lexicon."""
    return bool(re.fullmatch(r"#[a-z][a-z0-9-]*", column))


def users_columns(frame: pl.DataFrame) -> pl.DataFrame:
    return frame[[column for column in frame.columns if not is_reserved(column)]]


def beside(frame: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The new columns after the user's. They keep their names, so a column of the user's gives way on a clash."""
    taken, renamed = {*frame.columns, *new.columns}, {}
    for column in set(frame.columns) & set(new.columns):
        renamed[column] = next(name for n in range(1, len(taken) + 1) if (name := "input_" * n + column) not in taken)
    return frame.rename(renamed).hstack(new)


def numbered(values: np.ndarray, prefix: str = "pc") -> pl.DataFrame:
    return pl.DataFrame(values, schema=[f"{prefix}{number + 1}" for number in range(values.shape[1])], orient="row")
