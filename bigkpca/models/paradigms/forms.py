"""Paradigms as flat arrays, which compiled code can read."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating, compiled, inlined
from bigkpca.kernels.bags import chain
from bigkpca.lexicon.words import Words, offsets_of, take_runs
from bigkpca.models.edits.coding import vowel_flags

SPACES, LAST_VOWEL, MELODY, SKELETON, FINAL_SKELETON = range(5)
"""The columns of `Forms.traits`. The last three are hashes: of the sequence of vowels, of the pattern of consonants and
vowels, and of that pattern in the last few symbols."""
_FINAL_SYMBOLS = 5


class Forms(NamedTuple):
    """Form i is `symbols[offsets[i]:offsets[i + 1]]`. Those of lexeme j begin at `starts[j]`, in the order of `cells`.

    Forms are compared by their 64-bit `hashes`. `vowels` flags the vowels of the alphabet, and `space` is its space.
    """

    symbols: np.ndarray
    offsets: np.ndarray
    cells: np.ndarray
    lexemes: np.ndarray
    starts: np.ndarray
    hashes: np.ndarray
    traits: np.ndarray
    vowels: np.ndarray
    space: int

    @classmethod
    def of(cls, words: Words, cells: np.ndarray, lexemes: np.ndarray, count: int) -> "Forms":
        """Arrange the words of `count` lexemes. They must be sorted by lexeme and cell."""
        vowels, space = vowel_flags(words.alphabet), (*words.alphabet, " ").index(" ")
        hashes, traits = np.empty(len(words), np.uint64), np.zeros((len(words), 5), np.int32)
        _describe(words.symbols, words.offsets, vowels, space, hashes, traits)
        cells, lexemes, starts = cells.astype(np.int32), lexemes.astype(np.int32), _starts(lexemes, count)
        return cls(words.symbols, words.offsets, cells, lexemes, starts, hashes, traits, vowels, space)

    def regrouped(self, rows: np.ndarray, lexemes: np.ndarray, count: int) -> "Forms":
        """Select the forms `rows`, and assign them to `lexemes`, which are numbers below `count`."""
        order = np.lexsort((rows, lexemes))
        rows, lexemes = rows[order], lexemes[order].astype(np.int32)
        places, offsets = take_runs(self.offsets, rows)
        own = self.cells[rows], lexemes, _starts(lexemes, count), self.hashes[rows], self.traits[rows]
        return Forms(self.symbols[places], offsets, *own, self.vowels, self.space)

    def firsts(self, lexemes: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return the first form of each lexeme in its cell, or -1."""
        return _firsts(self.cells, self.starts, lexemes.astype(np.int64), cells.astype(np.int64))

    def contain(self, hashes: np.ndarray, lexemes: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Say whether each of `hashes[i]` (n, k) is that of a form in the cell `cells[i]` of `lexemes[i]`."""
        found = np.zeros(hashes.shape, bool)
        _match(self, hashes, lexemes.astype(np.int64), cells.astype(np.int64), found)
        return found


def _starts(lexemes: np.ndarray, count: int) -> np.ndarray:
    return offsets_of(np.bincount(lexemes, minlength=count))


@inlined
def text_of(forms: Forms, form: int) -> np.ndarray:
    return forms.symbols[forms.offsets[form] : forms.offsets[form + 1]]


@inlined
def hash_of(symbols: np.ndarray, start: int, stop: int) -> np.uint64:
    key = np.uint64(1)
    for at in range(start, stop):
        key = (key ^ np.uint64(symbols[at] + 1)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return key


@inlined
def first_in(cells: np.ndarray, starts: np.ndarray, lexeme: int, cell: int) -> int:
    """Find the lexeme's first form in a cell by binary search, or return -1."""
    low, high = starts[lexeme], starts[lexeme + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cells[middle] < cell else (low, middle)
    return low if low < starts[lexeme + 1] and cells[low] == cell else -1


@allocating
def _firsts(cells: np.ndarray, starts: np.ndarray, lexemes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    found = np.empty(len(lexemes), np.int64)
    for row in range(len(lexemes)):
        found[row] = first_in(cells, starts, lexemes[row], wanted[row])
    return found


@compiled
def _match(forms: Forms, hashes: np.ndarray, lexemes: np.ndarray, cells: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(hashes)):
        form = first_in(forms.cells, forms.starts, lexemes[row], cells[row])
        while 0 <= form < forms.starts[lexemes[row] + 1] and forms.cells[form] == cells[row]:
            for column in range(hashes.shape[1]):
                found[row, column] |= hashes[row, column] == forms.hashes[form]
            form += 1


@compiled
def _describe(
    symbols: np.ndarray, offsets: np.ndarray, vowels: np.ndarray, space: int, hashes: np.ndarray, traits: np.ndarray
) -> None:
    for form in range(len(hashes)):
        hashes[form] = hash_of(symbols, offsets[form], offsets[form + 1])
        melody = skeleton = final = np.uint64(1)
        for at in range(offsets[form], offsets[form + 1]):
            symbol = symbols[at]
            traits[form, SPACES] += symbol == space
            skeleton = chain(skeleton, np.uint64(vowels[symbol]))
            if at >= offsets[form + 1] - _FINAL_SYMBOLS:
                final = chain(final, np.uint64(vowels[symbol]))
            if vowels[symbol]:
                melody, traits[form, LAST_VOWEL] = chain(melody, np.uint64(symbol)), symbol
        traits[form, MELODY], traits[form, SKELETON], traits[form, FINAL_SKELETON] = melody, skeleton, final
