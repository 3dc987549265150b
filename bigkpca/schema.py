"""The schema of the tables that `predict` and `score` give.

Shared code finds a column and its properties here, and never by its spelling. A task may add further columns, such
as `distance`. Those pass through unchanged, and need an entry only if they are to have one of these properties.
"""

from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, Literal

import polars as pl


@dataclass(frozen=True)
class Column:
    """A column of results. If it describes an answer, `--top` repeats it as `NAME_2`, `NAME_3` and so on."""

    name: str
    dtype: type[pl.DataType]
    takes_capitals: bool = False
    """Whether it holds forms, which get the capitals of the word that was asked about."""
    pooling: Literal["mean", "max", "first"] = "first"
    """How `score` combines its values for the several imputations of one row. The mean is weighted."""
    internal: bool = False
    """Whether it is dropped before the user sees the table."""

    def name_at(self, rank: int) -> str:
        """Name the column for the answer of this rank, counted from 1."""
        return self.name if rank == 1 else f"{self.name}_{rank}"

    def names_in(self, results: pl.DataFrame) -> list[str]:
        """Name the column at each rank that the results have, best first."""
        return list(takewhile(set(results.columns).__contains__, map(self.name_at, count(1))))

    def of(self, values: Any, rank: int = 1) -> pl.Series:
        """Make the column from its values. NaN in an array stands for a missing number."""
        return pl.Series(self.name_at(rank), values, self.dtype, nan_to_null=True)


PREDICTION = Column("prediction", pl.String, takes_capitals=True)
PROBABILITY = Column("probability", pl.Float64, pooling="mean")
ACTIVATION = Column("activation", pl.Float64)
CORRELATION = Column("correlation", pl.Float64)
REACHABLE = Column("reachable", pl.Boolean, pooling="max")
CHANGE = Column("#change", pl.String, internal=True)
"""It says how an unreachable answer differs from the model's nearest one, for a note."""
UNKNOWN = Column("unknown", pl.String)

COLUMNS = (PREDICTION, PROBABILITY, ACTIVATION, CORRELATION, REACHABLE, CHANGE, UNKNOWN)


def declared(results: pl.DataFrame) -> dict[str, Column]:
    """Find the schema's columns, at any rank, among a model's results. Those must not include the user's columns."""
    return {name: column for column in COLUMNS for name in column.names_in(results)}


def without_internal(results: pl.DataFrame) -> pl.DataFrame:
    return results.drop(name for name, column in declared(results).items() if column.internal)
