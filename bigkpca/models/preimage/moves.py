"""The single edits that lead from a word to its neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating, compiled, inner
from bigkpca.lexicon.words import Words, offsets_of

NOTHING = -1


class SingleEdits(NamedTuple):
    """Edit e removes `cuts[e]` symbols (0 or 1) at `places[e]` of `words[e]`, and puts `symbols[e]` there.

    The symbol may be `NOTHING`. Arrays are int32. Edits are sorted by word, then by place, and then by cut.
    """

    words: np.ndarray
    places: np.ndarray
    cuts: np.ndarray
    symbols: np.ndarray

    @classmethod
    def none(cls, count: int) -> "SingleEdits":
        """Return, for each of `count` words, the edit that changes nothing."""
        zeros = np.zeros(count, np.int32)
        return cls(np.arange(count, dtype=np.int32), zeros, zeros, np.full(count, NOTHING, np.int32))

    def take(self, which: np.ndarray | slice) -> "SingleEdits":
        return SingleEdits(*(array[which] for array in self))

    def apply(self, words: Words) -> Words:
        """Make one new word for each edit."""
        offsets = offsets_of(words.lengths[self.words] - self.cuts + (self.symbols != NOTHING))
        symbols = np.empty(offsets[-1], np.int32)
        _apply(words.symbols, words.offsets, self, symbols)
        return Words(symbols, offsets, words.alphabet)


@dataclass(frozen=True)
class Moves:
    """The edits that a search may make. The `boundary` mark needs one of the `nuclei` on each side (§5.3.2.1)."""

    insertable: tuple[str, ...]
    deletions: bool = True
    substitutions: bool = True
    boundary: str | None = None
    nuclei: frozenset[str] = frozenset()

    def edits(self, words: Words, wanted: np.ndarray | None = None) -> SingleEdits:
        """List the allowed edits of `words`, whose alphabet must begin with `insertable`.

        `wanted` (n_words, n_insertable) is the predicted count of each symbol. With it, a symbol is inserted only if
        the word's count falls short by over 0.5, and removed only if it is too high by over 0.5 (§6.2.1).
        """
        choices = len(self.insertable)
        may_add = np.zeros((len(words), len(words.alphabet)), bool)
        may_add[:, :choices], may_cut = True, np.ones_like(may_add)
        if wanted is not None:
            lacking = wanted - words.count_table()[:, :choices]
            # No count is predicted for a symbol that no target has, so it is never removed.
            may_add[:, :choices], may_cut[:, :choices], may_cut[:, choices:] = lacking > 0.5, lacking < -0.5, False
        capacity = int((words.lengths + 1) @ (may_add.sum(axis=1) * (1 + self.substitutions) + 1))
        edits = SingleEdits(*np.empty((4, capacity), np.int32))
        boundary = self.insertable.index(self.boundary) if self.boundary in self.insertable else NOTHING
        nuclei = np.array([symbol in self.nuclei for symbol in words.alphabet], bool)
        allowed = (may_add, may_cut, self.deletions, self.substitutions)
        return edits.take(slice(_list_edits(words.symbols, words.offsets, allowed, boundary, nuclei, edits)))


@inner
def _meets_nucleus(word: np.ndarray, place: int, step: int, boundary: int, nuclei: np.ndarray) -> bool:
    while 0 <= place < len(word) and word[place] != boundary:
        if nuclei[word[place]]:
            return True
        place += step
    return False


@allocating
def _list_edits(
    symbols: np.ndarray,
    offsets: np.ndarray,
    allowed: tuple[np.ndarray, np.ndarray, bool, bool],
    boundary: int,
    nuclei: np.ndarray,
    edits: SingleEdits,
) -> int:
    may_add, may_cut, deletions, substitutions = allowed
    count, choices = 0, np.empty(may_add.shape[1] + 1, np.int32)
    for number in range(len(offsets) - 1):
        word, size = symbols[offsets[number] : offsets[number + 1]], 0
        for symbol in range(NOTHING, may_add.shape[1]):
            choices[size] = symbol
            size += symbol == NOTHING or may_add[number, symbol]
        for place in range(len(word) + 1):
            divisible = boundary == NOTHING or (
                _meets_nucleus(word, place - 1, -1, boundary, nuclei)
                and _meets_nucleus(word, place, 1, boundary, nuclei)
            )
            for cut in range(1 + (place < len(word) and may_cut[number, word[place]])):
                for choice in range(0 if cut and deletions else 1, size if substitutions or not cut else 1):
                    symbol = choices[choice]
                    if (cut and symbol == word[place]) or (symbol == boundary and not divisible):
                        continue
                    edits.words[count], edits.places[count] = number, place
                    edits.cuts[count], edits.symbols[count] = cut, symbol
                    count += 1
    return count


@compiled
def _apply(symbols: np.ndarray, offsets: np.ndarray, edits: SingleEdits, edited: np.ndarray) -> None:
    count = 0
    for edit in range(len(edits.words)):
        start, stop = offsets[edits.words[edit]], offsets[edits.words[edit] + 1]
        place = start + edits.places[edit]
        for at in range(start, stop + 1):
            if at == place and edits.symbols[edit] != NOTHING:
                edited[count] = edits.symbols[edit]
                count += 1
            if at < stop and not (at == place and edits.cuts[edit]):
                edited[count] = symbols[at]
                count += 1
