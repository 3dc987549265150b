"""Nyström's low-rank factor of a Gram matrix, from a sample of rows called landmarks. It takes linear time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.gram.landmark_choice import choose_from_pool, main_axes
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.gram.tile_products import times, transpose_times
from bigkpca.engine.stages.execute import blas_threads
from bigkpca.engine.stages.memo import Memo
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import unsynced

BAND = 8192
_ROWS_PER_TILE = 1024
_LARGE_POOL = 10_000


class Shape(NamedTuple):
    """The largest number of `landmarks`, and the largest `rank` of their factor."""

    landmarks: int
    rank: int
    spare: int = 0
    """So many more rows are drawn. The landmarks are then chosen from that pool to suit its first `components`."""
    components: int = 0

    @property
    def pool(self) -> int:
        return self.landmarks + self.spare


def shape_for_result(size: int, components: int, asked: int | None) -> Shape:
    """Choose the shape for approximate components that will not be refined."""
    count = min(size, max(asked or max(2000, 8 * components), components + 1))
    # A larger pool gives better landmarks. Its whole matrix is held, and should cost less than the landmarks' columns.
    pool = min(size, max(4 * count, math.isqrt(size * count // 4)), max(_LARGE_POOL, 2 * count))
    return Shape(count, min(count, max(256, count // 8, 5 * components // 2)), pool - count, components)


def draw(scores: np.ndarray, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Draw up to `count` rows, ascending, with each one's inclusion probability: in proportion to its score, or 1.

    This is priority sampling (Duffield, Lund and Thorup 2007).
    """
    priorities = scores / (1 - np.random.default_rng(seed).random(len(scores)))
    order = np.argsort(-priorities, kind="stable")
    threshold = priorities[order[count]] if count < len(order) else 0
    rows = np.sort(order[:count][priorities[order[:count]] > 0])
    return rows, scores[rows] / np.maximum(scores[rows], threshold)


def importance(gram: Gram, part: Part, weights: np.ndarray) -> np.ndarray:
    """Compute each row's sampling score fᵢ k(xᵢ, xᵢ), (n_rows,), which bounds what it adds to any eigenvalue."""
    items = gram.rows.shared(part)

    def diagonal() -> np.ndarray:
        bands = (items.take(slice(start, start + BAND)) for start in range(0, len(items), BAND))
        return np.concatenate(list(part.threads.map(gram.kernel.self_similarities, bands)))

    return weights * part.shared("diagonal", gram.name, diagonal)


def rows_times(gram: Gram, part: Part, rows: np.ndarray, block: np.ndarray) -> np.ndarray:
    """K[rows] block: (n_rows, k) -> (n_those, k), in float64."""
    band, total = _Band.of(gram, part, rows, block[:0]), np.zeros((len(rows), block.shape[1]))
    shares = ((start, block[start : start + BAND]) for start in range(0, gram.size, BAND))
    with blas_threads(1):
        return sum(part.workers.map(band.transposed, shares), total)


def scatter(points: np.ndarray, weights: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Compute Σ fᵢ (xᵢ − centre) (xᵢ − centre)ᵀ for points (n_points, rank)."""
    weighted = points - centre
    weighted *= np.sqrt(weights[:, None]).astype(points.dtype)
    return weighted.T @ weighted


@dataclass(frozen=True, eq=False)
class _Band:
    gram: Gram
    store: Store
    memo: Memo
    columns: np.ndarray
    block: np.ndarray
    local: bool

    @classmethod
    def of(cls, gram: Gram, part: Part, columns: np.ndarray, block: np.ndarray) -> "_Band":
        return cls(gram, replace(part.store, written=None), part.memo, columns, block, part.workers.local)

    def with_scatter(
        self, centre: np.ndarray, scratch: Store, share: tuple[int, np.ndarray]
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """Compute one band of K[:, columns] block, and its scatter matrix. `share` is its start and its weights.

        On a cluster the band goes to `scratch`, which spares the scheduler.
        """
        band = np.concatenate([tile @ self.block for _, tile in self._tiles(share[0])])
        if not self.local:
            scratch.write(str(share[0]), band, chunk_rows=BAND)
        return band if self.local else None, scatter(band, share[1], centre)

    def transposed(self, share: tuple[int, np.ndarray]) -> np.ndarray:
        return np.array([tile.T @ share[1][rows] for rows, tile in self._tiles(share[0])], np.float64).sum(axis=0)

    def _tiles(self, start: int) -> Iterator[tuple[slice, np.ndarray]]:
        if not self.local:
            blas_threads(1)
        gram, kernel, dtype = self.gram, self.gram.kernel, self.block.dtype
        items = gram.rows.of(self.memo.get("table", gram.rows.table, lambda: self.store.read_table(gram.rows.table)))
        name = gram.name, self.columns.tobytes()
        others = self.memo.get("columns", name, lambda: kernel.encode(items.take(self.columns)))
        band = items.take(slice(start, start + BAND))
        for first in range(0, len(band), _ROWS_PER_TILE):
            stop_if_abandoned()
            rows = slice(first, first + _ROWS_PER_TILE)
            tile = kernel.tile(kernel.encode(band.take(rows)), others, gram.tile_type(dtype))
            yield rows, tile.astype(dtype, copy=False)


class Landmarks:
    """F = K[:, `rows`] `axes`, (n_rows, rank), so that F Fᵀ is Nyström's approximation of K and never exceeds it.

    The workers compute F in bands, and its `scatter` matrix under the `weights`, about a `centre` near the mean.
    Bands of F beyond `memory` go to the part's checkpoint.
    """

    def __init__(
        self, gram: Gram, part: Part, weights: np.ndarray, shape: Shape, dtype: np.dtype, memory: float
    ) -> None:
        self.size, self.weights = gram.size, weights
        self._store = replace(part.checkpoint.store, files=unsynced(part.store.files))
        self._bands, self.memory = list[np.ndarray | None](), 0
        with blas_threads(1):
            self.rows, self.axes, self.centre = _choose(gram, part, weights, shape, dtype)
            self.scatter = np.zeros((len(self.centre),) * 2)
            compute = partial(_Band.of(gram, part, self.rows, self.axes).with_scatter, self.centre, self._store)
            shares = ((start, weights[start : start + BAND]) for start in range(0, gram.size, BAND))
            for number, (band, band_scatter) in enumerate(part.workers.map(compute, shares)):
                part.progress(number * BAND / gram.size)
                self.scatter += band_scatter
                self._keep(number * BAND, band, memory)

    def _keep(self, start: int, band: np.ndarray | None, memory: float) -> None:
        """Hold a band if it fits, and else leave it in the store. It is None if its worker has put it there."""
        size = min(BAND, self.size - start) * self.axes.shape[1] * self.axes.itemsize
        name, held = str(start), self.memory + size <= memory
        if held and band is None:
            band = self._store.read(name)
            self._store.delete(name)
        elif not held and band is not None:
            self._store.write(name, band, chunk_rows=BAND)
        self.memory += size * held
        self._bands.append(band if held else None)

    def bands(self) -> Iterator[tuple[slice, np.ndarray]]:
        for start, band in zip(range(0, self.size, BAND), self._bands, strict=True):
            yield slice(start, start + BAND), self._store.read(str(start)) if band is None else band

    def times(self, block: np.ndarray) -> np.ndarray:
        """F block: (rank, k) -> (n_rows, k)."""
        product = np.empty((self.size, block.shape[1]), block.dtype)
        for rows, band in self.bands():
            product[rows] = times(band, block)
        return product

    def transpose_times(self, block: np.ndarray) -> np.ndarray:
        """Fᵀ block: (n_rows, k) -> (rank, k)."""
        total = np.zeros((self.axes.shape[1], block.shape[1]), block.dtype)
        return sum((transpose_times(band, block[rows]) for rows, band in self.bands()), total)


def _choose(
    gram: Gram, part: Part, weights: np.ndarray, shape: Shape, dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the landmarks' rows, their axes (n_landmarks, rank), and an estimate of the mean along those axes."""
    pool, probabilities = draw(importance(gram, part, weights), shape.pool)
    masses, kernel, items = weights[pool] / probabilities, gram.kernel, gram.rows.shared(part).take(pool)
    matrix, encoded = np.empty((len(pool), len(pool)), dtype), kernel.encode(items)

    def fill(start: int) -> None:
        rows = slice(start, start + _ROWS_PER_TILE)
        matrix[rows] = kernel.tile(kernel.encode(items.take(rows)), encoded, gram.tile_type(dtype))

    list(part.threads.map(fill, range(0, len(pool), _ROWS_PER_TILE)))
    if len(pool) > shape.landmarks:
        chosen, axes = choose_from_pool(matrix, masses, shape.landmarks, shape.rank, shape.components)
    else:
        chosen, axes = np.arange(len(pool)), main_axes(matrix, masses, shape.rank)
    return pool[chosen], axes, ((masses / masses.sum()).astype(dtype) @ matrix)[chosen] @ axes
