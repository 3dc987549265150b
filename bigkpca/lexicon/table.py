"""Rows of text that remember where they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.numbers import parse_numbers


@dataclass(frozen=True)
class Table:
    """What every reader gives. Cells are NFC strings without outer spaces, and never null.

    `lines` (n_rows,) holds each row's line in the file, and `notes` what the user should be told.
    `typed` says that the file stored numbers as numbers, so that 1.234 cannot mean a thousand.
    """

    name: str
    frame: pl.DataFrame
    lines: np.ndarray
    notes: tuple[str, ...] = ()
    typed: bool = False

    def __len__(self) -> int:
        return self.frame.height

    def take(self, rows: np.ndarray | pl.Series | Sequence[int] | slice) -> "Table":
        """The rows picked by indices, by a slice or by a Boolean mask (n_rows,)."""
        if isinstance(rows, slice):
            return replace(self, frame=self.frame[rows], lines=self.lines[rows])
        picked = np.asarray(rows)
        indices = np.flatnonzero(picked) if picked.dtype == bool else picked.astype(np.int64)
        return replace(self, frame=self.frame[indices], lines=self.lines[indices])

    def error(self, row: int, message: str) -> UserError:
        """An error to raise, which names the file and this row's line."""
        return UserError(f"{self.name}:{self.lines[row]}: {message}")

    def noting(self, found: np.ndarray, what: str, shown: str | None = None) -> "Table":
        """With a note that counts the rows `found` (n_rows,), if any, and quotes the first in the column `shown`."""
        if not found.any():
            return self
        first = int(found.argmax())
        example = f' ("{self.frame[shown][first][:40]}")' if shown else ""
        return replace(
            self, notes=(*self.notes, f"{what}: {found.sum():,}, first on line {self.lines[first]}{example}.")
        )

    def numbers(self, column: str) -> np.ndarray:
        """A column as finite float64 (n_rows,), with decimal points or decimal commas."""
        return parse_numbers(self.frame.get_column(column), self.error, self.typed)


def concatenate(tables: Sequence[Table]) -> Table:
    """The rows of several tables with the same columns, in order."""
    if len(tables) == 1:
        return tables[0]
    return Table(
        " or ".join(dict.fromkeys(table.name for table in tables)),
        pl.concat([table.frame for table in tables], rechunk=True),
        np.concatenate([table.lines for table in tables]),
        tuple(note for table in tables for note in table.notes),
        all(table.typed for table in tables),
    )


def pieces_of(cells: pl.Series, separator: str | None) -> pl.Series:
    """Each cell as a list of its distinct pieces that are not empty, or without a separator of itself."""
    if separator is None:
        return cells.to_frame().select(pl.concat_list(pl.all())).to_series()
    pieces = cells.str.split(separator).list.eval(pl.element().str.strip_chars())
    return pieces.list.filter(pl.element() != "").list.unique(maintain_order=True)
