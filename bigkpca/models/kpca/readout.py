"""Linear functions of an item in feature space, which give its coordinates or its scores."""

from functools import cached_property

import numpy as np

from bigkpca.engine.gram.listing import feature_rows
from bigkpca.engine.gram.routes import GramOperator
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.stages.tall import row_blocks, write_group
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.bags import Spellings
from bigkpca.kernels.items import Items
from bigkpca.kernels.metric import Metric, SoftVocabulary
from bigkpca.kernels.sparse import stack
from bigkpca.kernels.vocabulary import Vocabulary


def write_readout(
    part: Part, name: str, operator: GramOperator, width: int, group: slice, functions: tuple[np.ndarray, np.ndarray]
) -> None:
    """Store one group of columns. `functions` are the weights and biases that `Centred.functional` gives."""
    if group.start == 0 and operator.keys is not None:
        part.store.write(f"{name}/keys", operator.keys)
    write_group(part, f"{name}/weights", width, group, functions[0])
    write_group(part, f"{name}/bias", width, group, functions[1][None])


class Readout:
    """Stored linear functions, called on items. `width` selects the first so many, a slice of them, or all.

    If `gram.by_feature`, a function weighs an item's features. Otherwise it weighs its kernel values with the rows.
    """

    def __init__(self, store: Store, name: str, gram: Gram, width: int | slice | None = None) -> None:
        self._store, self._name, self._gram = store, name, gram
        self._columns = width if isinstance(width, slice) else slice(width)
        self.bias = store.read(f"{name}/bias", columns=self._columns)[0]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The features that `weights` has a row for. It exists only if `gram.by_feature`."""
        return Vocabulary(self._store.read(f"{self._name}/keys"))

    @cached_property
    def weights(self) -> np.ndarray:
        """The weights: (n_features, width) if `gram.by_feature`, and otherwise (n_rows, width)."""
        return self._store.read(f"{self._name}/weights", columns=self._columns)

    @cached_property
    def _training(self) -> Items:
        return self._gram.rows.read(self._store)

    @cached_property
    def _soft_weights(self) -> tuple[Spellings, np.ndarray]:
        """A soft kernel's features in the lexicon, and the weights Xᵀ `weights` on those features."""
        vocabulary, total = SoftVocabulary(), np.zeros((0, len(self.bias)))
        for rows, weights in row_blocks(self._store, f"{self._name}/weights", self._columns):
            features = stack(list(feature_rows(self._gram.kernel, self._training.take(rows), vocabulary, add=True)))
            total = features.transpose_times(weights, np.pad(total, ((0, features.width - len(total)), (0, 0))))
        return vocabulary.spellings, total

    def __call__(self, items: Items) -> np.ndarray:
        """Evaluate the functions on items, (n_items, width)."""
        kernel = self._gram.kernel
        if self._gram.by_feature:
            blocks = [rows.times(self.weights) for rows in feature_rows(kernel, items, self.vocabulary, add=False)]
            return np.concatenate([np.zeros((0, len(self.bias)), self.bias.dtype), *blocks]) + self.bias
        values = np.tile(self.bias.astype(np.float64), (len(items), 1))
        if self._gram.factored and len(items):
            vocabulary, (known, weights) = SoftVocabulary(), self._soft_weights
            features = stack(list(feature_rows(kernel, items, vocabulary, add=True)))
            return values + features.times(Metric(vocabulary.spellings, known).times(weights))
        for rows, weights in row_blocks(self._store, f"{self._name}/weights", self._columns):
            used = np.flatnonzero(weights.any(axis=1))
            values += kernel_times(kernel, items, self._training.take(rows.start + used), weights[used])
        return values


def kernel_times(kernel: Kernel, items: Items, others: Items, block: np.ndarray) -> np.ndarray:
    """Compute k(items, others) block, a tile at a time: (n_others, k) -> (n_items, k).

    The tiles are float64, since no bound on a new item's kernel values is known.
    """
    product, step = np.zeros((len(items), block.shape[1])), 1024
    starts = range(0, len(items), step)
    encoded = [kernel.encode(items.take(slice(start, start + step))) for start in starts]
    for first in range(0, len(others), 2 * step):
        panel = slice(first, first + 2 * step)
        other, weights = kernel.encode(others.take(panel)), block[panel].astype(np.float64)
        for start, block_of_items in zip(starts, encoded, strict=True):
            product[start : start + step] += kernel.tile(block_of_items, other, np.float64) @ weights
    return product
