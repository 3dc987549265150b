"""Explicit features, named by 64-bit keys.

A key is a hash of what the feature is, so it needs no shared numbering: any process computes the same key for any
word, seen or not. Among ten million features, the chance that any two collide is about three in a million.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bigkpca.jit import compiled, inner
from bigkpca.lexicon.words import offsets_of, text_keys

Similarities = Callable[[set[str]], tuple[list[str], np.ndarray]]
"""Gives those symbols that may match others, and how well: (n_similar, n_similar)."""


@inner
def chain(key: np.uint64, following: np.uint64) -> np.uint64:
    """The key of `key`'s feature extended by `following`. Order matters."""
    mixed = (key * np.uint64(0x9E3779B97F4A7C15) + following) * np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ (mixed >> np.uint64(32))


def salt(name: str) -> np.uint64:
    """The key that a family of features starts from."""
    return text_keys([name])[0]


@dataclass(frozen=True, eq=False)
class Spellings:
    """The symbols of features that match softly: two with equal frames match by their symbols' similarities."""

    frames: np.ndarray
    """The key of all in each feature that must match exactly, (n_entries,)."""
    symbols: np.ndarray
    """The keys of each feature's symbols, (n_entries, n_places). An unused place has 0."""
    sounds: dict[int, tuple[Similarities, str]]
    """For a symbol's key, the function that compares it and the symbol itself. Any other key matches only itself."""

    @classmethod
    def stacked(cls, pieces: Sequence["Spellings"]) -> "Spellings":
        places = max(piece.symbols.shape[1] for piece in pieces)
        symbols = np.vstack([np.pad(piece.symbols, ((0, 0), (0, places - piece.symbols.shape[1]))) for piece in pieces])
        sounds = {key: sound for piece in pieces for key, sound in piece.sounds.items()}
        return cls(np.concatenate([piece.frames for piece in pieces]), symbols, sounds)

    def take(self, entries: np.ndarray) -> "Spellings":
        return Spellings(self.frames[entries], self.symbols[entries], self.sounds)


@dataclass(frozen=True, eq=False)
class Bags:
    """Item i has the features `keys[offsets[i]:offsets[i + 1]]`. The values of a repeated key add up."""

    keys: np.ndarray
    values: np.ndarray
    offsets: np.ndarray
    spellings: Spellings | None = None
    """Only a soft kernel's features have them."""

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
        if not (self.spellings or other.spellings):
            return joined
        frames = self._numbered(0).beside(other._numbered(len(self.keys)), apart)
        spellings = Spellings.stacked([self.spelt, other.spelt]).take(frames.values.astype(np.int64))
        return replace(joined, spellings=replace(spellings, frames=frames.keys))

    def crossed(self, other: "Bags") -> "Bags":
        """Every pair of a feature of the item's and one that it has in `other`, the latter varying fastest."""
        offsets = offsets_of(np.diff(self.offsets) * np.diff(other.offsets))
        pairs = Bags(np.empty(offsets[-1], np.uint64), np.empty(offsets[-1]), offsets)
        _cross(self._arrays, other._arrays, pairs.keys, pairs.values)
        if not (self.spellings or other.spellings):
            return pairs
        left = self._numbered(0).crossed(Bags.counting(other.spelt.frames, other.offsets))
        right = Bags.counting(self.keys, self.offsets).crossed(other._numbered(0))
        a, b = self.spelt.take(left.values.astype(np.int64)), other.spelt.take(right.values.astype(np.int64))
        return replace(pairs, spellings=Spellings(left.keys, np.hstack([a.symbols, b.symbols]), a.sounds | b.sounds))

    @property
    def spelt(self) -> Spellings:
        """Its spellings. A plain feature is a frame without symbols."""
        return self.spellings or Spellings(self.keys, np.zeros((len(self.keys), 0), np.uint64), {})

    def _numbered(self, first: int) -> "Bags":
        """The frames, with values that tell where each entry of a combination came from."""
        return Bags(self.spelt.frames, np.arange(first, first + len(self.keys), dtype=float), self.offsets)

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
