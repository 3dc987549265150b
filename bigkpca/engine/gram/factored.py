"""The factored route: K = X Xᵀ with sparse X, or X M Xᵀ for a soft kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bigkpca.engine.gram.block_passes import BlockPasses
from bigkpca.engine.gram.feature_blocks import FeatureBlock
from bigkpca.engine.stages.sharing import SharedArray
from bigkpca.kernels.metric import Metric, SoftVocabulary
from bigkpca.kernels.sparse import Sparse

_MAX_COLUMNS = 128


@dataclass(frozen=True, eq=False)
class Factored:
    """The operator X Xᵀ, where X is (n_items, n_features). A product is a pass over the blocks of its rows."""

    passes: BlockPasses

    @property
    def size(self) -> int:
        return int(self.passes.starts[-1])

    @property
    def width(self) -> int:
        return len(self.keys)

    @property
    def keys(self) -> np.ndarray:
        """The key of each column's feature, (n_features,)."""
        return self.passes.vocabulary.keys

    @property
    def memory(self) -> float:
        return self.passes.memory + 24 * self.width

    def restricted(self, rows: np.ndarray) -> "Factored":
        """Keep only the given rows, which ascend."""
        return Factored(self.passes.restricted(rows))

    def sparse_rows(self) -> Iterator[Sparse]:
        """Yield X itself, a few rows at a time."""
        return (rows._replace(width=self.width) for rows in self.passes.sparse_rows())

    def matmat(self, block: np.ndarray) -> np.ndarray:
        # The sums over the features would take much memory for a very wide block.
        pieces = np.hsplit(block, range(_MAX_COLUMNS, block.shape[1], _MAX_COLUMNS))
        products = [self.times(self.transpose_times(piece)) for piece in pieces]
        return np.hstack(products) if len(products) > 1 else products[0]

    def functions(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give combinations (n_items, k) of the items, as a readout's weights and as their values on the items."""
        weights = self.transpose_times(coefficients)
        return weights, self.times(weights)

    def times(self, block: np.ndarray) -> np.ndarray:
        """X block: (n_features, k) -> (n_items, k)."""
        product = np.empty((self.size, block.shape[1]), block.dtype)
        if self.passes.local:
            list(self.passes.map(partial(_write_product, product), block))
        else:
            for rows, values in self.passes.map(_product, block):
                product[rows] = values
        return product

    def transpose_times(self, block: np.ndarray) -> np.ndarray:
        """Xᵀ block: (n_items, k) -> (n_features, k)."""
        with self.passes.sharing(block) as shared:
            return self.passes.sum(partial(_add_transposed, shared), block.shape[1], block.dtype)

    def weighted_sum(self, weights: SharedArray | None) -> np.ndarray:
        """Σ weightᵢ xᵢ, (n_features,), in float64. Without `weights` (n_items,), each is 1."""
        return self.passes.sum(partial(_add_weighted, weights), 1, np.dtype(np.float64))[:, 0]

    def scatter(self, block: np.ndarray, mean: np.ndarray, weights: SharedArray | None) -> np.ndarray:
        """Σ weightᵢ xᵢ (xᵢ − mean)ᵀ block: (n_features, k) -> (n_features, k), without an (n_items, k) array."""
        step = partial(_add_scatter, mean.astype(block.dtype) @ block, weights)
        return self.passes.sum(step, block.shape[1], block.dtype, block)


def _write_product(product: np.ndarray, rows: slice, features: FeatureBlock, block: np.ndarray) -> None:
    for some, values in features.products(block):
        product[rows][some] = values


def _product(rows: slice, features: FeatureBlock, block: np.ndarray) -> tuple[slice, np.ndarray]:
    return rows, np.concatenate([block[:0], *(values for _, values in features.products(block))])


def _add_transposed(block: SharedArray, rows: slice, features: FeatureBlock, total: np.ndarray) -> None:
    features.add_transposed(features.split(block[rows]), total)


def _add_weighted(weights: SharedArray | None, rows: slice, features: FeatureBlock, total: np.ndarray) -> None:
    factors = np.ones(rows.stop - rows.start) if weights is None else weights[rows]
    features.add_transposed(features.split(factors[:, None]), total)


def _add_scatter(
    shift: np.ndarray,
    weights: SharedArray | None,
    rows: slice,
    features: FeatureBlock,
    total: np.ndarray,
    block: np.ndarray,
) -> None:
    factors = None if weights is None else weights[rows].astype(block.dtype)

    def centred() -> Iterator[np.ndarray]:
        for some, product in features.products(block):
            product -= shift
            if factors is not None:
                product *= factors[some, None]
            yield product

    features.add_transposed(centred(), total)


@dataclass(frozen=True, eq=False)
class Softened:
    """The operator X M Xᵀ of a soft kernel. Readouts weigh rows, since unseen features may still match known ones."""

    features: Factored
    metric: Metric
    keys = None

    @classmethod
    def of(cls, features: Factored) -> "Softened":
        vocabulary = features.passes.vocabulary
        assert isinstance(vocabulary, SoftVocabulary)
        spellings = vocabulary.spellings
        return cls(features, Metric(spellings, spellings))

    @property
    def size(self) -> int:
        return self.features.size

    @property
    def memory(self) -> float:
        return self.features.memory + self.metric.memory

    def restricted(self, rows: np.ndarray) -> "Softened":
        return replace(self, features=self.features.restricted(rows))

    def matmat(self, block: np.ndarray) -> np.ndarray:
        return self.features.times(self.metric.times(self.features.transpose_times(block)))

    def functions(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return coefficients, self.matmat(coefficients)
