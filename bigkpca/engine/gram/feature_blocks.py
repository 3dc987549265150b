"""The blocks of a feature matrix within one process, which keeps those that fit and makes the others again."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bigkpca.engine.cluster.workers import Threads, stop_if_abandoned
from bigkpca.engine.gram import costs
from bigkpca.engine.gram.listing import feature_rows
from bigkpca.engine.gram.row_blocks import RowBlocks
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.sharing import SharedArray
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.dense import PartlyDense, frequent_columns
from bigkpca.kernels.items import Items
from bigkpca.kernels.lanes import aligned
from bigkpca.kernels.metric import SoftVocabulary
from bigkpca.kernels.nested import nested_grams
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vectors import has_vectors, vector_columns
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.columns import WRITTEN
from bigkpca.lexicon.words import offsets_of

_NESTED_ROWS_PER_PIECE = 4096


@dataclass(frozen=True, eq=False)
class FeatureBlock:
    """Some rows of the feature matrix, in `pieces` whose products stay in cache.

    If it has `grams`, the pieces are the first factor of nested grams, and `grams` is the second.
    """

    pieces: tuple[Sparse | PartlyDense, ...]
    grams: Sparse | None = None
    rare: tuple[Sparse, ...] = ()
    """Further entries of each piece, if some of the first factor's columns need wider numbers."""

    @property
    def memory(self) -> int:
        arrays: list[np.ndarray] = []
        for matrix in [*self.pieces, *self.rare, self.grams] if self.grams else self.pieces:
            arrays += [*matrix.sparse[:3], matrix.values] if isinstance(matrix, PartlyDense) else matrix[:3]
        # An array that repeats one value has the stride 0.
        return sum(len(array) * array.strides[0] for array in arrays)

    def renumber(self, columns: np.ndarray) -> None:
        """Give feature f the column `columns[f]`, in place."""
        for matrix in [self.grams] if self.grams else self.pieces:
            matrix.renumber(columns)

    def take(self, rows: np.ndarray) -> "FeatureBlock":
        """Keep only the given rows, which ascend."""
        shares = [rows[slice(*np.searchsorted(rows, [own.start, own.stop]))] - own.start for own, _ in self._placed()]
        pieces = tuple(piece.take(share) for piece, share in zip(self.pieces, shares, strict=True))
        return replace(self, pieces=pieces, rare=tuple(map(Sparse.take, self.rare, shares)))

    def products(self, block: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield X block, (n_features, k) -> (n_rows, k), a few rows at a time."""
        factor = self.grams.times(block) if self.grams else block
        for number, (rows, piece) in enumerate(self._placed()):
            product = piece.times(factor)
            if self.rare:
                product += self.rare[number].times(factor)
            yield rows, product

    def add_transposed(self, factors: Iterator[np.ndarray], total: np.ndarray) -> None:
        """Add Xᵀ F to `total` (n_features, k). `factors` yields the rows of F for each piece."""
        sums = aligned((self.grams.height, total.shape[1]), total.dtype) if self.grams else total
        for number, (piece, factor) in enumerate(zip(self.pieces, factors, strict=True)):
            piece.transpose_times(factor, sums)
            if self.rare:
                self.rare[number].transpose_times(factor, sums)
        if self.grams:
            self.grams.transpose_times(sums, total)

    def split(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each piece's rows of `values` (n_rows, k)."""
        return (values[rows] for rows, _ in self._placed())

    def _placed(self) -> Iterator[tuple[slice, Sparse | PartlyDense]]:
        starts = offsets_of([piece.height for piece in self.pieces]).tolist()
        return zip(map(slice, starts, starts[1:]), self.pieces, strict=False)


class HeldBlocks:
    """All rows of a feature matrix. Threads may ask for different blocks together.

    Workers list their blocks at the same time, each with a vocabulary of its own. Once those are merged into
    `vocabulary`, a block that was kept is renumbered at its next use.
    """

    def __init__(self, gram: Gram, store: Store) -> None:
        self.gram, self.cut, self._store = gram, RowBlocks.of(gram), store
        self.vocabulary = Vocabulary()
        self.memory = 0
        """The bytes of the blocks that are kept."""
        self._limit = np.inf if gram.survey.held == 1 else gram.survey.held * costs.feature_memory(gram)
        self._blocks: dict[int, FeatureBlock] = {}
        self._listed_with: dict[int, Callable[[], np.ndarray]] = {}
        self._lock = threading.Lock()
        self._block_locks = [threading.Lock() for _ in range(len(self.cut))]

    def list_features(self, numbers: range, threads: Threads | None = None) -> Vocabulary:
        """Make some blocks for the first time, and return the vocabulary of their features."""
        own = Vocabulary() if self.gram.kernel.explicit else SoftVocabulary()

        @cache
        def merged_columns() -> np.ndarray:
            return self.vocabulary.columns(own.keys).view(np.uint32)

        for number in numbers:
            block = self._make(number, own, True, threads)
            if self._keep(number, block) and numbers.start > 0:
                # The first blocks need no new numbers, since the merged vocabulary begins with theirs.
                self._listed_with[number] = merged_columns
        return own

    def block(self, number: int) -> FeatureBlock:
        stop_if_abandoned()
        with self._block_locks[number]:
            if merged_columns := self._listed_with.pop(number, None):
                self._blocks[number].renumber(merged_columns())
            if (block := self._blocks.get(number)) is None:
                self._keep(number, block := self._make(number, self.vocabulary, add=False))
        return block

    def holds(self, number: int) -> bool:
        return number in self._blocks

    def items(self, number: int) -> Items:
        rows, kernel = self.gram.rows, self.gram.kernel
        written = [WRITTEN + column for _, column in vector_columns([kernel], rows.input)]
        columns = [rows.input, *kernel.columns, *written]
        return rows.of(self._store.read_table(rows.table, self.cut.rows(number), columns))

    def _make(self, number: int, vocabulary: Vocabulary, add: bool, threads: Threads | None = None) -> FeatureBlock:
        stop_if_abandoned()
        kernel, items = self.gram.kernel, self.items(number)
        if has_vectors(kernel):
            listed = feature_rows(kernel, items, vocabulary, add, threads)
            return FeatureBlock(tuple(PartlyDense.of(rows, frequent_columns(rows)) for rows in listed))
        if not self.cut.nested:
            return FeatureBlock(tuple(feature_rows(kernel, items, vocabulary, add, threads)))
        nested, step = nested_grams(kernel, items), _NESTED_ROWS_PER_PIECE
        common, rare = (
            tuple(matrix.rows(start, start + step) for start in range(0, len(items), step)) if matrix else ()
            for matrix in nested.compact_positions()
        )
        return FeatureBlock(common, nested.grams(vocabulary, add), rare)

    def _keep(self, number: int, block: FeatureBlock) -> bool:
        with self._lock:
            if fits := number not in self._blocks and self.memory + block.memory <= self._limit:
                self._blocks[number] = block
                self.memory += block.memory
            return fits


class SelectedBlocks:
    """Some ascending `rows` of a feature matrix. Block b has `rows[starts[b]:starts[b + 1]]`."""

    def __init__(self, whole: HeldBlocks, rows: SharedArray, starts: np.ndarray) -> None:
        self._whole, self._rows, self._starts = whole, rows, starts
        self._blocks: dict[int, FeatureBlock] = {}

    def block(self, number: int) -> FeatureBlock:
        if (block := self._blocks.get(number)) is None:
            rows = self._rows[self._starts[number] : self._starts[number + 1]] - self._whole.cut.rows(number).start
            block = self._whole.block(number).take(rows)
            # A few rows are kept even from a block that is not, since making all of it again for them would be slow.
            if self._whole.holds(number) or 20 * len(rows) < self._whole.cut.block_rows:
                self._blocks[number] = block
        return block
