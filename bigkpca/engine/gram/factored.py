"""The factored route: K = X Xᵀ with sparse X, or X M Xᵀ for a soft kernel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bigkpca.engine.cluster.workers import Threads, stop_if_abandoned
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.items import Items
from bigkpca.kernels.lanes import as_aligned
from bigkpca.kernels.metric import Metric, SoftVocabulary
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import offsets_of

_ENTRIES_PER_BLOCK = 250_000


def block_rows(features_per_item: float) -> int:
    """How many items to take at once, so that their features stay in cache."""
    return int(np.clip(_ENTRIES_PER_BLOCK // max(features_per_item, 1), 1, 8192))


def feature_rows(
    kernel: Kernel, items: Items, vocabulary: Vocabulary, add: bool, threads: Threads | None = None
) -> Iterator[Sparse]:
    """The items' features as consecutive blocks of rows: in float32, unless the kernel is `precise`."""
    counts = kernel.feature_counts(items.take(np.arange(0, len(items), max(1, len(items) // 64))))
    step = block_rows(max(counts.mean(), counts.max() / 8)) if len(items) else 1

    def features(start: int) -> Bags:
        stop_if_abandoned()
        return kernel.features(items.take(slice(start, start + step)))

    for bags in (threads.map if threads else map)(features, range(0, len(items), step)):
        yield _numbered(kernel, bags, vocabulary, add)


def _numbered(kernel: Kernel, bags: Bags, vocabulary: Vocabulary, add: bool) -> Sparse:
    rows = vocabulary.rows(bags, add)
    return rows._replace(columns=rows.columns.copy()).astype(np.float64 if kernel.precise else np.float32)


@dataclass(frozen=True, eq=False)
class Factored:
    """The operator X Xᵀ. X is (n_items, n_features), and each piece is a block of its rows or the items to make it."""

    kernel: Kernel
    pieces: tuple[Sparse | Items, ...]
    vocabulary: Vocabulary
    threads: Threads

    @classmethod
    def of(cls, kernel: Kernel, items: Items, threads: Threads, held: float = 1) -> "Factored":
        """The share `held` of the blocks stays in memory."""
        vocabulary = Vocabulary() if kernel.explicit else SoftVocabulary()
        pieces, done, entries, kept = list[Sparse | Items](), 0, 0, 0
        for block in feature_rows(kernel, items, vocabulary, True, threads):
            entries += len(block.columns)
            keep = kept + len(block.columns) <= held * entries
            pieces.append(block if keep else items.take(slice(done, done + block.height)))
            done, kept = done + block.height, kept + keep * len(block.columns)
        return cls(kernel, tuple(pieces), vocabulary, threads)

    def block(self, number: int) -> Sparse:
        if isinstance(piece := self.pieces[number], Items):
            stop_if_abandoned()
            return _numbered(self.kernel, self.kernel.features(piece), self.vocabulary, add=False)
        return piece._replace(width=self.width)

    @property
    def blocks(self) -> list[Sparse]:
        """All at once, whatever memory that takes."""
        return [self.block(number) for number in range(len(self.pieces))]

    @cached_property
    def starts(self) -> np.ndarray:
        """Each block's first row, and then the number of rows."""
        return offsets_of([len(piece) if isinstance(piece, Items) else piece.height for piece in self.pieces])

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    @property
    def keys(self) -> np.ndarray:
        """The key of each column's feature, (n_features,)."""
        return self.vocabulary.keys

    @property
    def memory(self) -> int:
        held = (piece for piece in self.pieces if isinstance(piece, Sparse))
        return sum(array.nbytes for block in held for array in block[:3]) + 24 * self.width

    def restricted(self, rows: np.ndarray) -> "Factored":
        """Only the given rows, which ascend."""
        shares = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        taken = zip(self.pieces, shares, self.starts, strict=False)
        return replace(self, pieces=tuple(piece.take(share - start) for piece, share, start in taken))

    def matmat(self, block: np.ndarray) -> np.ndarray:
        return self.times(self.transpose_times(block))

    def functions(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Combinations (n_items, k) of the items, as a readout's weights and as their values on the items."""
        weights = self.transpose_times(coefficients)
        return weights, self.times(weights)

    def times(self, block: np.ndarray) -> np.ndarray:
        """X block: (n_features, k) -> (n_items, k)."""
        block, product = as_aligned(block), np.empty((self.size, block.shape[1]), block.dtype)

        def multiply(numbers: np.ndarray) -> None:
            for number in numbers:
                product[self._rows(number)] = self.block(number).times(block)

        list(self.threads.map(multiply, self._shares))
        return product

    def transpose_times(self, block: np.ndarray) -> np.ndarray:
        """Xᵀ block: (n_items, k) -> (n_features, k)."""
        return self._sum(lambda _, rows: block[rows])

    def scatter(self, block: np.ndarray, mean: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Σ weightᵢ xᵢ (xᵢ − mean)ᵀ block: (n_features, k) -> (n_features, k), without an (n_items, k) array."""
        block, shift = as_aligned(block), mean.astype(block.dtype) @ block

        def centred(features: Sparse, rows: slice) -> np.ndarray:
            product = features.times(block)
            product -= shift
            if weights is not None:
                product *= weights[rows, None]
            return product

        return self._sum(centred)

    def _sum(self, factors: Callable[[Sparse, slice], np.ndarray]) -> np.ndarray:
        def share(numbers: np.ndarray) -> np.ndarray:
            total = None
            for number in numbers:
                features = self.block(number)
                total = features.transpose_times(factors(features, self._rows(number)), total)
            assert total is not None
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
        affordable, count = int(self.threads.memory / 4 / (512 * self.width + 1)), len(self.pieces)
        return np.array_split(np.arange(count), max(1, min(self.threads.slots, count, affordable)))


@dataclass(frozen=True, eq=False)
class Softened:
    """The operator X M Xᵀ of a soft kernel. Readouts weigh rows, since unseen features may still match known ones."""

    features: Factored
    metric: Metric
    keys = None

    @classmethod
    def of(cls, features: Factored) -> "Softened":
        assert isinstance(features.vocabulary, SoftVocabulary)
        spellings = features.vocabulary.spellings
        return cls(features, Metric(spellings, spellings))

    @property
    def size(self) -> int:
        return self.features.size

    @property
    def memory(self) -> int:
        return self.features.memory + self.metric.memory

    def restricted(self, rows: np.ndarray) -> "Softened":
        return replace(self, features=self.features.restricted(rows))

    def matmat(self, block: np.ndarray) -> np.ndarray:
        return self.features.times(self.metric.times(self.features.transpose_times(block)))

    def functions(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return coefficients, self.matmat(coefficients)
