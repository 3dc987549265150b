"""Rows of text that remember where they came from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import tee
from typing import Any

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.bad_rows import BadRows, Reason, left_out_note, refusal
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.numbers import AMBIGUOUS, parse_column

_NAMES = ("train(ing)?|trn", "dev(el(opment)?)?|val(id(ation)?)?", "test(ing)?|tst|eval(uation)?|h[eo]ld.?out")


@dataclass(frozen=True)
class Table:
    """What every reader gives. Cells are NFC strings without outer spaces, and never null.

    `lines` (n_rows,) holds each row's line in the file, and `notes` what the user should be told.
    `typed` says that the file stored numbers as numbers, so that 1.234 cannot mean a thousand.
    `bad` gathers the rows that checks have set aside. Where it is None, the first check that finds any raises.
    """

    name: str
    data: pl.DataFrame | Blocks
    """The cells, which are read through `blocks`, or through `frame` if all rows are needed at once."""
    lines: np.ndarray
    notes: tuple[str, ...] = ()
    typed: bool = False
    bad: tuple[BadRows, ...] | None = None
    attachments: Mapping[str, Any] = field(default_factory=dict)
    """Data from the job's other files, such as vectors, by name. Each has a `digest`."""
    blank_lines: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """The lines of the file's empty rows, which `frame` leaves out."""

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def blocks(self) -> Blocks:
        return self.data if isinstance(self.data, Blocks) else Blocks.of(self.data)

    @property
    def frame(self) -> pl.DataFrame:
        return self.data.whole if isinstance(self.data, Blocks) else self.data

    @property
    def columns(self) -> list[str]:
        return self.data.columns

    def with_column(self, name: str, function: Callable[..., pl.Series], *columns: str) -> "Table":
        """Add or replace a column, as `Blocks.with_column` does."""
        return replace(self, data=self.blocks.with_column(name, function, *columns))

    def with_values(self, name: str, values: np.ndarray) -> "Table":
        """Add or replace a column of numbers, (n_rows,)."""
        return replace(self, data=self.blocks.with_values(name, values))

    def take(self, rows: np.ndarray | pl.Series | Sequence[int] | slice) -> "Table":
        """The rows picked by indices, by a slice or by a Boolean mask (n_rows,)."""
        if isinstance(rows, slice):
            return replace(self, data=self.frame[rows], lines=self.lines[rows])
        picked = np.asarray(rows)
        if picked.dtype == bool and isinstance(self.data, Blocks):
            return self if picked.all() else replace(self, data=self.data.filter(picked), lines=self.lines[picked])
        indices = np.flatnonzero(picked) if picked.dtype == bool else picked.astype(np.int64)
        return replace(self, data=self.frame[indices], lines=self.lines[indices])

    def with_blank_rows(self, results: pl.DataFrame) -> pl.DataFrame:
        """`results` has a row for each of the table's. Add an empty one for each blank line above the last of them."""
        places = np.searchsorted(self.lines, self.blank_lines)
        if not len(places := places[places < len(self)]):
            return results
        blank = pl.DataFrame([pl.Series(c.name, ["" if c.dtype == pl.String else None], c.dtype) for c in results])
        return pl.concat([results, blank])[np.insert(np.arange(len(self)), places, len(self))]

    def error(self, row: int, message: str) -> UserError:
        """An error to raise, which names the file and this row's line."""
        return UserError(f"{self.name}:{self.lines[row]}: {message}")

    def set_aside(self, found: np.ndarray | pl.Series, reason: Reason, whole: bool = True) -> "Table":
        """Remove the bad rows `found` (n_rows,), and record them in `bad`.

        Raise at once if the table does not gather bad rows, or if it is the `whole` file and no row would be left.
        """
        if not (mask := np.asarray(found)).any():
            return self
        bad = (*(self.bad or ()), BadRows.of(self.name, self.lines, np.flatnonzero(mask), reason))
        # When a run is extended, its old rows have line 0. They must never be left out.
        if self.bad is None or (whole and mask.all()) or not bad[-1].lines.all():
            raise refusal(bad)
        return replace(self.take(~mask), bad=bad)

    def settled(self, skip: bool = False, advice: str = "") -> "Table":
        """Stop gathering bad rows: raise one error for all that were set aside, or `skip` them with a note."""
        if self.bad and not skip:
            raise refusal(self.bad, advice)
        return replace(self, bad=None, notes=(*self.notes, left_out_note(self.bad)) if self.bad else self.notes)

    def noting(self, found: np.ndarray, what: str, shown: str | None = None) -> "Table":
        """Add a note that counts the rows `found` (n_rows,), if any, and quotes the first in the column `shown`."""
        if not found.any():
            return self
        first = int(found.argmax())
        example = f' ("{self.blocks.cell(first, shown)[:40]}")' if shown else ""
        return replace(
            self, notes=(*self.notes, f"{what}: {found.sum():,}, first on line {self.lines[first]}{example}.")
        )

    def numbers(self, column: str) -> np.ndarray:
        """A column as finite float64 (n_rows,), with decimal points or decimal commas."""
        return replace(self, bad=None).with_numbers(column)[1]

    def with_numbers(self, column: str) -> tuple["Table", np.ndarray]:
        """The rows that have a number in this column, and their `numbers`. The others are set aside."""
        values, found, cause = parse_column(self.blocks, column, self.typed)
        if not found.any():
            return self, values
        # An ambiguous number always raises, since skipping such rows would lose the most frequent words.
        table = replace(self, bad=None) if cause == AMBIGUOUS else self
        reason = f'in the column "{column}" {cause}'
        return table.set_aside(found, lambda row: f'"{self.blocks.cell(row, column)}" {reason}').with_numbers(column)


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
        None if tables[0].bad is None else tuple(bad for table in tables for bad in table.bad or ()),
        blank_lines=np.concatenate([table.blank_lines for table in tables]),
    )


def lined_up(
    answer: Callable[[Iterable[Table]], Iterable[pl.DataFrame]], tables: Iterable[Table]
) -> Iterator[pl.DataFrame]:
    """Answer the batches of a file, and put its blank lines back so that the output lines up with it."""
    asked, kept = tee(tables)
    return (next(kept).with_blank_rows(piece) for piece in answer(asked))


def pieces_of(cells: pl.Series, separator: str | None) -> pl.Series:
    """Split each cell into a list of its distinct, non-empty pieces. Without a separator, a cell is one piece."""
    if separator is None:
        return cells.to_frame().select(pl.concat_list(pl.all())).to_series()
    pieces = cells.str.split(separator).list.eval(pl.element().str.strip_chars())
    return pieces.list.filter(pl.element() != "").list.unique(maintain_order=True)


def beside(frame: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Append the new columns to the user's. On a clash of names, the user's column gets the prefix `input_`."""
    taken, renamed = {*frame.columns, *new.columns}, {}
    for column in set(frame.columns) & set(new.columns):
        renamed[column] = next(name for n in range(1, len(taken) + 1) if (name := "input_" * n + column) not in taken)
    return frame.rename(renamed).hstack(new)


def split_parts(cells: pl.Series) -> list[pl.Series]:
    """Return three masks, of the cells that say train, dev and test. A label may have a suffix, as in `test_ood`."""
    return [cells.str.contains(rf"(?i)^({name})(\b|_|\d|set)") for name in _NAMES]
