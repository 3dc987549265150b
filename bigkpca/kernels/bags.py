"""Explicit features, named by 64-bit keys.

A key is a hash of what the feature is, so it needs no shared numbering: any process computes the same key for any
word, seen or not. Among ten million features, the chance that any two collide is about three in a million.
"""

from dataclasses import dataclass, replace

import numpy as np

from bigkpca.jit import compiled, inlined
from bigkpca.lexicon.words import offsets_of, text_keys


@inlined
def chain(key: np.uint64, following: np.uint64) -> np.uint64:
    """The key of `key`'s feature extended by `following`. Order matters."""
    mixed = (key * np.uint64(0x9E3779B97F4A7C15) + following) * np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ (mixed >> np.uint64(32))


def salt(name: str) -> np.uint64:
    """The key that a family of features starts from."""
    return text_keys([name])[0]


@dataclass(frozen=True, eq=False)
class Bags:
    """Item i has the features `keys[offsets[i]:offsets[i + 1]]`. The values of a repeated key add up."""

    keys: np.ndarray
    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def counting(cls, keys: np.ndarray, offsets: np.ndarray) -> "Bags":
        return cls(keys, np.ones(len(keys)), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def scaled(self, factors: float | np.ndarray) -> "Bags":
        """Multiply by one number, or by one number an item."""
        each = np.repeat(factors, np.diff(self.offsets)) if isinstance(factors, np.ndarray) else factors
        return replace(self, values=self.values * each)

    def beside(self, other: "Bags", apart: bool = True) -> "Bags":
        """Each item's features, then its features in `other`. Equal keys stay different features if `apart`."""
        offsets = self.offsets + other.offsets
        joined = Bags(np.empty(offsets[-1], np.uint64), np.empty(offsets[-1]), offsets)
        _join(self._arrays, other._arrays, apart, joined.keys, joined.values)
        return joined

    def crossed(self, other: "Bags") -> "Bags":
        """Every pair of a feature of the item's and one that it has in `other`, the latter varying fastest."""
        offsets = offsets_of(np.diff(self.offsets) * np.diff(other.offsets))
        pairs = Bags(np.empty(offsets[-1], np.uint64), np.empty(offsets[-1]), offsets)
        _cross(self._arrays, other._arrays, pairs.keys, pairs.values)
        return pairs

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.keys, self.values, self.offsets


@compiled
def _join(a_arrays: tuple, b_arrays: tuple, apart: bool, keys: np.ndarray, values: np.ndarray) -> None:
    (a_keys, a_values, a_offsets), (b_keys, b_values, b_offsets) = a_arrays, b_arrays
    at = 0
    for item in range(len(a_offsets) - 1):
        for a in range(a_offsets[item], a_offsets[item + 1]):
            keys[at], values[at] = chain(a_keys[a], np.uint64(1)) if apart else a_keys[a], a_values[a]
            at += 1
        for b in range(b_offsets[item], b_offsets[item + 1]):
            keys[at], values[at] = chain(b_keys[b], np.uint64(2)) if apart else b_keys[b], b_values[b]
            at += 1


@compiled
def _cross(a_arrays: tuple, b_arrays: tuple, keys: np.ndarray, values: np.ndarray) -> None:
    (a_keys, a_values, a_offsets), (b_keys, b_values, b_offsets) = a_arrays, b_arrays
    at = 0
    for item in range(len(a_offsets) - 1):
        for a in range(a_offsets[item], a_offsets[item + 1]):
            first = chain(a_keys[a], np.uint64(3))
            for b in range(b_offsets[item], b_offsets[item + 1]):
                keys[at], values[at] = chain(first, b_keys[b]), a_values[a] * b_values[b]
                at += 1
