"""What a transducer can do at a step."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bigkpca.lexicon.words import Words, offsets_of
from bigkpca.models.transducer.symbols import counts_as_vowel, marks_of

DELETE, COPY, STOP, INSERT, REPLACE = range(5)
"""`INSERT + 2 c` writes the symbol c, and `REPLACE + 2 c` also passes over a symbol of the input."""

MAX_CHOICES = 96
ECHOES = 5
_MAX_LANES, _MAX_KINDS = 64, 11
_FEW_SIGHTINGS = 4  # A symbol that was read so seldom may also do what others often do.
_USUAL_CHOICES = 32
_BIGRAM_BASE = 1 << 26


class Paths(NamedTuple):
    """Path i reads the word `rows[i]` by `actions[offsets[i]:offsets[i + 1]]`."""

    rows: np.ndarray
    actions: np.ndarray
    offsets: np.ndarray

    def blocks(self, size: int) -> Iterator["Paths"]:
        for start in range(0, len(self.rows), size):
            offsets = self.offsets[start : start + size + 1]
            yield Paths(self.rows[start : start + size], self.actions[offsets[0] : offsets[-1]], offsets - offsets[0])

    def places(self, words: Words) -> np.ndarray:
        """The place in `words.symbols` at which each action is taken, (n_actions,)."""
        passed = offsets_of(passes(self.actions))
        return passed[:-1] + np.repeat(words.offsets[self.rows] - passed[self.offsets[:-1]], np.diff(self.offsets))

    def read(self, words: Words, end: int) -> np.ndarray:
        """The symbol at which each action is taken, or `end` after a word's last: (n_actions,)."""
        places = self.places(words)
        ended = places == np.repeat(words.offsets[self.rows + 1], np.diff(self.offsets))
        return np.where(ended, end, np.append(words.symbols, np.int32(0))[places])

    def written(self, words: Words) -> np.ndarray:
        """The symbol that each action writes, or −1: (n_actions,)."""
        return _written(self.actions, self.read(words, 0))

    def bigrams(self) -> np.ndarray:
        """A key for each action together with the one before it, (n_actions,). A path's first action follows `STOP`."""
        return np.roll(self.actions, 1).astype(np.int64) * _BIGRAM_BASE + self.actions

    def outputs(self, words: Words) -> Words:
        written = self.written(words)
        return Words(written[written >= 0], offsets_of(written >= 0)[self.offsets], words.alphabet)


def passes(actions: np.ndarray) -> np.ndarray:
    """Whether each action moves on in the input."""
    return np.where(actions < INSERT, actions != STOP, actions % 2 == REPLACE % 2)


def _written(actions: np.ndarray, read: np.ndarray) -> np.ndarray:
    return np.where(actions == COPY, read, np.maximum((actions - INSERT) >> 1, -1)).astype(np.int32)


def action_name(action: int, alphabet: tuple[str, ...]) -> str:
    if action < INSERT:
        return ("delete", "copy", "stop")[action]
    return ("insert ", "replace by ")[(action - INSERT) % 2] + alphabet[(action - INSERT) // 2]


class Menus(NamedTuple):
    """The actions that compete at each known symbol, then at any other, and last at the end of the word.

    Those of symbol s are `actions[offsets[s]:offsets[s + 1]]`. A symbol's own features have a weight for each. Shared
    features have a weight for each lane, and an action takes those of its `lanes` (n_entries, 2): one for what it does,
    and one for the kind of symbol that it writes. The first `ECHOES` lanes are for inserting a symbol that is nearby.
    """

    offsets: np.ndarray
    actions: np.ndarray
    lanes: np.ndarray

    @classmethod
    def of(
        cls, read: np.ndarray, taken: np.ndarray, counts: np.ndarray, alphabet: Sequence[str], copying: bool
    ) -> "Menus":
        """From how often each action was taken at each symbol."""
        order, size = np.lexsort((taken, -counts, read)), len(alphabet)
        read, taken, counts = read[order], taken[order], counts[order]
        usual = _by_frequency(taken, counts)
        insertions = [action for action in usual if action >= INSERT and action % 2 == INSERT % 2]
        usual = [action for action in usual if action != STOP][: _MAX_LANES if copying else _USUAL_CHOICES]
        bounds, menus = np.searchsorted(read, np.arange(size + 3)), []
        for symbol in range(size + 2):
            own = slice(bounds[symbol], bounds[symbol + 1])
            if symbol > size:
                always, further = [STOP], insertions if copying else insertions[:_FEW_SIGHTINGS]
            else:
                always = [DELETE, COPY] if copying else [DELETE]
                further = usual if copying or counts[own].sum() <= _FEW_SIGHTINGS else []
            menus.append(list(dict.fromkeys([*always, *taken[own].tolist(), *further]))[:MAX_CHOICES])
        offsets, actions = offsets_of(list(map(len, menus))), np.concatenate(menus).astype(np.int32)

        kinds = Words.of([[f"{counts_as_vowel(symbol)} {marks_of(symbol)}" for symbol in alphabet]]).symbols
        kinds = np.concatenate([[0], kinds + 1, [0, 0]])

        def roles(actions: np.ndarray, read: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            written = _written(actions, read) + 1
            # Where little is copied, what matters is the symbol that comes next, however it is written.
            return (actions, kinds[written] * (actions != COPY)) if copying else (written, kinds[written])

        (deeds, sorts), listed = roles(taken, read), roles(actions, np.repeat(np.arange(size + 2), np.diff(offsets)))
        second = ECHOES + _ranks(listed[1], _by_frequency(sorts, counts), _MAX_KINDS)
        first = second.max() + 1 + _ranks(listed[0], _by_frequency(deeds, counts), _MAX_LANES)
        return cls(offsets, actions, np.column_stack([first, second]).astype(np.int32))

    @property
    def size(self) -> int:
        """Of the known alphabet."""
        return len(self.offsets) - 3

    def at(self, symbol: int) -> slice:
        """The entries of a symbol, or of −1 for the end."""
        number = self.size + 1 if symbol < 0 else min(symbol, self.size)
        return slice(self.offsets[number], self.offsets[number + 1])


def _ranks(values: np.ndarray, ranked: list[int], most: int) -> np.ndarray:
    """Each value's place in `ranked`. All others share the last of `most` places."""
    ranked = ranked[: most - 1]
    places = np.full(max([values.max(), *ranked]) + 1, len(ranked))
    places[ranked] = np.arange(len(ranked))
    return places[values]


def _by_frequency(values: np.ndarray, counts: np.ndarray) -> list[int]:
    totals = np.bincount(values, counts)
    return np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist()
