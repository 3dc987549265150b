"""The factored route: K = X Xᵀ, with sparse X in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bigkpca.cluster.workers import Threads, stop_if_abandoned
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import offsets_of

_ENTRIES_A_BLOCK = 250_000


def block_rows(features_an_item: float) -> int:
    """How many items to take at once, so that their features stay in cache."""
    return int(np.clip(_ENTRIES_A_BLOCK // max(features_an_item, 1), 1, 8192))


def feature_rows(
    kernel: Kernel, items: Items, vocabulary: Vocabulary, add: bool, threads: Threads | None = None
) -> Iterator[Sparse]:
    """The items' features as consecutive blocks of rows: in float32, unless some are a user's own numbers."""
    spread = items.take(np.arange(0, len(items), max(1, len(items) // 64)))
    step = block_rows(kernel.feature_counts(spread).mean()) if len(items) else 1

    def features(start: int) -> Bags:
        stop_if_abandoned()
        return kernel.features(items.take(slice(start, start + step)))

    for bags in (threads.map if threads else map)(features, range(0, len(items), step)):
        rows = vocabulary.rows(bags, add)
        yield rows._replace(columns=rows.columns.copy()).astype(np.float64 if kernel.numeric_columns else np.float32)


@dataclass(frozen=True, eq=False)
class Factored:
    """X is (n_items, n_features), as blocks of rows. `keys` (n_features,) names its columns."""

    blocks: tuple[Sparse, ...]
    keys: np.ndarray
    threads: Threads

    @classmethod
    def of(cls, kernel: Kernel, items: Items, threads: Threads) -> "Factored":
        vocabulary = Vocabulary()
        blocks = list(feature_rows(kernel, items, vocabulary, True, threads))
        return cls(tuple(block._replace(width=len(vocabulary)) for block in blocks), vocabulary.keys.copy(), threads)

    @cached_property
    def starts(self) -> np.ndarray:
        """Each block's first row, and then the number of rows."""
        return offsets_of([block.height for block in self.blocks])

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    @property
    def width(self) -> int:
        return len(self.keys)

    @property
    def memory(self) -> int:
        return sum(8 * len(block.columns) + block.offsets.nbytes for block in self.blocks) + self.keys.nbytes

    def restricted(self, rows: np.ndarray) -> "Factored":
        """Only the given rows, which ascend."""
        pieces = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        taken = zip(self.blocks, pieces, self.starts, strict=False)
        return replace(self, blocks=tuple(block.take(piece - start) for block, piece, start in taken))

    def matmat(self, block: np.ndarray) -> np.ndarray:
        return self.times(self.transpose_times(block))

    def times(self, block: np.ndarray) -> np.ndarray:
        """X block: (n_features, k) -> (n_items, k)."""
        block, product = np.ascontiguousarray(block), np.empty((self.size, block.shape[1]), block.dtype)

        def multiply(numbers: np.ndarray) -> None:
            for number in numbers:
                product[self._rows(number)] = self.blocks[number].times(block)

        list(self.threads.map(multiply, self._shares))
        return product

    def transpose_times(self, block: np.ndarray) -> np.ndarray:
        """Xᵀ block: (n_items, k) -> (n_features, k)."""
        return self._sum(lambda number: block[self._rows(number)])

    def scatter(self, block: np.ndarray, mean: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Σ weightᵢ xᵢ (xᵢ − mean)ᵀ block: (n_features, k) -> (n_features, k), without an (n_items, k) array."""
        block, shift = np.ascontiguousarray(block), mean.astype(block.dtype) @ block

        def centred(number: int) -> np.ndarray:
            product = self.blocks[number].times(block)
            product -= shift
            if weights is not None:
                product *= weights[self._rows(number), None]
            return product

        return self._sum(centred)

    def _sum(self, rows_of: Callable[[int], np.ndarray]) -> np.ndarray:
        def share(numbers: np.ndarray) -> np.ndarray:
            total = self.blocks[numbers[0]].transpose_times(rows_of(numbers[0]))
            for number in numbers[1:]:
                self.blocks[number].transpose_times(rows_of(number), total)
            return total

        total, *others = self.threads.map(share, self._shares)
        for other in others:
            total += other
        return total

    def _rows(self, number: int) -> slice:
        return slice(self.starts[number], self.starts[number + 1])

    @property
    def _shares(self) -> list[np.ndarray]:
        # Each thread sums into a (n_features, k) array of its own, which must be worth its memory.
        affordable = int(self.threads.memory / 4 / (512 * self.width + 1))
        return np.array_split(
            np.arange(len(self.blocks)), max(1, min(self.threads.slots, len(self.blocks), affordable))
        )
