"""The columns of a run's lexicon: the user's, and its own."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.columns import WRITTEN, is_reserved
from bigkpca.lexicon.table import Table

LEXICON = "lexicon"
"""The name of the run's table. Columns that a task adds have names that begin with `#`."""
WEIGHT = "#weight"
TOKENS = "#tokens"
"""The weight column's numbers before any logarithm, if the job has one."""
FOLD = "#fold"
"""The fold in which a row is tested, or `NEVER`."""
NEVER = -1
ROW = "#row"
"""A row's place in the lexicon, in a table of only some rows."""


def as_written(frame: pl.DataFrame) -> pl.DataFrame:
    """Restore the columns whose capitals or order of tags were changed for the model."""
    kept = [column for column in frame.columns if column.startswith(WRITTEN)]
    return frame.with_columns(frame[column].alias(column.removeprefix(WRITTEN)) for column in kept).drop(kept)


def written_blocks(blocks: Blocks) -> Blocks:
    """Do as `as_written` for a table in blocks."""
    kept = {column.removeprefix(WRITTEN): column for column in blocks.columns if column.startswith(WRITTEN)}
    return blocks.aliased(kept).select(*(column for column in blocks.columns if column not in kept.values()))


def learnt_blocks(blocks: Blocks) -> Blocks:
    """Keep the rows that have a weight above 0."""
    if WEIGHT not in blocks.columns or blocks.remembered(_count_positive, WEIGHT) == len(blocks):
        return blocks
    return blocks.where(lambda weights: weights > 0, WEIGHT)


def learnt_count(table: Table) -> int:
    """Count the rows that have a weight above 0."""
    return table.blocks.remembered(_count_positive, WEIGHT) if WEIGHT in table.columns else len(table)


def _count_positive(blocks: Blocks, column: str) -> int:
    return blocks.count(lambda weights: weights > 0, column)


def users_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Keep only the user's columns, as they were written."""
    return as_written(frame)[[column for column in frame.columns if not is_reserved(column)]]


def numbered(values: np.ndarray, prefix: str = "pc") -> pl.DataFrame:
    """Turn (n_rows, n_columns) into a table with the columns pc1, pc2 and so on."""
    return pl.DataFrame(values, schema=[f"{prefix}{number + 1}" for number in range(values.shape[1])], orient="row")


def identities(frame: pl.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Number the distinct combinations of values in some columns from 0, and give each row's number, (n_rows,)."""
    return frame[list(columns)].to_struct().rank("dense").to_numpy().astype(np.int64) - 1


def fold_sizes(table: Table) -> list[int]:
    """Count the rows that each fold holds out. The list is empty if the job has no split."""
    if FOLD not in table.columns:
        return []
    sizes = dict(table.blocks.counts(FOLD).iter_rows())
    return [sizes.get(fold, 0) for fold in range(max(sizes) + 1)]
