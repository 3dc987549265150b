"""The stored and streamed routes: one product is one pass over the tiles, shared among the workers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from uuid import uuid4

import numpy as np

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.gram import costs
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.gram.tile_products import add_tile_products
from bigkpca.engine.gram.tiles import Panels, TileCache, tile_reader
from bigkpca.engine.stages.execute import blas_threads
from bigkpca.engine.stages.memo import Memo
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store

_GROUP_ROWS = 16_384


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

    def matmat(self, block: np.ndarray, report: Callable[[float], None] = lambda share: None) -> np.ndarray:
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
        """A task takes a square group of tiles. Groups do not depend on the workers, so neither does the rounding."""
        gram, workers, scratch = self.gram, self.part.workers, self.part.checkpoint.store
        panels = math.ceil(rows_used / gram.tile)
        side = max(1, min(_GROUP_ROWS // gram.tile, panels // 6))
        bands = [range(start, min(start + side, panels)) for start in range(0, panels, side)]
        groups = ((bands[i], bands[j]) for j in range(len(bands)) for i in range(j + 1))
        name, product = f"block-{uuid4().hex}", np.zeros_like(block)
        if not workers.local:
            scratch.write(name, block, chunk_rows=side * gram.tile)
        store = replace(self.part.store, written=None)
        shared = block if workers.local else (scratch, name)
        multiply = _Multiply(gram, store, self.part.memo, shared, workers.local, self.cache_bytes)
        with blas_threads(1):
            for done, sums in enumerate(workers.map(multiply, groups, self._together), 1):
                report(done / math.comb(len(bands) + 1, 2))
                for start, values in sums.items():
                    product[start : start + len(values)] += values
        scratch.delete(name)
        return product


@dataclass(frozen=True, eq=False)
class _Multiply:
    gram: Gram
    store: Store
    memo: Memo
    block: np.ndarray | tuple[Store, str]
    local: bool
    cache_bytes: float

    def __call__(self, group: tuple[range, range]) -> dict[int, np.ndarray]:
        """The group's share of the product, by first row."""
        if not self.local:
            blas_threads(1)
        size, (rows, columns) = self.gram.tile, group
        blocks = {band.start: self._block_rows(slice(band.start * size, band.stop * size)) for band in {rows, columns}}
        sums = {start: np.zeros_like(block) for start, block in blocks.items()}
        dtype = blocks[rows.start].dtype
        fetch = self._source(dtype)
        if self.cache_bytes:
            name = self.gram.name, self.gram.tile_type(dtype)
            fetch = partial(self.memo.get("tiles", name, lambda: TileCache(self.cache_bytes)).get, fetch)

        def of(arrays: dict[int, np.ndarray], band: range, panel: int) -> np.ndarray:
            return arrays[band.start][(panel - band.start) * size :][:size]

        for i, j in ((i, j) for i in rows for j in columns if i <= j):
            stop_if_abandoned()
            mirror = (of(blocks, rows, i), of(sums, columns, j)) if i < j else None
            add_tile_products(fetch(i, j), of(blocks, columns, j), of(sums, rows, i), mirror)
        return {start * size: values for start, values in sums.items()}

    def _block_rows(self, rows: slice) -> np.ndarray:
        return self.block[rows] if isinstance(self.block, np.ndarray) else self.block[0].read(self.block[1], rows)

    def _source(self, dtype: np.dtype) -> Callable[[int, int], np.ndarray]:
        gram, store = self.gram, self.store
        if gram.survey.route == "stored":
            return tile_reader(gram, store)
        panels = self.memo.get("panels", gram.name, lambda: Panels(gram, gram.rows.read(store)))
        return lambda i, j: panels.tile(i, j, gram.tile_type(dtype))
