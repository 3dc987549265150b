"""Listing the features of items as rows of a sparse matrix."""

from collections.abc import Iterator

import numpy as np

from bigkpca.engine.cluster.workers import Threads, stop_if_abandoned
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary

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
