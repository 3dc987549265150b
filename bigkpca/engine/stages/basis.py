"""A growing set of long vectors, in memory while they fit and in the store after that."""

from collections.abc import Iterator

import numpy as np

from bigkpca.engine.store.arrays import Store

_TRANSPOSED_AT_ONCE = 1024  # A block is usually a transposed view, and so much of it stays in cache.


class Basis:
    """Vectors are rows, appended in blocks of `width`. Blocks never change, so saving writes only the new ones."""

    def __init__(self, store: Store, size: int, width: int, dtype: np.dtype, memory: float) -> None:
        self._store, self._width = store, width
        blocks = max(0, int(min(memory / (size * dtype.itemsize), size) // width))
        self._blocks_held = blocks
        self._shape, self._dtype = (width, size), dtype
        # Memory is taken a slab at a time: large enough for fast products, and small enough not to be wasted.
        self._blocks_per_slab = max(1, 256 // width)
        self._slabs: list[np.ndarray] = []
        self._blocks = self._saved = 0

    def __len__(self) -> int:
        return self._blocks * self._width

    def append(self, vectors: np.ndarray) -> None:
        """Add `vectors` (n, size), where n is a multiple of the width."""
        for start in range(0, len(vectors), self._width):
            self._append(vectors[start : start + self._width])

    def combined(self, mixing: np.ndarray) -> np.ndarray:
        """Basisᵀ mixing: (n_vectors, k) -> (size, k)."""
        products = (panel.T @ mixing[rows] for rows, panel in self.panels())
        total = next(products)
        for product in products:
            total += product
        return total

    def _append(self, block: np.ndarray) -> None:
        if self._blocks < self._blocks_held:
            if self._blocks % self._blocks_per_slab == 0:
                count = min(self._blocks_per_slab, self._blocks_held - self._blocks)
                self._slabs.append(np.empty((count, *self._shape), self._dtype))
            slot = self._slabs[-1][self._blocks % self._blocks_per_slab]
            for start in range(0, block.shape[1], _TRANSPOSED_AT_ONCE):
                slot[:, start : start + _TRANSPOSED_AT_ONCE] = block[:, start : start + _TRANSPOSED_AT_ONCE]
        else:
            self._store.write(str(self._blocks), block, chunk_rows=self._width)
        self._blocks += 1

    def panels(self, first: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        """The vectors from number `first` on, which starts a block, as (their numbers, (count, size))."""
        block = first // self._width
        while block < self._blocks:
            if block < self._blocks_held:
                slab, at = divmod(block, self._blocks_per_slab)
                panel = self._slabs[slab][at : at + self._blocks - block].reshape(-1, self._shape[1])
            else:
                panel = self._read(block)
            yield slice(block * self._width, block * self._width + len(panel)), panel
            block += len(panel) // self._width

    def save(self) -> None:
        for block in range(self._saved, min(self._blocks, self._blocks_held)):
            slab, at = divmod(block, self._blocks_per_slab)
            self._store.write(str(block), self._slabs[slab][at], chunk_rows=self._width)
        self._saved = self._blocks

    def restore(self, count: int) -> None:
        """Take up the first `count` vectors that an earlier attempt saved. Raises `DamageError` if any is lost."""
        for block in range(count // self._width):
            vectors = self._read(block)
            if block < self._blocks_held:
                self.append(vectors)
        self._blocks = self._saved = count // self._width

    def _read(self, block: int) -> np.ndarray:
        return self._store.read_chunk(str(block), self._store.layout(str(block)), (0, 0))
