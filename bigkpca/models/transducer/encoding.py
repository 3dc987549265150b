"""Words and their tags as the arrays that a transducer reads. A key is the 64-bit hash of a text."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words, offsets_of, text_keys
from bigkpca.strings.phonology import is_vowel
from bigkpca.strings.tags import Notation, flat_tags

MAX_TAGS, _MAX_PAIRED_TAGS = 40, 10
_ROWS_PER_BLOCK = 2048


def blocks_of(items: Items) -> Iterator[tuple[int, Items]]:
    for start in range(0, len(items), _ROWS_PER_BLOCK):
        stop_if_abandoned()
        yield start, items.take(slice(start, start + _ROWS_PER_BLOCK))


def decompose(texts: Sequence[str], spelling: Spelling) -> Words:
    """Split texts into symbols, and letters into bases and accents, so that an accent is one symbol on any letter."""
    words = spelling.split(texts)
    if spelling.symbols != "letters":
        return words
    return words.rewritten(
        [s] if s in spelling.multigraphs else unicodedata.normalize("NFD", s) for s in words.alphabet
    )


def oriented(words: Words, backwards: bool) -> Words:
    """Return the words as they are, or with each one reversed."""
    if not backwards:
        return words
    mirrors = np.repeat(words.offsets[:-1] + words.offsets[1:] - 1, words.lengths)
    return replace(words, symbols=words.symbols[mirrors - np.arange(len(mirrors))])


@lru_cache(maxsize=65_536)
def counts_as_vowel(symbol: str) -> bool:
    """A lone accent counts as a vowel too, since most accents mark a vowel's tone, stress or quality."""
    return is_vowel(symbol) or "\u0300" <= symbol[0] <= "\u036f"


@lru_cache(maxsize=65_536)
def marks_of(symbol: str) -> str:
    """Return a vowel's signs of tone, stress and length, such as the last character of `aː` or `AH1`."""
    characters = unicodedata.normalize("NFD", symbol) if counts_as_vowel(symbol) else ""
    return "".join(c for c in characters if unicodedata.category(c) not in ("Ll", "Lu", "Lo"))


def tags_of(cells: Sequence[str], notations: Sequence[Notation]) -> tuple[list[str], list[str]]:
    """List the single tags of one row's `given` cells, and the pairs of tags. Each starts with its column's number.

    The whole bundle comes first among the single tags. `NOM(3,PL)` also yields `NOM(3)`, `NOM(PL)` and `NOM`.
    """
    tags, nested = [], []
    for column, (cell, notation) in enumerate(zip(cells, notations, strict=True)):
        outer, inner = flat_tags(cell) if notation.flat else (notation.ordered_tags(cell), notation.features(cell))
        tags += [f"{column}={tag}" for tag in outer]
        nested += [f"{column}={tag}" for tag in inner]
    whole = [f"{column}={cell}" for column, cell in enumerate(cells)]
    single = dict.fromkeys([*[" & ".join(whole)] * bool(cells), *whole, *tags, *nested])
    pairs = map(" & ".join, combinations(sorted(list(dict.fromkeys(tags))[:_MAX_PAIRED_TAGS]), 2))
    return list(single)[:MAX_TAGS], [pair for pair in pairs if pair not in single]


class Tags(NamedTuple):
    """Row i has the bundle b = `bundles[i]`, which has three runs of `keys`: the empty tag, single tags, and pairs.

    The runs start at `offsets[3 b]`, `offsets[3 b + 1]` and `offsets[3 b + 2]`.
    """

    bundles: np.ndarray
    keys: np.ndarray
    offsets: np.ndarray

    @property
    def bundle_keys(self) -> np.ndarray:
        """The key of each row's whole bundle, or of the empty tag if it has no other: (n_rows,)."""
        return self.keys[self.offsets[3 * self.bundles + 1] - (np.diff(self.offsets)[3 * self.bundles + 1] == 0)]

    @classmethod
    def of(cls, rows: Sequence[tuple[str, ...]], notations: Sequence[Notation]) -> "Tags":
        numbers: dict[tuple[str, ...], int] = {}
        bundles = np.array([numbers.setdefault(cells, len(numbers)) for cells in rows], np.int64)
        runs = [run for cells in numbers for run in ([""], *tags_of(cells, notations))]
        names: dict[str, int] = {}
        flat = np.array([names.setdefault(name, len(names)) for run in runs for name in run], np.int64)
        return cls(bundles, text_keys(names)[flat], offsets_of(list(map(len, runs))))


class Tape(NamedTuple):
    """Words for compiled code. Each symbol of their alphabet has a key, a vowel flag, and its marks' key or 0."""

    symbols: np.ndarray
    offsets: np.ndarray
    keys: np.ndarray
    vowels: np.ndarray
    marks: np.ndarray


@dataclass(frozen=True, eq=False)
class Inputs:
    """All that a transducer reads of some rows."""

    words: Words
    tags: Tags

    @classmethod
    def of(cls, items: Items, given: Sequence[str]) -> "Inputs":
        cells = list(zip(*map(items.texts, given), strict=True)) if given else [()] * len(items)
        return cls(decompose(items.texts(), items.spelling), Tags.of(cells, [items.notations[name] for name in given]))

    @cached_property
    def tape(self) -> Tape:
        words, marks = self.words, list(map(marks_of, self.words.alphabet))
        vowels = np.array(list(map(counts_as_vowel, words.alphabet)), np.uint8)
        mark_keys = text_keys(marks) * np.array(list(map(bool, marks)), bool)
        return Tape(words.symbols, words.offsets, words.keys, vowels, mark_keys)

    def over(self, alphabet: Sequence[str]) -> "Inputs":
        return replace(self, words=self.words.over(alphabet))

    def oriented(self, backwards: bool) -> "Inputs":
        return replace(self, words=oriented(self.words, backwards))
