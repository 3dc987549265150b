"""Words as flat arrays of symbol ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise

import numpy as np

MAX_SYMBOLS = 100_000
"""The longest word that any job accepts."""
_TALLIED_AT_ONCE = 1 << 17


def text_keys(texts: Iterable[str]) -> np.ndarray:
    """A 64-bit key for each text, the same in every process and release: (n_texts,)."""
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<u8").copy()


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    """Where each run starts in a flat array, and then where the last one ends: (n,) -> (n + 1,)."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def tally(numbers: np.ndarray, size: int) -> np.ndarray:
    """Count how often each number below `size` occurs. `np.bincount` alone would copy all of them to 64 bits."""
    pieces = np.array_split(numbers, 1 + len(numbers) // max(size, _TALLIED_AT_ONCE))
    return sum((np.bincount(piece, minlength=size) for piece in pieces), np.zeros(size, np.int64))


def take_runs(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions of the given runs, in the order asked for, and the runs' new offsets."""
    lengths = offsets[1:][rows] - offsets[:-1][rows]
    taken = offsets_of(lengths)
    return np.arange(taken[-1]) + np.repeat(offsets[:-1][rows] - taken[:-1], lengths), taken


@dataclass(frozen=True, eq=False)
class Words:
    """Word i is `symbols[offsets[i]:offsets[i + 1]]`, as int32 indices into `alphabet`. No edge symbol is stored."""

    symbols: np.ndarray
    offsets: np.ndarray
    alphabet: tuple[str, ...]

    @classmethod
    def of(cls, words: Iterable[Sequence[str]]) -> "Words":
        """Encode words that are already split into symbols."""
        ids: dict[str, int] = {}
        coded = [[ids.setdefault(symbol, len(ids)) for symbol in word] for word in words]
        flat = np.array([symbol for word in coded for symbol in word], np.int32)
        return cls(flat, offsets_of([len(word) for word in coded]), tuple(ids))

    @classmethod
    def joined(cls, parts: Sequence["Words"]) -> "Words":
        """Put several sets of words one after another. The alphabet is sorted."""
        alphabet = sorted({symbol for part in parts for symbol in part.alphabet})
        symbols = np.concatenate([part.over(alphabet).symbols for part in parts])
        return cls(symbols, offsets_of(np.concatenate([part.lengths for part in parts])), tuple(alphabet))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> list[str]:
        return [self.alphabet[symbol] for symbol in self.symbols[self.offsets[row] : self.offsets[row + 1]]]

    def __iter__(self) -> Iterator[list[str]]:
        flat = np.array(self.alphabet, object)[self.symbols].tolist()
        return (flat[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def keys(self) -> np.ndarray:
        """Each symbol's key, (n_alphabet,). Words with different alphabets compare by these."""
        return text_keys(self.alphabet)

    def take(self, rows: slice | np.ndarray) -> "Words":
        positions, offsets = take_runs(self.offsets, np.arange(len(self))[rows] if isinstance(rows, slice) else rows)
        return Words(self.symbols[positions], offsets, self.alphabet)

    def over(self, alphabet: Sequence[str]) -> "Words":
        """The same words with the ids of `alphabet`. Symbols that it lacks are numbered after it."""
        ids = {symbol: number for number, symbol in enumerate(alphabet)}
        renumbered = np.array([ids.setdefault(symbol, len(ids)) for symbol in self.alphabet], np.int32)
        same = np.array_equal(renumbered, np.arange(len(renumbered)))
        return Words(self.symbols if same else renumbered.take(self.symbols), self.offsets, tuple(ids))

    def rewritten(self, replacements: Iterable[Sequence[str]]) -> "Words":
        """Replace each symbol of the alphabet by none, one or several symbols."""
        return self.expanded(Words.of(replacements))

    def expanded(self, pieces: "Words") -> "Words":
        """Replace symbol i of the alphabet by word i of the `pieces`."""
        positions, offsets = take_runs(pieces.offsets, self.symbols)
        return Words(pieces.symbols[positions], offsets[self.offsets], pieces.alphabet)

    def without(self, unwanted: Iterable[str]) -> "Words":
        dropped = set(unwanted)
        return self.rewritten([] if symbol in dropped else [symbol] for symbol in self.alphabet)

    def counts(self) -> dict[str, int]:
        """How often each symbol occurs, for those that do."""
        counts = tally(self.symbols, len(self.alphabet)).tolist()
        return {symbol: count for symbol, count in zip(self.alphabet, counts, strict=True) if count}

    def count_marked(self, mask: np.ndarray) -> np.ndarray:
        """How many of each word's symbols a mask marks: (n_symbols,) -> (n_words,)."""
        return np.diff(offsets_of(mask)[self.offsets])

    def count_table(self) -> np.ndarray:
        """How often each word has each symbol, (n_words, n_alphabet)."""
        cells = np.repeat(np.arange(len(self)) * len(self.alphabet), self.lengths) + self.symbols
        return np.bincount(cells, minlength=len(self) * len(self.alphabet)).reshape(len(self), len(self.alphabet))
