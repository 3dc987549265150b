"""A user's table of similarities between symbols."""

import unicodedata
from functools import lru_cache

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.kernels.checks import require_number, require_semidefinite

Entries = tuple[tuple[str, str, float], ...]

_MAX_SYMBOLS = 400


def read_entries(frame: pl.DataFrame, path: str) -> Entries:
    """Read a square table whose header and first column list the symbols, or rows of two symbols and a number."""
    symbols = frame.to_series().to_list() if frame.width else []

    def numbers(column: str, others: list[str]) -> list[tuple[str, str, float | str]]:
        cells = frame[column].fill_null("")
        values = cells.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
        # A cell that is no number goes on as it is, to be named by the check of its entry.
        rows = zip(symbols, others, cells, values, strict=True)
        return [(a, b, f'"{cell}"' if value is None else value) for a, b, cell, value in rows if cell]

    try:
        if symbols and sorted(frame.columns[1:]) == sorted(map(str, symbols)):
            return checked_entries([e for column in frame.columns[1:] for e in numbers(column, [column] * len(frame))])
        if symbols and frame.width == 3:
            if (header := pl.Series(frame.columns[2:]).cast(pl.Float64, strict=False)[0]) is not None:
                raise UserError(f"the first row ends in the number {header}. Add a header such as: a, b, similarity.")
            return checked_entries(numbers(frame.columns[2], frame.to_series(1).to_list()))
        raise UserError(
            "a similarity table has a header, and then either rows of two symbols and a number, "
            "or a square of numbers with the same symbols in its header and its first column."
        )
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def checked_entries(table: object) -> Entries:
    """Check a table and make it canonical: sorted, each pair once, and without entries that equal the default."""
    if not isinstance(table, list | tuple) or not all(map(_is_entry, table)):
        raise UserError('`table` is a path in quotes, or entries such as [["p", "b", 0.5], ["t", "d", 0.5]]')
    values: dict[tuple[str, str], float] = {}
    for *pair, value in table:
        a, b = sorted(unicodedata.normalize("NFC", symbol) for symbol in pair)
        require_number(f'the similarity of "{a}" and "{b}"', value, -1, 1)
        if values.setdefault((a, b), float(value)) != value:
            raise UserError(f'the similarity of "{a}" and "{b}" is both {values[a, b]} and {value}. Keep one.')
    entries = tuple(sorted((a, b, value) for (a, b), value in values.items() if value != (a == b)))
    if len({symbol for entry in entries for symbol in entry[:2]}) > _MAX_SYMBOLS:
        raise UserError(f"a similarity table may have {_MAX_SYMBOLS} symbols at most")
    fix = "Shrink the similarities between different symbols."
    require_semidefinite("the similarity table", table_similarities(entries)[1], fix)
    return entries


@lru_cache(maxsize=8)
def table_similarities(entries: Entries) -> tuple[list[str], np.ndarray]:
    """The symbols and their (n_symbols, n_symbols) matrix. Unless listed, a symbol has 1 with itself and else 0."""
    symbols = sorted({symbol for entry in entries for symbol in entry[:2]})
    ids, matrix = {symbol: number for number, symbol in enumerate(symbols)}, np.eye(len(symbols))
    for a, b, value in entries:
        matrix[ids[a], ids[b]] = matrix[ids[b], ids[a]] = value
    return symbols, matrix


def _is_entry(entry: object) -> bool:
    return (
        isinstance(entry, list | tuple)
        and len(entry) == 3
        and all(isinstance(symbol, str) and "\0" not in symbol for symbol in entry[:2])
    )
