"""The dimensions in which the exemplar model compares two words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bigkpca.jit import compiled
from bigkpca.kernels.items import Items
from bigkpca.lexicon.words import Words, text_keys
from bigkpca.strings.phonology import is_vowel

ENDINGS, BEGINNINGS, VOWELS = 10, 4, 2
"""The endings of 1 to 10 symbols are a dimension each, and so on."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Dimensions:
    """The dimensions form groups: endings, beginnings, last vowels, and the `given` columns.

    A *pattern* is one number that says in how many dimensions of each group two words agree.
    """

    given: Sequence[str]

    @property
    def groups(self) -> dict[str, int]:
        """The name and size of each group."""
        return {"endings": ENDINGS, "beginnings": BEGINNINGS, "last vowels": VOWELS, "given values": len(self.given)}

    @property
    def strides(self) -> np.ndarray:
        """What agreeing in each dimension adds to the pattern, (n_dimensions,)."""
        sizes = np.array(list(self.groups.values()))
        return np.repeat(np.cumprod([1, *sizes[:-1] + 1]), sizes).astype(np.uint32)

    @property
    def differences(self) -> np.ndarray:
        """Which weights each pattern pays, (n_patterns, n_dimensions). k agreements save a group's first k weights."""
        sizes = list(self.groups.values())
        shape = [size + 1 for size in sizes]
        agreements = np.unravel_index(np.arange(np.prod(shape)), shape, order="F")
        return np.hstack([np.arange(size) >= count[:, None] for size, count in zip(sizes, agreements, strict=True)])

    def encode(self, items: Items) -> np.ndarray:
        """Hash each item's value in each dimension, (n_dimensions, n_items)."""
        words = items.words
        vowels = words.without(symbol for symbol in words.alphabet if not is_vowel(symbol))
        codes = [*_edges(words, ENDINGS, True), *_edges(words, BEGINNINGS, False), *_edges(vowels, VOWELS, True)]
        for name in self.given:
            values = items.frame[name].unique()
            keys = text_keys(values).astype(np.uint32)
            codes.append(items.frame[name].replace_strict(values, keys).to_numpy().astype(np.uint32))
        return np.stack(codes)


def _edges(words: Words, count: int, at_end: bool) -> list[np.ndarray]:
    """Hash each word's last, or first, 1 to `count` symbols."""
    state, codes, lengths = np.zeros(len(words), np.uint64), [], words.lengths
    for depth in range(count):
        long = lengths > depth
        places = words.offsets[1:] - 1 - depth if at_end else words.offsets[:-1] + depth
        state[long] ^= words.keys[words.symbols[places[long]]]
        state *= _MULTIPLIER
        codes.append((state >> np.uint64(32)).astype(np.uint32))
    return codes


@compiled
def compare(codes: np.ndarray, word: np.ndarray, strides: np.ndarray, patterns: np.ndarray) -> None:
    """Find the `patterns` (n_exemplars,) of one `word` (n_dimensions,) with the exemplars' `codes`."""
    for at in range(len(patterns)):
        patterns[at] = 0
    for dimension in range(len(strides)):
        values, value, stride = codes[dimension], word[dimension], strides[dimension]
        for at in range(len(patterns)):
            patterns[at] += stride if values[at] == value else np.uint32(0)


@compiled
def add_votes(
    patterns: np.ndarray, similarities: np.ndarray, strengths: np.ndarray, rules: np.ndarray, votes: np.ndarray
) -> None:
    """Add each exemplar's strength times the similarity of its pattern to the `votes` for its rule."""
    for at in range(len(patterns)):
        votes[rules[at]] += strengths[at] * similarities[patterns[at]]


@compiled
def add_strengths(patterns: np.ndarray, strengths: np.ndarray, rules: np.ndarray, rule: int, sums: np.ndarray) -> None:
    """Sum the exemplars' strengths by pattern, (2, n_patterns): of those with another rule, and with this one."""
    for at in range(len(patterns)):
        sums[np.uint32(rules[at] == rule), patterns[at]] += strengths[at]
