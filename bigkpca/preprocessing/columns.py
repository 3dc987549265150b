"""The columns of a run's lexicon: the user's, and its own."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bigkpca.lexicon.columns import WRITTEN, is_reserved
from bigkpca.lexicon.table import Table

LEXICON = "lexicon"
"""The run's table. Columns that a task adds have names that begin with `#`."""
WEIGHT = "#weight"
TOKENS = "#tokens"
"""The weight column's numbers before any logarithm, if the job has one."""
FOLD = "#fold"
"""The fold in which a row is tested, or `NEVER`."""
NEVER = -1


def as_written(frame: pl.DataFrame) -> pl.DataFrame:
    """The lexicon with its capitals back."""
    kept = [column for column in frame.columns if column.startswith(WRITTEN)]
    return frame.with_columns(frame[column].alias(column.removeprefix(WRITTEN)) for column in kept).drop(kept)


def learnt_rows(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(pl.col(WEIGHT) > 0) if WEIGHT in frame.columns and not frame[WEIGHT].to_numpy().all() else frame


def users_columns(frame: pl.DataFrame) -> pl.DataFrame:
    return as_written(frame)[[column for column in frame.columns if not is_reserved(column)]]


def numbered(values: np.ndarray, prefix: str = "pc") -> pl.DataFrame:
    return pl.DataFrame(values, schema=[f"{prefix}{number + 1}" for number in range(values.shape[1])], orient="row")


def identities(frame: pl.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """A number from 0 for each distinct combination of values, (n_rows,)."""
    return frame[list(columns)].to_struct().rank("dense").to_numpy().astype(np.int64) - 1


def fold_sizes(table: Table) -> list[int]:
    if FOLD not in table.frame.columns:
        return []
    folds = table.frame[FOLD].to_numpy()
    return np.bincount(folds[folds != NEVER]).tolist()
