"""The stored and streamed routes: one product is one pass over the tiles, shared among the workers."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, combinations_with_replacement, pairwise, product

import numpy as np

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.gram import costs
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.gram.tile_products import add_tile_products
from bigkpca.engine.gram.tiles import Panels, TileCache, tile_reader
from bigkpca.engine.stages.execute import blas_threads
from bigkpca.engine.stages.memo import Memo
from bigkpca.engine.stages.sharing import SharedArray, pass_scratch, share
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store

_GROUP_ROWS = 16_384
_MIN_BANDS = 8


@dataclass(frozen=True, eq=False)
class Tiled:
    """The Gram matrix K as an operator over tiles. If `rows` are given, it is restricted to those rows and columns."""

    gram: Gram
    part: Part
    rows: np.ndarray | None = None
    cache_bytes: float = 0
    """So many bytes of tiles stay in each process between passes."""
    keys = None

    @property
    def size(self) -> int:
        return self.gram.size if self.rows is None else len(self.rows)

    @property
    def memory(self) -> float:
        return self._together * costs.tile_memory(self.gram) + self.cache_bytes if self.part.workers.local else 0

    def restricted(self, rows: np.ndarray) -> "Tiled":
        return replace(self, rows=rows)

    def matmat(self, block: np.ndarray, report: Callable[[float], None] = lambda done: None) -> np.ndarray:
        """Compute K block in one pass. `report` is told what share of the pass is done."""
        if self.rows is None:
            return self._pass(np.ascontiguousarray(block), self.gram.size, report)
        padded = np.zeros((self.gram.size, block.shape[1]), block.dtype)
        padded[self.rows] = block
        return self._pass(padded, int(self.rows[-1]) + 1, report)[self.rows]

    def functions(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return coefficients, self.matmat(coefficients)

    @property
    def _together(self) -> int:
        return max(1, min(self.part.threads.slots, int(self.part.threads.memory / 3 // costs.tile_memory(self.gram))))

    def _pass(self, block: np.ndarray, rows_used: int, report: Callable[[float], None]) -> np.ndarray:
        """A task takes a `_Group` of tiles. Groups do not depend on the workers, so neither does the rounding."""
        gram, workers, scratch = self.gram, self.part.workers, pass_scratch(self.part)
        bands = _bands(math.ceil(rows_used / gram.tile), gram.tile)
        shared, total = share(self.part, block, gram.tile, scratch), np.zeros_like(block)
        store = replace(self.part.store, written=None)
        multiply = _Multiply(gram, store, self.part.memo, shared, workers.local, self.cache_bytes)
        with blas_threads(1):
            for done, sums in enumerate(workers.map(multiply, _groups(bands), self._together), 1):
                report(done / math.ceil(len(bands) ** 2 / 2))
                for start, values in sums.items():
                    total[start : start + len(values)] += values
        if not workers.local:
            scratch.delete("")
        return total


@dataclass(frozen=True)
class _Group:
    """The square of tiles between two `bands` of panels or, if `diagonal`, the triangle within each band."""

    bands: tuple[range, ...]
    diagonal: bool

    def tiles(self) -> Iterator[tuple[int, ...]]:
        if not self.diagonal:
            return product(*self.bands)
        return (tile for band in self.bands for tile in combinations_with_replacement(band, 2))


def _bands(panels: int, tile: int) -> list[range]:
    """Cut the panels into even bands. A multiple of four of them gives a multiple of eight groups."""
    count = min(panels, max(_MIN_BANDS, 4 * math.ceil(panels * tile / _GROUP_ROWS / 4)))
    return [range(*ends) for ends in pairwise(number * panels // count for number in range(count + 1))]


def _groups(bands: list[range]) -> Iterator[_Group]:
    """Cover the upper triangle. Two triangles are as much work as a square, so the workers finish together."""
    for first in range(0, len(bands), 2):
        yield _Group(tuple(bands[first : first + 2]), diagonal=True)
    for pair in combinations(bands, 2):
        yield _Group(pair, diagonal=False)


@dataclass(frozen=True, eq=False)
class _Multiply:
    gram: Gram
    store: Store
    memo: Memo
    block: SharedArray
    local: bool
    cache_bytes: float

    def __call__(self, group: _Group) -> dict[int, np.ndarray]:
        """Compute the group's share of the product, by first row."""
        if not self.local:
            blas_threads(1)
        size = self.gram.tile
        blocks = {band.start: self.block[band.start * size : band.stop * size] for band in group.bands}
        sums = {start: np.zeros_like(block) for start, block in blocks.items()}
        dtype = blocks[group.bands[0].start].dtype
        fetch = self._source(dtype)
        if self.cache_bytes:
            name = self.gram.name, np.dtype(self.gram.tile_type(dtype))
            fetch = partial(self.memo.get("tiles", name, lambda: TileCache(self.cache_bytes)).get, fetch)

        def of(arrays: dict[int, np.ndarray], panel: int) -> np.ndarray:
            start = max(start for start in arrays if start <= panel)
            return arrays[start][(panel - start) * size :][:size]

        for i, j in group.tiles():
            stop_if_abandoned()
            add_tile_products(fetch(i, j), of(blocks, j), of(sums, i), (of(blocks, i), of(sums, j)) if i < j else None)
        return {start * size: values for start, values in sums.items()}

    def _source(self, dtype: np.dtype) -> Callable[[int, int], np.ndarray]:
        gram, store = self.gram, self.store
        if gram.survey.route == "stored":
            return tile_reader(gram, store)
        panels = self.memo.get("panels", gram.name, lambda: Panels(gram, gram.rows.read(store)))
        return lambda i, j: panels.tile(i, j, gram.tile_type(dtype))
