"""M in K = X M Xᵀ: how well the features of a soft kernel match each other.

Two features match by the product of their symbols' similarities, so M is a sum of Kronecker products. It is never
formed. A product takes one place at a time, and passes through all pairs of a row's beginning and a column's ending.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled
from bigkpca.kernels.bags import Bags, Similarities, Spellings
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import offsets_of

_COLUMNS_AT_ONCE = 32


class SoftVocabulary(Vocabulary):
    """A vocabulary that also keeps the spelling of each feature that `rows` adds."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[Spellings] = []

    @property
    def spellings(self) -> Spellings:
        return Spellings.stacked(self._pieces)

    def rows(self, bags: Bags, add: bool = False) -> Sparse:
        known, rows = len(self), super().rows(bags, add)
        if add and (len(self) > known or not self._pieces):
            columns, entries = self.columns(bags.keys), np.empty(len(self) - known, np.int64)
            entries[columns[columns >= known] - known] = np.flatnonzero(columns >= known)
            self._pieces.append(bags.spelt.take(entries))
        return rows


class _Level(NamedTuple):
    """The distinct pieces of one length, in the order of their frames. Each is a shorter piece and one more symbol."""

    starts: np.ndarray
    """Each frame's first piece, and then their number."""
    shorter: np.ndarray
    symbols: np.ndarray


class Metric:
    """The similarities M between two sets of distinct features, as an operator."""

    def __init__(self, rows: Spellings, columns: Spellings) -> None:
        both, height = Spellings.stacked([rows, columns]), len(rows.frames)
        alphabet, symbols = np.unique(both.symbols, return_inverse=True)
        symbols = symbols.reshape(both.symbols.shape)
        self._similarities, slots, classes = _compared(alphabet, both.sounds)
        # Vowels never match consonants, so features of unlike patterns need not meet.
        frames = np.unique(both.frames, return_inverse=True)[1]
        for place in symbols.T:
            frames = np.unique(frames * len(alphabet) + classes[place], return_inverse=True)[1]
        count = int(frames.max(initial=-1)) + 1
        self._beginnings, self._rows = _levels(frames[:height], count, symbols[:height], slots)
        endings, self._columns = _levels(frames[height:], count, symbols[height:, ::-1], slots)
        self._endings = endings[::-1]
        counts = [(np.diff(a.starts), np.diff(b.starts)) for a, b in zip(self._beginnings, self._endings, strict=True)]
        self._pairs = [offsets_of(a * b) for a, b in counts]
        self.memory = 8 * _COLUMNS_AT_ONCE * max(int(pairs[-1]) for pairs in self._pairs)
        """What a product in float32 holds."""
        self.terms = sum(int(a @ b) for (a, _), (_, b) in zip(counts[1:], counts, strict=False))
        """The multiplications that a product takes for each column."""

    def times(self, block: np.ndarray) -> np.ndarray:
        """(n_columns, k) -> (n_rows, k), in the block's type."""
        product, similarities = np.empty((len(self._rows), block.shape[1]), block.dtype), self._similarities
        for first in range(0, block.shape[1], _COLUMNS_AT_ONCE):
            some = slice(first, first + _COLUMNS_AT_ONCE)
            old = np.empty_like(block[:, some], order="C")
            old[self._columns] = block[:, some]
            for place in range(len(self._pairs) - 1):
                here, new = slice(place, place + 2), np.zeros((self._pairs[place + 1][-1], old.shape[1]), block.dtype)
                levels = *self._beginnings[here], *self._endings[here], *self._pairs[here]
                _match_place(levels, similarities.astype(block.dtype), old, new)
                old = new
            product[:, some] = old[self._rows]
        return product


def _compared(
    alphabet: np.ndarray, sounds: dict[int, tuple[Similarities, str]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A table of similarities, each symbol's row in it, and its class. Row 0 serves all that match only themselves."""
    from scipy.linalg import block_diag
    from scipy.sparse.csgraph import connected_components

    numbers: dict[Similarities, dict[str, int]] = defaultdict(dict)
    for number, key in enumerate(alphabet.tolist()):
        if key in sounds:
            numbers[sounds[key][0]][sounds[key][1]] = number
    tables, members = [np.ones((1, 1))], list[int]()
    for compare, present in numbers.items():
        similar, table = compare(set(present))
        used = [at for at, symbol in enumerate(similar) if symbol in present]
        tables.append(table[np.ix_(used, used)])
        members += [present[similar[at]] for at in used]
    table, slots, classes = block_diag(*tables), np.zeros(len(alphabet), np.int64), np.arange(len(alphabet))
    if members:
        groups = connected_components(table[1:, 1:] != 0)[1]
        slots[members] = 1 + np.arange(len(members))
        classes[members] = np.array(members)[np.unique(groups, return_index=True)[1][groups]]
    return table, slots, classes


def _levels(frames: np.ndarray, count: int, symbols: np.ndarray, slots: np.ndarray) -> tuple[list[_Level], np.ndarray]:
    """The pieces of 0, 1, 2 … first symbols of some features, and each feature's number among the longest."""
    numbers, owners = frames, np.arange(count)
    levels = [_Level(np.arange(count + 1), owners, owners)]
    for place in symbols.T:
        pieces, numbers = np.unique(numbers * len(slots) + place, return_inverse=True)
        shorter, symbol = np.divmod(pieces, len(slots))
        owners = owners[shorter]
        levels.append(_Level(np.searchsorted(owners, np.arange(count + 1)), shorter, slots[symbol]))
    return levels, numbers


@compiled
def _match_place(levels: tuple, similarities: np.ndarray, old: np.ndarray, new: np.ndarray) -> None:
    """Move one place from the endings to the beginnings. Both arrays have a row for each pair of them in a frame."""
    begun, grown, ending, shrunk, old_pairs, new_pairs = levels
    for frame in range(len(old_pairs) - 1):
        first, stop = ending.starts[frame], ending.starts[frame + 1]
        width = shrunk.starts[frame + 1] - shrunk.starts[frame]
        for piece in range(grown.starts[frame], grown.starts[frame + 1]):
            source = old_pairs[frame] + (grown.shorter[piece] - begun.starts[frame]) * (stop - first) - first
            target = new_pairs[frame] + (piece - grown.starts[frame]) * width - shrunk.starts[frame]
            for other in range(first, stop):
                factor = similarities[grown.symbols[piece], ending.symbols[other]]
                row, total = np.uint64(source + other), np.uint64(target + ending.shorter[other])
                for column in range(old.shape[1]):
                    new[total, column] += factor * old[row, column]
