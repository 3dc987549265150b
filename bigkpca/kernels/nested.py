"""Listing n-grams with one entry for each position of a word.

The longest gram that starts at a position determines the shorter ones that start there. So the feature matrix is a
product X = W M, where W has the longest gram at each position, and M lists the grams that each of those begins with.
For many words, M is small, and a product with W costs a fraction of a product with X.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.bags import chain, salt
from bigkpca.kernels.derived import Normalized
from bigkpca.kernels.grams import Ngram, append_grams, symbol_at
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import offsets_of

_MAX_NESTED_LENGTH = 6  # Longer grams seldom repeat, so M would be as large as X.
_COMMON_COLUMNS = 2**16


class NestedGrams(NamedTuple):
    positions: Sparse
    """W, (n_items, n_longest). A row may repeat a column."""
    keys: np.ndarray
    """The keys of the grams that each longest gram begins with. They first appear in the order of `features`."""
    offsets: np.ndarray
    """Where each longest gram's keys start, (n_longest + 1,)."""

    def grams(self, vocabulary: Vocabulary, add: bool) -> Sparse:
        """Make M, (n_longest, n_features). Without `add`, the vocabulary must have every gram."""
        columns = vocabulary.columns(self.keys, add).view(np.uint32)
        return Sparse(self.offsets, columns, _ones(len(columns)), len(vocabulary))

    def compact_positions(self) -> tuple[Sparse, Sparse | None]:
        """Split W into the columns whose numbers fit in two bytes, and any others. Grams that appear late are rare."""
        offsets, columns, values, width = self.positions
        is_common = columns < _COMMON_COLUMNS
        rare = np.flatnonzero(~is_common)
        rare_offsets = np.searchsorted(rare, offsets)

        def part(starts: np.ndarray, entries: np.ndarray, dtype: type) -> Sparse:
            own = values[entries] if values.strides[0] else _ones(starts[-1])
            return Sparse(starts.astype(np.int32), columns[entries].astype(dtype), own, width)

        common = part(offsets - rare_offsets, is_common, np.uint16)
        return common, part(rare_offsets, rare, np.uint32) if len(rare) else None


def grams_per_position(kernel: Kernel) -> int:
    """Count the features for which one entry of W stands. It is 1 for a kernel whose features are not nested."""
    inner = kernel.kernel if isinstance(kernel, Normalized) else kernel
    return inner.n - inner.shortest + 1 if isinstance(inner, Ngram) and inner.n <= _MAX_NESTED_LENGTH else 1


def nested_grams(kernel: Kernel, items: Items) -> NestedGrams:
    """List the items' features as two factors, for a kernel that has several `grams_per_position`."""
    if isinstance(kernel, Normalized):
        nested, lengths = nested_grams(kernel.kernel, items), np.sqrt(kernel.kernel.self_similarities(items))
        # An item of length 0 has no entries to scale.
        values = 1 / np.repeat(lengths.astype(np.float32), np.diff(nested.positions.offsets))
        return nested._replace(positions=nested.positions._replace(values=values))
    assert isinstance(kernel, Ngram)
    words, rules = items.words, (int(kernel.shortest), int(kernel.n), int(kernel.edges), salt("gram"))
    symbols, longest = words.keys[words.symbols], Vocabulary()
    offsets = offsets_of(np.maximum(words.lengths + 2 * kernel.edges - kernel.shortest + 1, 0))
    keys = np.empty(offsets[-1], np.uint64)
    _longest_grams(symbols, words.offsets, rules, keys)
    columns = longest.columns(keys, add=True)
    keys, ends = np.empty(len(longest) * grams_per_position(kernel), np.uint64), np.zeros(len(longest) + 1, np.int64)
    _shorter_grams(symbols, words.offsets, rules, columns, keys, ends)
    positions = Sparse(offsets, columns.view(np.uint32), _ones(len(columns)), len(longest))
    return NestedGrams(positions, keys[: ends[-1]], ends)


def _ones(count: int) -> np.ndarray:
    """Give an array of ones that takes no memory."""
    return np.broadcast_to(np.float32(1), (count,))


@compiled
def _longest_grams(symbols: np.ndarray, offsets: np.ndarray, rules: tuple, keys: np.ndarray) -> None:
    (shortest, n, edge, root), position = rules, 0
    for word in range(len(offsets) - 1):
        start, stop = offsets[word], offsets[word + 1]
        for first in range(start - edge, stop + edge - shortest + 1):
            key = root
            for last in range(first, min(first + n, stop + edge)):
                key = chain(key, symbol_at(symbols, start, stop, last))
            keys[position] = key
            position += 1


@compiled
def _shorter_grams(
    symbols: np.ndarray, offsets: np.ndarray, rules: tuple, columns: np.ndarray, keys: np.ndarray, ends: np.ndarray
) -> None:
    """List the grams at each position where a longest gram first appears. `columns` numbers those in that order."""
    (shortest, _, edge, _), position, seen, count = rules, 0, 0, 0
    for word in range(len(offsets) - 1):
        start, stop = offsets[word], offsets[word + 1]
        for first in range(start - edge, stop + edge - shortest + 1):
            if columns[position] == seen:
                count = append_grams(symbols, start, stop, first, rules, keys, count)
                seen += 1
                ends[seen] = count
            position += 1
