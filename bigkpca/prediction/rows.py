"""Converting Python's lists, dicts and data frames to tables of text."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bigkpca.errors import UserError, suggest, warn
from bigkpca.lexicon.columns import Wanted, name_key
from bigkpca.lexicon.table import Table
from bigkpca.prediction.column_types import Types, typed

WORD, TARGET, FORM = "word", "target", "form"
"""The names that estimators give to columns that come without one."""


def as_table(rows: Any, columns: Sequence[str], filled: Sequence[str] = ()) -> Table:
    """Convert a dict or data frame that has `columns`, or a sequence of words or of tuples of `columns`.

    A missing value becomes an empty cell. It is an error in the first of the `columns` and in the `filled` ones.
    """
    named = named_columns(rows, columns)
    if missing := [column for column in columns if column not in named]:
        raise UserError(f'The rows have no column "{missing[0]}". They need: {", ".join(columns)}.')
    if len({len(values) for values in named.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(values):,}" for name, values in named.items())
        raise UserError(f"The columns differ in length: {sizes}.")
    filled = [*columns[:1], *filled]
    frame = pl.DataFrame([_texts(name, values, name in columns, name in filled) for name, values in named.items()])
    return Table("rows", frame, np.arange(1, frame.height + 1), typed=True)


@dataclass(frozen=True)
class UserRows:
    """A user's rows under the run's column names.

    `names` maps the user's names to the run's, and `types` has the original types by the user's names.
    """

    table: Table
    names: dict[str, str]
    types: Types

    @classmethod
    def of(cls, named: dict[str, list[Any]], needed: Sequence[str], names: dict[str, str], types: Types) -> "UserRows":
        # If another column already has one of the run's names, it is renamed until the results are returned.
        names = names | {ours: f"#own {ours}" for ours in names.values() if ours in named and ours not in names}
        return cls(as_table({names.get(name, name): values for name, values in named.items()}, needed), names, types)

    def restore_columns(self, answers: pl.DataFrame) -> pl.DataFrame:
        """Give the user's columns in the results their original names and types."""
        new = set(answers.columns) - set(self.names.values())
        back = {ours: "input_" * (theirs in new) + theirs for theirs, ours in self.names.items()}
        return typed(answers.rename(back, strict=False) if back else answers, self.types)


def match_columns(
    given: Sequence[str], needed: Sequence[str], aliases: Mapping[str, str], optional: Sequence[str] = ()
) -> dict[str, str]:
    """Map `given` column names to the run's: by `aliases`, by ignoring case, or as the only ones left."""
    known, keys = [*needed, *optional], {name_key(name): name for name in given}
    wanted = {name: aliases.get(name, name) for name in known}
    found = {name: alias if alias in given else keys.get(name_key(alias)) for name, alias in wanted.items()}
    names = {theirs: ours for ours, theirs in found.items() if theirs is not None}
    missing, spare = [name for name in needed if name not in names.values()], [n for n in given if n not in names]
    if len(missing) == len(spare) and all(name in (WORD, TARGET, FORM) and name not in aliases for name in missing):
        names |= dict(zip(spare, missing, strict=True))
    elif missing:
        raise UserError(
            f'The rows have no column "{wanted[missing[0]]}". They need: {", ".join(wanted[name] for name in needed)}. '
            f'If it has another name, rename it, or give the run columns={{"{missing[0]}": "NAME"}}.'
        )
    return {theirs: ours for theirs, ours in names.items() if theirs != ours}


def materialized(rows: Any) -> Any:
    """Convert a lazy frame or an Arrow table to a data frame, and return anything else as it is."""
    if isinstance(rows, pl.LazyFrame):
        return rows.collect()
    return pl.DataFrame(rows) if hasattr(rows, "column_names") and hasattr(rows, "__arrow_c_stream__") else rows


def is_table(rows: Any) -> bool:
    """Say whether the rows come as named columns."""
    return isinstance(rows, Mapping) or hasattr(rows, "columns")


def named_columns(rows: Any, columns: Sequence[str]) -> dict[str, list[Any]]:
    """Convert any supported container to a list for each column. `columns` names those that have no name."""
    if isinstance(rows, str | bytes):
        raise UserError("Pass a list of words, not a single string.")
    if is_table(rows := materialized(rows)):
        names = list(getattr(rows, "columns", rows))
        for name in (name for name, count in Counter(map(str, names)).items() if count > 1):
            raise UserError(f'Several columns are called "{name}". Rename or drop all but one.')
        if any(isinstance(rows[name], str) for name in names):
            raise UserError("Give each column as a list, not as a single string.")
        return {str(name): as_list(rows[name]) for name in names}
    values = as_list(rows)
    if not any(isinstance(row, list | tuple) for row in values[:1]):
        return dict.fromkeys(columns[:1] if values else columns, values)
    if any(not isinstance(row, list | tuple) or len(row) != len(columns) for row in values):
        raise UserError(f"Each row must have one value for each of: {', '.join(columns)}.")
    return dict(zip(columns, map(list, zip(*values, strict=True)), strict=True))


def with_gaps(rows: Any, columns: Sequence[str], gaps: Sequence[str]) -> Any:
    """Add to a table, as empty columns, those of the `gaps` among its `columns` that were left out."""
    if not gaps or not is_table(rows := materialized(rows)):
        return rows
    named, wanted = named_columns(rows, columns), Wanted(columns)
    absent = wanted.left_out(list(named), gaps)
    for note in wanted.left_out_notes(list(named), absent, "The rows"):
        warn(note)
    return named | {name: [""] * len(next(iter(named.values()))) for name in absent}


def match_keys(given: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Respell each key that differs from one of the `names` only in details such as letter case."""
    known = {name_key(name): name for name in names}
    return {key if key in names else known.get(name_key(key), key): value for key, value in given.items()}


def as_list(values: Any) -> list[Any]:
    """Convert a sequence, array or Series to a list of Python values."""
    if isinstance(values, pl.Series):
        return values.to_list()
    if hasattr(values, "to_pylist"):  # The items of an Arrow array are not Python's own.
        return values.to_pylist()
    if not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise UserError(f"Pass a list, an array, a Series or a data frame, not {type(values).__name__}.")
    return values.tolist() if hasattr(values, "tolist") else list(values)


def one_column(name: str, values: Any) -> list[Any]:
    """Convert a sequence, or a table of one column, to a list."""
    if values is None:
        raise UserError(f'The values of "{name}" are missing.')
    columns = list(named_columns(values, [name]).values())
    if len(columns) != 1:
        raise UserError(f'"{name}" must be one column, and not {len(columns)}.')
    return columns[0]


def _texts(name: str, values: list[Any], required: bool, filled: bool) -> pl.Series:
    def text(row: int, value: Any) -> str:
        if value is None or str(value) in ("nan", "<NA>", "NaT"):
            if filled:
                raise UserError(
                    f'Row {row + 1} has no value for "{name}". '
                    "pandas reads the words null, nan, None and NA as missing unless keep_default_na=False."
                )
            return ""
        if required and isinstance(value, bytes | list | tuple | set):
            raise UserError(f'Row {row + 1} of "{name}" is of type {type(value).__name__}. Give a string or a number.')
        # An array or a missing value turns whole numbers into floats, and they must stay the same category.
        return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)

    kinds = set(map(type, values))
    if kinds == {int}:
        with suppress(TypeError, OverflowError):
            return pl.Series(name, values, pl.Int64).cast(pl.String)
    if kinds != {str}:
        values = [value if isinstance(value, str) else text(row, value) for row, value in enumerate(values)]
    return pl.Series(values, dtype=pl.String).str.normalize("NFC").str.strip_chars().alias(name)


def one_row(word: str, given: Mapping[str, str], required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Make a table of one row, with the word in the first of the `required` columns."""
    first, *others = required
    given = match_keys(given, known := [*others, *optional])
    for column in given.keys() - known:
        raise UserError(f'The model does not read a column "{column}". {suggest(column, known or [first])}')
    for column in (column for column in others if column not in given):
        raise UserError(f'The model also reads "{column}". Give its value, as in {column}=VALUE.')
    return as_table({first: [word]} | {column: [value] for column, value in given.items()}, required)
