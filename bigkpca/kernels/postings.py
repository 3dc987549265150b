"""Tiles from explicit features."""

from functools import cached_property

import numpy as np

from bigkpca.jit import allocating
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.sparse import Sparse, add_rows
from bigkpca.kernels.vocabulary import Vocabulary

# A vector unit sweeps about this many bytes of a dense row in the time that one posting takes.
_BYTES_PER_POSTING = 48


class Postings:
    """Some items' features, by item and by feature."""

    def __init__(self, bags: Bags) -> None:
        self.vocabulary = Vocabulary()
        self.by_item = self.vocabulary.rows(bags, add=True)

    @cached_property
    def by_feature(self) -> Sparse:
        return self.by_item.transposed()

    def tile(self, other: "Postings", dtype: np.typing.DTypeLike) -> np.ndarray:
        """Inner products, (n_self, n_other). The few frequent features are dense rows, and the rest posting lists."""
        postings = other.by_feature.astype(dtype)
        row_bytes = postings.width * postings.values.itemsize
        frequent = np.flatnonzero(np.diff(postings.offsets) * _BYTES_PER_POSTING > row_bytes)
        dense_row = np.full(postings.height, -1, np.int32)
        dense_row[frequent] = np.arange(len(frequent))
        rows = self.by_item.astype(dtype)
        tile = np.zeros((rows.height, postings.width), dtype)
        feature_of = other.vocabulary.columns(self.vocabulary.keys)
        _fill(rows, feature_of, postings, dense_row, postings.take(frequent).dense(), tile)
        return tile


@allocating
def _fill(
    rows: Sparse, feature_of: np.ndarray, postings: Sparse, dense_row: np.ndarray, dense: np.ndarray, tile: np.ndarray
) -> None:
    swept, factors = np.empty(len(dense), np.uint32), np.empty(len(dense), tile.dtype)
    starts, items, values, _ = postings
    for row in range(len(tile)):
        total, count = tile[row], 0
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            feature, value = feature_of[rows.columns[entry]], rows.values[entry]
            if feature < 0:
                continue
            if dense_row[feature] >= 0:
                swept[count], factors[count] = dense_row[feature], value
                count += 1
            else:
                for posting in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                    total[items[posting]] += value * values[posting]
        add_rows(dense, swept, factors, 0, count, total)
