"""Tall matrices, which are made a few columns at a time so that no process holds one whole."""

from collections.abc import Iterator

import numpy as np

from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.chunks import Layout

GROUP = 64
"""Columns that are made and stored together."""
CHUNK_ROWS = 16_384


def column_groups(width: int) -> list[slice]:
    return [slice(start, min(start + GROUP, width)) for start in range(0, width, GROUP)]


def write_group(part: Part, name: str, width: int, group: slice, values: np.ndarray) -> None:
    """Store one of `column_groups(width)`: values is (n_rows, group's width)."""
    layout = Layout((len(values), width), (max(1, min(CHUNK_ROWS, len(values))), min(GROUP, width)), values.dtype.name)

    def write(row: int) -> None:
        index = (row, group.start // GROUP)
        part.store.write_chunk(name, layout, index, values[layout.region(index)[0]])

    list(part.threads.map(write, range(layout.grid[0])))


def row_blocks(store: Store, name: str, columns: slice = slice(None)) -> Iterator[tuple[slice, np.ndarray]]:
    """A stored array's rows, one band of chunks at a time."""
    layout = store.layout(name)
    for start in range(0, layout.shape[0], layout.chunks[0]):
        rows = slice(start, min(start + layout.chunks[0], layout.shape[0]))
        yield rows, store.read(name, rows, columns)


def read_rows(store: Store, name: str, rows: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
    """Scattered rows of a stored array, in the order asked for. Only their bands are read."""
    height = store.layout(name).chunks[0]
    empty = store.read(name, slice(0), columns)
    values = np.empty((len(rows), *empty.shape[1:]), empty.dtype)
    for band in np.unique(rows // height).tolist():
        inside = rows // height == band
        values[inside] = store.read(name, slice(band * height, (band + 1) * height), columns)[rows[inside] % height]
    return values
