"""Words as edits see them: numbered symbols, with the places that an edit can start from or copy."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words
from bigkpca.strings.phonology import characters_of, is_vowel

START, END, FIRST_VOWEL, LAST_VOWEL, LAST_MATCH = range(5)
"""The anchors. `LAST_MATCH` is the last place at which a change's old text stands."""

PIECES = {
    "<the word>": (START, 0, END, 0),
    **{f"<first {count}>": (START, 0, START, count) for count in range(1, 5)},
    **{f"<last {count}>": (END, -count, END, 0) for count in range(1, 5)},
    "<the onset>": (START, 0, FIRST_VOWEL, 0),
    **{f"<onset and {count}>": (START, 0, FIRST_VOWEL, count) for count in range(1, 4)},
    "<first vowel>": (FIRST_VOWEL, 0, FIRST_VOWEL, 1),
    "<last rime>": (LAST_VOWEL, 0, END, 0),
    "<last syllable>": (LAST_VOWEL, -1, END, 0),
}
"""The stretches of a word that a change may copy. Each runs from one anchor and offset to another."""

PLACEHOLDERS = (*PIECES, "<cut prefix>")
"""The first symbols of every alphabet. Each holds a space, so no real symbol equals one."""
ONSET, VOWEL, CUT_PREFIX = map(PLACEHOLDERS.index, ("<the onset>", "<first vowel>", "<cut prefix>"))
NO_VOWEL = -(10**6)


class Stems(NamedTuple):
    """Word i is `symbols[offsets[i]:offsets[i + 1]]`.

    `anchors` (n_words, 4) has the places of the first four anchors, and `pieces` (n_words, n_pieces, 2) the spans.
    """

    symbols: np.ndarray
    offsets: np.ndarray
    anchors: np.ndarray
    pieces: np.ndarray

    @classmethod
    def of(cls, words: Words) -> "Stems":
        starts, lengths = words.offsets[:-1], words.lengths
        vowels = np.append(np.flatnonzero(vowel_flags(words.alphabet)[words.symbols]), 0)
        before = np.searchsorted(vowels[:-1], words.offsets)
        outer = [np.where(np.diff(before), vowels[at] - starts, NO_VOWEL) for at in (before[:-1], before[1:] - 1)]
        anchors = np.column_stack([np.zeros_like(lengths), lengths, *outer]).astype(np.int32)
        spans = np.array(list(PIECES.values()), np.int32)
        pieces = np.clip(anchors[:, spans[:, ::2]] + spans[:, 1::2], 0, anchors[:, END, None, None])
        pieces[(anchors[:, spans[:, ::2]] == NO_VOWEL).any(axis=2)] = 0
        return cls(words.symbols, words.offsets, anchors, np.ascontiguousarray(pieces))


def split(texts: Sequence[str], spelling: Spelling) -> Words:
    """Split texts into symbols. Letters become characters, so that a vowel sign can change without its consonant."""
    words = spelling.split(texts)
    if spelling.symbols != "letters":
        return words
    return words.rewritten([s] if s in spelling.multigraphs else characters_of(s) for s in words.alphabet)


def split_pairs(words: Sequence[str], forms: Sequence[str], spelling: Spelling) -> tuple[Words, Words]:
    """Split words and their forms over one alphabet, which begins with the placeholders."""
    first, second = split(words, spelling), split(forms, spelling)
    alphabet = (*PLACEHOLDERS, *sorted({*first.counts(), *second.counts()}))
    return first.over(alphabet), second.over(alphabet)


def vowel_flags(alphabet: Sequence[str]) -> np.ndarray:
    return np.array([symbol not in PLACEHOLDERS and is_vowel(symbol) for symbol in alphabet], bool)


def as_strings(words: Words) -> list[str]:
    """Spell words with one character for each symbol's number, so that Python's string methods work on symbols."""
    text = words.symbols.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return [text[start:stop] for start, stop in pairwise(words.offsets.tolist())]


def as_symbols(text: str) -> np.ndarray:
    """Undo `as_strings` for one word."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4").copy()
