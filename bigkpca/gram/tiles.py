"""Computing tiles, and the stage that stores those of the upper triangle."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np

from bigkpca.gram import costs
from bigkpca.gram.spec import Gram
from bigkpca.kernels.items import Items
from bigkpca.stages.stage import Part, Stage
from bigkpca.store.chunks import Layout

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


def layout_of(gram: Gram) -> Layout:
    return Layout((gram.size, gram.size), (gram.tile, gram.tile), gram.survey.dtype)


def tile_at(number: int) -> tuple[int, int]:
    """Tiles are numbered down each column to the diagonal, so more words only append tiles."""
    column = (math.isqrt(8 * number + 1) - 1) // 2
    return number - column * (column + 1) // 2, column


def tile_stages(gram: Gram) -> list[Stage]:
    if gram.survey.route != "stored":
        return []
    return [Stage(gram.name, gram.tiles, partial(_store_tile, gram), costs.filling(gram), exact=True, disposable=True)]


def _store_tile(gram: Gram, part: Part) -> None:
    items = gram.rows.shared(part)
    panels, index = part.shared("panels", gram.name, lambda: Panels(gram, items)), tile_at(part.index)
    part.store.write_chunk(gram.name, layout_of(gram), index, panels.tile(*index, gram.survey.dtype))
