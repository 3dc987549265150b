"""The weighted, centred Gram matrix of the training rows, as an operator for the solvers."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bigkpca.engine.gram.factored import Factored
from bigkpca.engine.gram.passes import Tiled
from bigkpca.engine.gram.routes import open_gram
from bigkpca.engine.gram.spec import Gram, even
from bigkpca.engine.solvers.cholesky import add_products
from bigkpca.engine.solvers.eigen import dense_matrix
from bigkpca.engine.stages.sharing import SharedArray
from bigkpca.engine.stages.stage import Part
from bigkpca.kernels.dense import PartlyDense, frequent_columns
from bigkpca.kernels.vectors import has_vectors

DENSE_SIZE = 1200
"""Up to this size, LAPACK's dense eigensolver is as quick as an iterative one."""
Functions = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Linear functions of an item: a `Readout`'s weights and biases (k,), and their values on all rows (n_rows, k)."""


class Centred:
    """The dual operator W K Wᵀ (Buch 2011, equation 2.32), or the primal operator (W X)ᵀ (W X).

    Both have the same non-zero eigenvalues, so the smaller is used unless `primal` says which. `weights` is (n_rows,).
    Rows of weight 0, such as held-out ones, are left out of the operator but are still projected. Without `centre`, W
    is diag(√f) alone, as in NDL and LDL. Up to `tile_cache` bytes of tiles stay in memory between passes.
    """

    def __init__(
        self,
        gram: Gram,
        part: Part,
        weights: np.ndarray,
        centre: bool = True,
        primal: bool | None = None,
        tile_cache: float = 0,
    ) -> None:
        self.gram, self.whole = gram, open_gram(gram, part, tile_cache)
        self.all_weights, self._centre, everyone = weights, centre, weights.all()
        self.weights = weights if everyone else weights[self.rows]
        self._active = self.whole if everyone else self.whole.restricted(self.rows)
        self._total = float(self.weights.sum())
        self._features = None
        if isinstance(self._active, Factored):
            # The primal form sums over rows, so very heavy rows would round away the light ones. The dual does not.
            graded = self.weights.max() > 1e6 * self.weights.min() and len(self.weights) <= 2 * DENSE_SIZE
            smaller = gram.dimensions(len(self.weights), self._active.width) < len(self.weights)
            if primal or (primal is None and smaller and not graded):
                self._features = self._active

    @cached_property
    def rows(self) -> np.ndarray:
        """The numbers of the training rows."""
        return np.flatnonzero(self.all_weights)

    @cached_property
    def all_shares(self) -> np.ndarray:
        """The normalised weights v of all rows, or zeros without centring."""
        return self.all_weights / self.all_weights.sum() * self._centre

    @cached_property
    def shares(self) -> np.ndarray:
        return self.all_shares if self._active is self.whole else self.all_shares[self.rows]

    @property
    def primal(self) -> bool:
        return self._features is not None

    @property
    def size(self) -> int:
        return self._features.width if self._features else len(self.weights)

    @property
    def memory(self) -> float:
        """The bytes that the operator holds in this process."""
        copied = self.gram.factored and self._active is not self.whole
        return self.whole.memory + copied * self._active.memory

    @property
    def dtype(self) -> np.dtype:
        """The narrowest type that solvers may start with."""
        well_scaled = even(self.weights) and self.gram.survey.dtype != "float64"
        return np.dtype(np.float32 if well_scaled else np.float64)

    @cached_property
    def floor(self) -> float:
        """The largest eigenvalue that rounding errors in the products or in the tiles could explain."""
        # Rounding errors grow with the square root of the effective number of rows.
        terms = self.weights.sum() / np.linalg.norm(self.weights)
        of_products = 2 * np.finfo(float).eps * self.weights.sum() * terms
        of_tiles = 2 * self.gram.rounding * np.median(self.weights) * np.sqrt(len(self.weights))
        return float(max(of_products, of_tiles) * self.gram.survey.scale)

    def matmat(self, block: np.ndarray) -> np.ndarray:
        if self._features is None:
            return self._weigh(self._active.matmat(self._weigh_transposed(block)))
        return self._features.scatter(block, self.mean, self._shared_weights)

    def dense(self) -> np.ndarray:
        """Form the whole matrix, (size, size), in float64."""
        if self._features is None:
            return dense_matrix(self)
        matrix, start = np.zeros((self.size, self.size)), 0
        for block in self._features.sparse_rows():
            weights = self.weights[start : start + block.height]
            if has_vectors(self.gram.kernel):
                _add_partly_dense_products(PartlyDense.of(block, frequent_columns(block)), weights, matrix)
            else:
                add_products(block, block, weights, 0, matrix)
            start += block.height
        for feature in np.flatnonzero(self.mean):
            matrix[feature] -= self._total * self.mean[feature] * self.mean
        return matrix

    def values(self, block: np.ndarray, report: Callable[[float], None]) -> np.ndarray:
        """Compute K Wᵀ block for all rows, in one pass over the tiles: (size, k) -> (n_rows, k)."""
        assert isinstance(self.whole, Tiled)
        return self.whole.matmat(self.coefficients(block), report)

    def sides(self, targets: np.ndarray) -> np.ndarray:
        """Turn targets (n_rows, k) into the right-hand sides (size, k) of the normal equations."""
        weighed = self._weigh(targets[self.rows])
        return self._features.transpose_times(self._weigh_transposed(weighed)) if self._features else weighed

    def functional(self, solution: np.ndarray, values: np.ndarray | None = None) -> Functions:
        """Turn solutions (size, k) into linear functions of an item, which are zero at the training items' mean.

        A caller that already has `self.values(solution)` passes it as `values`, which saves a pass over the tiles.
        """
        if values is not None:
            weights = self.coefficients(solution)
        elif self.primal:
            assert isinstance(self.whole, Factored)
            weights, values = solution, self.whole.times(solution)
        else:
            weights, values = self.whole.functions(self.coefficients(solution))
        bias = -self.average(values)
        values += bias
        return weights, bias, values

    def readout(self, solution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give only the weights and biases of `functional`, for which an uncentred primal form needs no pass."""
        if self.primal and not self._centre:
            return solution, np.zeros(solution.shape[1], solution.dtype)
        return self.functional(solution)[:2]

    def coefficients(self, solution: np.ndarray) -> np.ndarray:
        """Express a dual solution (size, k) as coefficients of all rows, (n_rows, k)."""
        if self._active is self.whole:
            return self._weigh_transposed(solution)
        coefficients = np.zeros((self.gram.size, solution.shape[1]), solution.dtype)
        coefficients[self.rows] = self._weigh_transposed(solution)
        return coefficients

    def average(self, values: np.ndarray) -> np.ndarray:
        """Compute the weighted mean vᵀ values: (n_rows, k) -> (k,). It is zero without centring."""
        return self.all_shares.astype(values.dtype) @ values

    @cached_property
    def mean(self) -> np.ndarray:
        """The weighted mean of the training rows' features, for the primal operator. It is zero without centring."""
        assert self._features is not None
        return self._features.weighted_sum(self._shared_weights) / self._total if self._centre else np.zeros(self.size)

    @cached_property
    def _shared_weights(self) -> SharedArray | None:
        assert self._features is not None
        return None if (self.weights == 1).all() else self._features.passes.shared(self.weights)

    def _weigh(self, block: np.ndarray) -> np.ndarray:
        """Compute W block, in place."""
        if self._centre:
            block -= self.shares.astype(block.dtype) @ block
        block *= np.sqrt(self.weights).astype(block.dtype)[:, None]
        return block

    def _weigh_transposed(self, block: np.ndarray) -> np.ndarray:
        """Compute Wᵀ block. Centring before the product with K keeps K's large mean out of the sums."""
        roots = np.sqrt(self.weights).astype(block.dtype)
        weighed = block * roots[:, None]
        if self._centre:
            weighed -= np.outer(self.shares.astype(block.dtype), roots @ block)
        return weighed


def _add_partly_dense_products(rows: PartlyDense, weights: np.ndarray, total: np.ndarray) -> None:
    """Add Xᵀ diag(weights) X to `total` (width, width), which is in float64."""
    weighed = weights[:, None] * rows.values
    add_products(rows.sparse, rows.sparse, weights, 0, total)
    mixed = rows.sparse.transpose_times(weighed)
    total[:, rows.columns] += mixed
    total[rows.columns] += mixed.T
    total[np.ix_(rows.columns, rows.columns)] += weighed.T @ rows.values
