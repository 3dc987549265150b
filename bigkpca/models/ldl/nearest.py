"""Comparing vectors with all rows of a matrix, a few vectors at a time."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from bigkpca.jit import allocating
from bigkpca.kernels.sparse import Sparse, add_rows
from bigkpca.strings.top_k import top_k_by_row

Similarity = Literal["correlation", "cosine", "euclidean"]
VALUES_AT_ONCE = 16_000_000
"""At most so many similarities are held at once, unless a single vector has more."""


def standardised(vectors: np.ndarray, centre: bool = True) -> np.ndarray:
    """Scale rows to length 1, so that their products are correlations, or cosines without `centre`. 0 stays 0."""
    vectors = vectors - vectors.mean(axis=1, keepdims=True) if centre else vectors
    return vectors * _inverse(np.linalg.norm(vectors, axis=1, keepdims=True))


def correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Correlate each row of `a` (n, k) with the same row of `b`."""
    return np.einsum("ij,ij->i", standardised(a), standardised(b))


@allocating
def correlate_products(rows: Sparse, weights: np.ndarray, owners: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Correlate each row of `rows` × `weights` (n_columns, k) with its owner's row of the standardised `targets`."""
    found, product = np.zeros(len(owners)), np.zeros(weights.shape[1])
    for row in range(len(owners)):
        product[:] = 0
        add_rows(weights, rows.columns, rows.values, rows.offsets[row], rows.offsets[row + 1], product)
        total, squares, shared = 0.0, 0.0, 0.0
        for j in range(len(product)):
            total += product[j]
            squares += product[j] ** 2
            shared += product[j] * targets[owners[row], j]
        spread = squares - total**2 / len(product)
        if spread > 0:
            found[row] = shared / np.sqrt(spread)
    return found


class Nearest:
    """This searches the `rows` (n_rows, k), dense or sparse, for those that are most similar to a vector."""

    def __init__(self, rows: np.ndarray | Sparse) -> None:
        self._rows = rows
        if isinstance(rows, Sparse):
            squares, sums, width = rows.squared_norms(), rows.times(np.ones((rows.width, 1)))[:, 0], rows.width
        else:
            squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
            sums, width = rows.sum(axis=1, dtype=np.float64), rows.shape[1]
        self._squares = squares.astype(np.float32)
        spreads = {"cosine": squares, "correlation": np.maximum(squares - sums**2 / width, 0)}
        self._scales = {name: _inverse(np.sqrt(spread)).astype(np.float32) for name, spread in spreads.items()}

    def batches(self, count: int) -> Iterator[slice]:
        step = max(1, VALUES_AT_ONCE // len(self._squares))
        return (slice(start, start + step) for start in range(0, count, step))

    def similarities(self, vectors: np.ndarray, similarity: Similarity) -> np.ndarray:
        """Compare a batch (n, k) with all rows, (n, n_rows). "euclidean" gives minus the squared distance."""
        vectors = vectors.astype(np.float32)
        if similarity == "euclidean":
            values = self._times(2 * vectors)
            values -= self._squares
            values -= (vectors**2).sum(axis=1, keepdims=True)
        else:
            # A centred vector has the same product with a row as with that row centred.
            values = self._times(standardised(vectors, similarity == "correlation"))
            values *= self._scales[similarity]
        return values

    def best(
        self, vectors: np.ndarray, similarity: Similarity, top: int, among: np.ndarray | None = None
    ) -> np.ndarray:
        """Find each vector's nearest rows, (n, at most top). `among` (n_rows,) marks those that compete."""
        found = []
        for batch in self.batches(max(len(vectors), 1)):
            values = self.similarities(vectors[batch], similarity)
            if among is not None:
                values[:, ~among] = -np.inf
            found.append(top_k_by_row(values, top if among is None else min(top, int(among.sum()))))
        return np.concatenate(found)

    def _times(self, vectors: np.ndarray) -> np.ndarray:
        if isinstance(self._rows, Sparse):
            return np.ascontiguousarray(self._rows.times(vectors.T).T)
        return vectors @ self._rows.T


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
