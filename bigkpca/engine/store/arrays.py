"""Arrays and tables in a run. Every read is checked, and raises `DamageError` rather than return wrong numbers."""

import math
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from bigkpca.engine.store.chunks import TEXT, Layout, chunk_key
from bigkpca.engine.store.documents import Documents
from bigkpca.errors import DamageError

_CHUNK_BYTES = 1 << 23
_TEXTS_PER_CHUNK = 1 << 17
_ALL = slice(None)
_SHARED_AXES = {"coordinates": ["row", "component"], "eigenvalues": ["component"]}


@dataclass(frozen=True)
class Store(Documents):
    def layout(self, name: str) -> Layout:
        return Layout.of_node(self._node(name))

    def write_chunk(self, name: str, layout: Layout, index: tuple[int, ...], values: np.ndarray) -> None:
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
        rows = chunk_rows or (_TEXTS_PER_CHUNK if text else _CHUNK_BYTES // (values.itemsize * math.prod(rest)))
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

    def write_table(self, name: str, frame: pl.DataFrame) -> None:
        """Columns are numbered, since their names need not be legal file names."""
        self.write_document(name, {"columns": frame.columns})
        for number, column in enumerate(frame):
            self.write(f"{name}/{number}", column.to_numpy())

    def read_table(self, name: str, rows: slice = _ALL, columns: Container[str] | None = None) -> pl.DataFrame:
        """All columns, or those of `columns` that it has."""
        found = {}
        for number, column in enumerate(self.document(name)["columns"]):
            if columns is None or column in columns:
                values = self.read(f"{name}/{number}", rows)
                found[column] = pl.Series(values.tolist(), dtype=pl.String) if values.dtype == object else values
        return pl.DataFrame(found)


Export = Callable[[Store], Iterable[pl.DataFrame]]
"""Gives a table in pieces, at least one, so that a large one streams."""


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
