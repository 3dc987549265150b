"""Arrays and tables in a run. Every read is checked, and raises `DamageError` rather than return wrong numbers."""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from bigkpca.engine.store.chunks import TEXT, Layout, chunk_key, is_intact, texts_of
from bigkpca.engine.store.documents import Documents
from bigkpca.errors import DamageError
from bigkpca.lexicon.blocks import BLOCK_ROWS, Blocks

_CHUNK_BYTES = 1 << 23
_ALL = slice(None)
_SHARED_AXES = {"coordinates": ["row", "component"], "eigenvalues": ["component"]}


@dataclass(frozen=True)
class Store(Documents):
    def layout(self, name: str) -> Layout:
        return Layout.of_node(self._node(name))

    def write_chunk(self, name: str, layout: Layout, index: tuple[int, ...], values: np.ndarray | pl.Series) -> None:
        """Write one chunk, creating the array if need be. Each chunk has a single writer."""
        self._write_array(name, layout)
        key, data = f"{self.prefix}{name}/{chunk_key(index)}", layout.encode(index, values)
        self.files.put(key, data)
        self._record(key, data)

    def _write_array(self, name: str, layout: Layout) -> None:
        names = _dimension_names(self.prefix + name, len(layout.shape))
        self._write_node(name, {**layout.node(), "dimension_names": names})

    def read_chunk(
        self, name: str, layout: Layout, index: tuple[int, ...], out: np.ndarray | None = None
    ) -> np.ndarray:
        key = f"{self.prefix}{name}/{chunk_key(index)}"
        if (values := layout.decode(index, self._get(key), out)) is None:
            raise DamageError(str(self.files), key)
        return values

    def write(self, name: str, values: np.ndarray, chunk_rows: int | None = None) -> None:
        """Write a whole array, in chunks of rows. An array of objects holds strings."""
        text, rest = values.dtype == object, [max(1, size) for size in values.shape[1:]]
        rows = chunk_rows or (BLOCK_ROWS if text else _CHUNK_BYTES // (values.itemsize * math.prod(rest)))
        layout = Layout(values.shape, (max(1, min(rows, len(values))), *rest), TEXT if text else values.dtype.name)
        self._write_array(name, layout)
        for index in np.ndindex(layout.grid):
            self.write_chunk(name, layout, index, values[layout.region(index)])

    def read(self, name: str, rows: slice = _ALL, columns: slice = _ALL) -> np.ndarray:
        """An array, or a range of its rows and columns."""
        layout = self.layout(name)
        asked = [rows, columns, *[_ALL] * len(layout.shape)]
        spans = [range(size)[wanted] for size, wanted in zip(layout.shape, asked, strict=False)]
        values = np.empty([len(span) for span in spans], object if layout.dtype == TEXT else layout.dtype)
        touched = [range(s.start // c, math.ceil(s.stop / c)) for s, c in zip(spans, layout.chunks, strict=True)]
        for index in product(*touched):
            here, there = zip(*map(_overlap, spans, layout.region(index)), strict=True)
            values[here] = self.read_chunk(name, layout, index)[there]
        return values

    def write_table(self, name: str, table: pl.DataFrame | Blocks, chunk_rows: int = BLOCK_ROWS) -> None:
        """Write a table in chunks of rows. Columns are numbered, since their names may not suit files."""
        blocks = table if isinstance(table, Blocks) else Blocks.of(_with_gaps_as_nan(table))
        self.write_document(name, {"columns": blocks.columns})
        for number, column in enumerate(blocks.columns):
            for index, cells in enumerate(_rechunked(blocks.series(column), chunk_rows)):
                values = cells if cells.dtype == pl.String else cells.to_numpy()
                dtype = TEXT if isinstance(values, pl.Series) or values.dtype == object else values.dtype.name
                layout = Layout((len(blocks),), (max(1, min(chunk_rows, len(blocks))),), dtype)
                if len(cells):
                    self.write_chunk(f"{name}/{number}", layout, (index,), values)
                else:
                    self._write_array(f"{name}/{number}", layout)

    def read_table(self, name: str, rows: slice = _ALL, columns: Container[str] | None = None) -> pl.DataFrame:
        """Read a range of rows, with all columns or with those of `columns` that the table has."""
        nodes = {column: node for column, node in self._nodes(name).items() if columns is None or column in columns}
        return pl.DataFrame({column: self._read_column(node, rows) for column, node in nodes.items()})

    def table_blocks(self, name: str) -> Blocks:
        """Open a table, whose blocks are read when they are needed."""
        nodes = self._nodes(name)
        size = self.layout(f"{name}/0").shape[0]
        spans = [slice(start, min(start + BLOCK_ROWS, size)) for start in range(0, max(size, 1), BLOCK_ROWS)]
        pieces = {column: tuple(partial(self._read_column, node, s) for s in spans) for column, node in nodes.items()}
        return Blocks(tuple(span.stop - span.start for span in spans), pieces)

    def record_table(self, name: str) -> None:
        """Count the files of a table that is already there as written, so that the next receipt lists them."""
        keys = [self._metadata_key(name)]
        for node in self._nodes(name).values():
            chunks = np.ndindex(self.layout(node).grid)
            keys += [self._metadata_key(node), *(f"{self.prefix}{node}/{chunk_key(index)}" for index in chunks)]
        for key in keys:
            self._record(key, self.files.get(key) or b"")

    def _nodes(self, table: str) -> dict[str, str]:
        return {column: f"{table}/{number}" for number, column in enumerate(self.document(table)["columns"])}

    def _read_column(self, name: str, rows: slice) -> pl.Series:
        if (layout := self.layout(name)).dtype != TEXT:
            return pl.Series(self.read(name, rows))
        span, parts = range(layout.shape[0])[rows], [pl.Series(dtype=pl.String)]
        for index in range(span.start // layout.chunks[0], math.ceil(span.stop / layout.chunks[0])) if span else ():
            key = f"{self.prefix}{name}/{chunk_key((index,))}"
            if not (data := self._get(key)) or not is_intact(data):
                raise DamageError(str(self.files), key)
            parts.append(texts_of(data, _overlap(span, *layout.region((index,)))[1]))
        return pl.concat(parts, rechunk=True)


Export = Callable[[Store], Iterable[pl.DataFrame]]
"""Gives a table in pieces, at least one, so that a large one streams."""


def _with_gaps_as_nan(frame: pl.DataFrame) -> pl.DataFrame:
    """NumPy has no missing integers, and all chunks of a column must have one type."""
    return frame.with_columns(c.cast(pl.Float64) for c in frame if c.dtype.is_integer() and c.null_count())


def _rechunked(blocks: Iterable[pl.Series], rows: int) -> Iterator[pl.Series]:
    """Cut a column into pieces of so many `rows`, and a shorter last one. An empty column gives one empty piece."""
    rest = None
    for cells in blocks:
        rest = cells if rest is None else pl.concat([rest, cells])
        while len(rest) > rows:
            yield rest[:rows]
            rest = rest[rows:]
    assert rest is not None
    yield rest


def _dimension_names(node: str, count: int) -> list[str]:
    """In a group and those below it, xarray takes axes of one name to be the same. So most are named for their node."""
    *groups, name = node.split("/")
    if name.isdigit() and count == 1:
        return ["row" if groups[-1:] == ["lexicon"] else "_".join([*groups, "row"])]
    if len(shared := _SHARED_AXES.get(name, [])) == count:
        return shared
    return ["_".join([*groups, name, str(axis)]) for axis in range(count)]


def _overlap(span: range, chunk: slice) -> tuple[slice, slice]:
    """Where a span and a chunk meet, counted from the start of each."""
    start, stop = max(span.start, chunk.start), min(span.stop, chunk.stop)
    return slice(start - span.start, stop - span.start), slice(start - chunk.start, stop - chunk.start)
