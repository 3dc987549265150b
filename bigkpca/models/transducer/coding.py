"""Words and their tags as a transducer sees them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words, text_keys
from bigkpca.models.transducer.features import Tags
from bigkpca.models.transducer.symbols import counts_as_vowel, marks_of
from bigkpca.models.transducer.walk import Tape


@dataclass(frozen=True, eq=False)
class Coded:
    words: Words
    tags: Tags

    @classmethod
    def of(cls, items: Items, given: Sequence[str]) -> "Coded":
        cells = list(zip(*map(items.texts, given), strict=True)) if given else [()] * len(items)
        return cls(pieces(items.texts(), items.spelling), Tags.of(cells, [items.notations[name] for name in given]))

    @cached_property
    def tape(self) -> Tape:
        words, marks = self.words, list(map(marks_of, self.words.alphabet))
        vowels = np.array(list(map(counts_as_vowel, words.alphabet)), np.uint8)
        return Tape(
            words.symbols, words.offsets, words.keys, vowels, text_keys(marks) * np.array(list(map(bool, marks)), bool)
        )

    def over(self, alphabet: Sequence[str]) -> "Coded":
        return replace(self, words=self.words.over(alphabet))

    def take(self, rows: np.ndarray) -> "Coded":
        return Coded(self.words.take(rows), self.tags._replace(bundles=self.tags.bundles[rows]))

    def facing(self, backwards: bool) -> "Coded":
        return replace(self, words=facing(self.words, backwards))


def pieces(texts: Sequence[str], spelling: Spelling) -> Words:
    """Letters come apart into bases and marks, so that an accent is one thing on any letter. NFC joins them again."""
    words = spelling.split(texts)
    if spelling.symbols != "letters":
        return words
    return words.rewritten(
        [s] if s in spelling.multigraphs else unicodedata.normalize("NFD", s) for s in words.alphabet
    )


def facing(words: Words, backwards: bool) -> Words:
    """The words as they are, or each reversed."""
    if not backwards:
        return words
    mirrors = np.repeat(words.offsets[:-1] + words.offsets[1:] - 1, words.lengths)
    return replace(words, symbols=words.symbols[mirrors - np.arange(len(mirrors))])
