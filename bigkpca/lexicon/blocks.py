"""A table that is worked on a block of rows at a time, so that it need not fit in memory."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import polars as pl

from bigkpca.lexicon.memory import COPIES_WHEN_WHOLE
from bigkpca.lexicon.spool import Piece, Spool, held
from bigkpca.lexicon.words import offsets_of

Summary = TypeVar("Summary")

BLOCK_ROWS = 1 << 16
STUDIED_ROWS = 200_000
"""Where a sample cannot mislead, planning studies so many rows of a larger lexicon."""
_ROWS_SORTED_AT_ONCE = 1 << 19


@dataclass(frozen=True, eq=False)
class Blocks:
    """Columns whose pieces lie in memory, in a `spool` or in a run. There is always at least one block.

    No result depends on where the blocks are cut. The methods that take a `function` and some `columns` call it for
    each block, with one series for each column.
    """

    heights: tuple[int, ...]
    pieces: Mapping[str, tuple[Piece, ...]]
    spool: Spool = field(default_factory=Spool)

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Blocks":
        """Cut a table that is in memory, without copying it."""
        parts = list(frame.iter_slices(BLOCK_ROWS)) or [frame]
        return cls(tuple(map(len, parts)), {name: tuple(held(part[name]) for part in parts) for name in frame.columns})

    @classmethod
    def spooled(cls, frames: Iterable[pl.DataFrame], spool: Spool) -> "Blocks":
        """Keep one or more frames with the same columns, each as a block."""
        heights, pieces = [], dict[str, list[Piece]]()
        for frame in frames:
            heights.append(len(frame))
            for cells in frame:
                pieces.setdefault(cells.name, []).append(spool.keep(cells))
        return cls(tuple(heights), {name: tuple(each) for name, each in pieces.items()}, spool)

    def __len__(self) -> int:
        return sum(self.heights)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self._block, range(len(self.heights)))

    @property
    def columns(self) -> list[str]:
        return list(self.pieces)

    @cached_property
    def size(self) -> int:
        """The bytes of all cells."""
        return int(sum(frame.estimated_size() for frame in self))

    @cached_property
    def whole(self) -> pl.DataFrame:
        """All rows at once. They are refused if they would not fit in the spool's memory."""
        self.require_whole()
        return pl.concat(self, rechunk=True)

    def require_whole(self, bytes_per_row: float = 0) -> None:
        """Refuse work on all rows at once, with so many further bytes for each, if it would not fit."""
        size = COPIES_WHEN_WHOLE * self.size + bytes_per_row * len(self)
        self.spool.require(f"holding all {len(self):,} rows, as this job must,", size)

    def held_if_small(self) -> "Blocks":
        """Read a table of a few blocks into memory, for a caller that will go through it many times."""
        return Blocks.of(pl.concat(self)) if len(self) <= STUDIED_ROWS else self

    def hashes(self, *columns: str) -> np.ndarray:
        """Hash each row's values in some columns to 64 bits, (n_rows,). Another release of Polars hashes otherwise."""
        return self.per_row(lambda *cells: pl.DataFrame(cells).hash_rows(), *dict.fromkeys(columns))

    def select(self, *columns: str) -> "Blocks":
        return replace(self, pieces={name: self.pieces[name] for name in columns})

    def aliased(self, aliases: Mapping[str, str]) -> "Blocks":
        """Add or replace the columns that are the keys of `aliases` with those that are their values."""
        return replace(self, pieces={**self.pieces, **{alias: self.pieces[name] for alias, name in aliases.items()}})

    def series(self, column: str) -> Iterator[pl.Series]:
        """Yield one column, a block at a time."""
        return (piece().alias(column) for piece in self.pieces[column])

    def map(self, function: Callable[..., Any], *columns: str) -> Iterator[Any]:
        return map(function, *map(self.series, columns))

    def remembered(self, summarize: Callable[..., Summary], column: str, *arguments: Hashable) -> Summary:
        """Call `summarize(self, column, *arguments)` only once while the column stays the same. Its result is small."""
        key, summaries = (summarize, self.pieces[column], arguments), self.spool.summaries
        if key not in summaries:
            summaries[key] = summarize(self, column, *arguments)
        return summaries[key]

    def any(self, function: Callable[..., pl.Series], *columns: str) -> bool:
        return any(found.any() for found in self.map(function, *columns))

    def contains(self, column: str, pattern: str) -> bool:
        """Say whether a pattern occurs in any cell of a column."""
        return self.remembered(_contains, column, pattern)

    def count(self, function: Callable[..., pl.Series], *columns: str) -> int:
        return sum(int(found.sum()) for found in self.map(function, *columns))

    def per_row(self, function: Callable[..., pl.Series | np.ndarray], *columns: str) -> np.ndarray:
        """Gather a number or a truth value for each row, (n_rows,)."""
        values = np.zeros(0)
        for number, (rows, found) in enumerate(zip(self.spans, self.map(function, *columns), strict=True)):
            found = np.asarray(found)
            values = values if number else np.empty(len(self), found.dtype)
            values[rows] = found
        return values

    def with_column(self, name: str, function: Callable[..., pl.Series], *columns: str) -> "Blocks":
        """Add or replace a column."""
        return self._with(name, self.map(function, *columns))

    def with_values(self, name: str, values: np.ndarray) -> "Blocks":
        """Add or replace a column of numbers, (n_rows,)."""
        return self._with(name, (pl.Series(values[rows].copy()) for rows in self.spans))

    def filter(self, mask: np.ndarray) -> "Blocks":
        """Keep the rows where `mask` (n_rows,) is true. If they are many, they are picked anew at each reading."""
        if mask.all():
            return self
        if np.count_nonzero(mask) <= BLOCK_ROWS:
            return Blocks.of(self.take(np.flatnonzero(mask)))
        masks = {number: pl.Series(mask[rows]) for number, rows in enumerate(self.spans) if mask[rows].any()}
        pieces = {
            name: tuple(partial(_filtered, column[number], kept) for number, kept in masks.items())
            for name, column in self.pieces.items()
        }
        return Blocks(tuple(int(kept.sum()) for kept in masks.values()), pieces, self.spool)

    def where(self, function: Callable[..., pl.Series], *columns: str) -> "Blocks":
        return self.filter(self.per_row(function, *columns))

    def read(self, rows: slice) -> pl.DataFrame:
        """Read consecutive rows."""
        start, stop, _ = rows.indices(len(self))
        parts = [
            self._block(number)[max(start - span.start, 0) : stop - span.start]
            for number, span in enumerate(self.spans)
            if span.start < stop and start < span.stop
        ]
        return pl.concat(parts) if parts else self._block(0).clear()

    def take(self, rows: np.ndarray) -> pl.DataFrame:
        """Read some rows, in the order asked for."""
        if len(self.heights) == 1 or not len(rows):
            return self._block(0)[rows]
        order = np.argsort(rows, kind="stable")
        groups = np.split(rows[order], np.searchsorted(rows[order], [span.start for span in self.spans[1:]]))
        parts = [
            _gathered(self._block(number), some - span.start)
            for number, (span, some) in enumerate(zip(self.spans, groups, strict=True))
            if len(some)
        ]
        return pl.concat(parts, rechunk=True)[np.argsort(order)]

    def cell(self, row: int, column: str) -> Any:
        return self.select(column).read(slice(row, row + 1)).item()

    def sample(self, most: int) -> pl.DataFrame:
        """Draw up to `most` rows, always the same ones."""
        return self.take(
            pl.int_range(len(self), dtype=pl.UInt32, eager=True).sample(min(most, len(self)), seed=0).to_numpy()
        )

    def spread(self, most: int = STUDIED_ROWS) -> pl.DataFrame:
        """Read up to `most` rows, evenly spread and in their order."""
        if len(self) <= most:
            return pl.concat(self)
        return self.take(np.linspace(0, len(self) - 1, most).astype(np.int64))

    def counts(self, column: str) -> pl.DataFrame:
        """List each distinct `value` of a column with its `count`, in the order of their first rows."""

        def counted(frames: list[pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(frames).group_by("value", maintain_order=True).agg(pl.sum("count"))

        found: list[pl.DataFrame] = []
        for cells in self.series(column):
            block = cells.to_frame("value").group_by("value", maintain_order=True).agg(count=pl.len())
            found.append(detached(block) if len(self.heights) > 1 else block)
            # Merging whenever the list has doubled keeps both the time and the memory in step with the values.
            if sum(map(len, found)) > 2 * len(found[0]) + BLOCK_ROWS:
                found = [counted(found)]
                size = COPIES_WHEN_WHOLE * (found[0].estimated_size() + 16 * len(found[0]))
                self.spool.require(f'listing the values of "{column}"', size)
        return counted(found)

    def ranks(self, *columns: str) -> np.ndarray:
        """Number the distinct combinations of values in some columns from 0, in sorted order: (n_rows,).

        This is an external distribution sort. The rows are dealt into ranges of the first column, which are ranked in
        turn.
        """
        table, first = self.select(*columns), columns[0]
        if (count := -(-len(self) // _ROWS_SORTED_AT_ONCE)) <= 1:
            return _ranks(pl.concat(table))
        cuts = self.select(first).sample(100 * count)[first].sort().gather_every(100, 100).unique().sort()
        owners = self.per_row(lambda cells: np.asarray(cuts.search_sorted(cells), np.uint16), first)
        ranges, spool = [list[list[Piece]]() for _ in range(len(cuts) + 1)], Spool(self.spool.name)
        for rows, frame in zip(self.spans, table, strict=True):
            for owner in np.unique(owners[rows]):
                ranges[owner].append([spool.keep(cells) for cells in detached(frame.filter(owners[rows] == owner))])
        ranks, start = np.empty(len(self), np.int32), 0
        for owner, parts in enumerate(ranges):
            if parts:
                found = _ranks(pl.concat(pl.DataFrame([piece() for piece in part]) for part in parts))
                ranks[owners == owner] = found + start
                start += int(found.max()) + 1
        return ranks

    @cached_property
    def spans(self) -> list[slice]:
        """The rows of each block, as slices."""
        return [slice(*ends) for ends in pairwise(offsets_of(self.heights).tolist())]

    def _block(self, number: int) -> pl.DataFrame:
        return pl.DataFrame([column[number]().alias(name) for name, column in self.pieces.items()])

    def _with(self, name: str, blocks: Iterable[pl.Series]) -> "Blocks":
        return replace(self, pieces={**self.pieces, name: tuple(map(self.spool.keep, blocks))})


def shuffled_rows(size: int, seed: int = 0) -> np.ndarray:
    """Give NumPy's seeded permutation of so many rows, in half its memory."""
    np.random.default_rng(seed).shuffle(rows := np.arange(size, dtype=np.int32))
    return rows


def shuffled(mask: np.ndarray, seed: int = 0) -> np.ndarray:
    """List the rows where `mask` is true, in the order of NumPy's seeded permutation."""
    np.random.default_rng(seed).shuffle(rows := np.arange(len(mask), dtype=np.int32)[mask])
    return rows


def detached(frame: pl.DataFrame) -> pl.DataFrame:
    """Copy a few rows of a block. Polars' strings are views, which would otherwise keep all its text in memory."""
    return pl.DataFrame(
        [pl.Series(cells.name, cells.to_arrow(compat_level=pl.CompatLevel.oldest())) for cells in frame]
    )


def _contains(blocks: Blocks, column: str, pattern: str) -> bool:
    return blocks.any(lambda cells: cells.str.contains(pattern), column)


def _gathered(block: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    return block[rows] if 2 * len(rows) > len(block) else detached(block[rows])


def _filtered(piece: Piece, mask: pl.Series) -> pl.Series:
    return piece().filter(mask)


def _ranks(frame: pl.DataFrame) -> np.ndarray:
    return (frame.to_struct() if frame.width > 1 else frame.to_series()).rank("dense").cast(pl.Int32).to_numpy() - 1
