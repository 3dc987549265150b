"""Computing tiles, and the stage that stores those of the upper triangle."""

import math
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from bigkpca.engine.gram import costs
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.checking import with_receipt
from bigkpca.engine.stages.receipts import Receipts
from bigkpca.engine.stages.stage import Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.chunks import Layout
from bigkpca.engine.store.generations import before, in_generation
from bigkpca.kernels.items import Items

_ROWS_KEPT = 24_576  # Of encoded panels: enough for a pass to reuse one side of a group of tiles.


class Panels:
    """Panel i is the items of tile row i."""

    def __init__(self, gram: Gram, items: Items) -> None:
        self._gram, self._items = gram, items
        self._encoded = lru_cache(maxsize=max(4, _ROWS_KEPT // gram.tile))(self._encode)

    def tile(self, row: int, column: int, dtype: np.typing.DTypeLike) -> np.ndarray:
        return self._gram.kernel.tile(self._encoded(row), self._encoded(column), dtype)

    def _encode(self, panel: int) -> Any:
        tile = self._gram.tile
        return self._gram.kernel.encode(self._items.take(slice(panel * tile, (panel + 1) * tile)))


class TileCache:
    """Keeps the first tiles that fit in `size` bytes. Passes visit all tiles in turn, so evicting would not help."""

    def __init__(self, size: float) -> None:
        self._free, self._tiles, self._lock = size, dict[tuple[int, int], np.ndarray](), threading.Lock()

    def get(self, fetch: Callable[[int, int], np.ndarray], row: int, column: int) -> np.ndarray:
        if (tile := self._tiles.get((row, column))) is None:
            tile = fetch(row, column)
            if self._free >= tile.size:
                # Away from the diagonal, counts are small and fit a narrower type.
                dtype = np.min_scalar_type(tile.max()) if tile.dtype.kind == "u" else tile.dtype
                with self._lock:
                    fits = tile.size * dtype.itemsize <= self._free
                    self._free -= fits * tile.size * dtype.itemsize
                if fits:
                    tile = self._tiles[row, column] = tile.astype(dtype, order="C")
        return tile


def layout_of(gram: Gram) -> Layout:
    return Layout((gram.size, gram.size), (gram.tile, gram.tile), gram.survey.dtype)


def home_of(gram: Gram, store: Store, column: int) -> tuple[Store, Layout]:
    """The array that holds a column of tiles: that of the first generation in which their panel was whole."""
    for generation, size, dtype in gram.survey.inherited:
        if (column + 1) * gram.tile <= size:
            return in_generation(store, generation), Layout((size, size), (gram.tile, gram.tile), dtype)
    return store, layout_of(gram)


def tile_reader(gram: Gram, store: Store) -> Callable[[int, int], np.ndarray]:
    """(row, column) -> a stored tile, which the next call overwrites. No inherited type is wider than the newest."""
    buffer = np.empty(gram.tile**2, gram.survey.dtype)

    def read(row: int, column: int) -> np.ndarray:
        home, layout = home_of(gram, with_receipt(store, gram.name, tile_number(row, column)), column)
        return home.read_chunk(gram.name, layout, (row, column), buffer)

    return read


def tile_at(number: int) -> tuple[int, int]:
    """Tiles are numbered down each column to the diagonal, so more words only append tiles."""
    column = (math.isqrt(8 * number + 1) - 1) // 2
    return number - column * (column + 1) // 2, column


def tile_number(row: int, column: int) -> int:
    return column * (column + 1) // 2 + row


def tile_stages(gram: Gram) -> list[Stage]:
    if gram.survey.route != "stored":
        return []
    cost, new = costs.filling(gram), 1 - gram.inherited_tiles / gram.tiles
    seconds = new * cost.seconds + (1 - new) * cost.disk * costs.SECONDS_PER_BYTE_WRITTEN
    cost = replace(cost, seconds=seconds, disk=new * cost.disk)
    return [Stage(gram.name, gram.tiles, partial(_store_tile, gram), cost, exact=True, disposable=True)]


def _store_tile(gram: Gram, part: Part) -> None:
    if part.index < gram.inherited_tiles and _adopt(gram, part):
        return
    items = gram.rows.shared(part)
    panels, index = part.shared("panels", gram.name, lambda: Panels(gram, items)), tile_at(part.index)
    home, layout = home_of(gram, part.store, index[1])
    home.write_chunk(gram.name, layout, index, panels.tile(*index, layout.dtype))


def _adopt(gram: Gram, part: Part) -> bool:
    """Take over the receipt of the generation before, if its tile is still whole."""
    earlier, written = before(part.store), part.store.written
    assert earlier is not None and written is not None
    receipts = Receipts(earlier, gram.name)
    if receipts.damaged(part.index):
        return False
    written.update(receipts.files(part.index))
    return True
