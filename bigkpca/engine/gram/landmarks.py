"""Nyström's low-rank factor of a Gram matrix, from a sample of rows called landmarks. It takes linear time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.gram.tile_products import times, transpose_times
from bigkpca.engine.stages.execute import blas_threads
from bigkpca.engine.stages.memo import Memo
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store

BAND = 8192
_ROWS_PER_TILE = 1024
_MAX_RELATIVE_WEIGHT = 100  # A landmark that outweighed the median by more would round away the others' directions.


def shape_for_result(size: int, components: int, asked: int | None) -> tuple[int, int]:
    """Choose the number of landmarks, and the rank, for approximate components that will not be refined."""
    count = min(size, max(asked or max(2000, 8 * components), components + 1))
    return count, min(count, max(512, count // 4, 4 * components))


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


def columns_times(gram: Gram, part: Part, columns: np.ndarray, block: np.ndarray) -> Iterator[np.ndarray]:
    """K[:, columns] block, as bands of `BAND` rows. The workers compute those columns afresh."""
    with blas_threads(1):
        yield from part.workers.map(_Band.of(gram, part, columns, block), range(0, gram.size, BAND))


def rows_times(gram: Gram, part: Part, rows: np.ndarray, block: np.ndarray) -> np.ndarray:
    """K[rows] block: (n_rows, k) -> (n_those, k), in float64."""
    band, total = _Band.of(gram, part, rows, block[:0]), np.zeros((len(rows), block.shape[1]))
    shares = ((start, block[start : start + BAND]) for start in range(0, gram.size, BAND))
    with blas_threads(1):
        return sum(part.workers.map(band.transposed, shares), total)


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

    def __call__(self, start: int) -> np.ndarray:
        return np.concatenate([tile @ self.block for _, tile in self._tiles(start)])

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

    Bands of F beyond `memory` go to the part's checkpoint.
    """

    def __init__(
        self, gram: Gram, part: Part, weights: np.ndarray, shape: tuple[int, int], dtype: np.dtype, memory: float
    ) -> None:
        """`shape` gives the largest number of landmarks, and the largest rank."""
        self.rows, probabilities = draw(importance(gram, part, weights), shape[0])
        masses = weights[self.rows] / probabilities
        matrix = gram.kernel.gram(gram.rows.shared(part).take(self.rows))
        self.axes = _main_axes(matrix, masses, shape[1], dtype)
        self._store, self._bands, self.memory = part.checkpoint.store, list[np.ndarray | None](), 0
        for number, band in enumerate(columns_times(gram, part, self.rows, self.axes)):
            part.progress(number * BAND / gram.size)
            if held := self.memory + band.nbytes <= memory:
                self.memory += band.nbytes
            else:
                self._store.write(str(number), band, chunk_rows=BAND)
            self._bands.append(band if held else None)
        self.size = gram.size

    def bands(self) -> Iterator[tuple[slice, np.ndarray]]:
        for number, band in enumerate(self._bands):
            yield slice(number * BAND, (number + 1) * BAND), self._store.read(str(number)) if band is None else band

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


def _main_axes(matrix: np.ndarray, masses: np.ndarray, rank: int, dtype: np.dtype) -> np.ndarray:
    """Combinations (n_landmarks, rank) that are orthonormal in feature space. It overwrites the landmarks' `matrix`."""
    if not len(matrix):
        return np.zeros((0, 0), dtype)
    roots = np.sqrt(np.minimum(masses / np.median(masses), _MAX_RELATIVE_WEIGHT))
    matrix *= roots
    matrix *= roots[:, None]
    with blas_threads(1):
        values, vectors = scipy.linalg.eigh(matrix.T.astype(dtype, copy=False), overwrite_a=True, driver="evd")
    kept = np.flatnonzero(values > 100 * np.finfo(dtype).eps * values[-1])[::-1][:rank]
    return np.ascontiguousarray(roots[:, None] * vectors[:, kept] / np.sqrt(values[kept]), dtype)
