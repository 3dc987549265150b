"""The cheapest path of actions from a word to its answer."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled
from bigkpca.lexicon.words import Words, take_runs
from bigkpca.models.transducer.actions import COPY, DELETE, INSERT, REPLACE, STOP, Paths

# Stems keep their consonants more often than their vowels, and a lone shared vowel is chance.
_VOWEL_GAIN, _CONSONANT_GAIN, _STRETCH_COST = 2.9, 6.0, 5.5
_MAX_CELLS = 1 << 22
_MAX_SAMPLED_CELLS = 400_000
_PATHS_AT_ONCE = 50_000
_ROUNDS = 4
_UNSEEN = 14.0  # The cost of an action that was never taken, in nats.


class Costs(NamedTuple):
    """`passing` (size + 2, 2) is for deleting and copying each symbol, which are numbered as for `Menus`.

    `writing` (n_cells, 2) is for inserting and replacing, with a cell for each symbol read and each written.
    `stretch` (1,) is paid at the start of each run of copies.
    """

    passing: np.ndarray
    writing: np.ndarray
    stretch: np.ndarray

    @classmethod
    def for_copying(cls, vowels: np.ndarray) -> "Costs":
        """Prefer long copied stretches, and between them delete and then insert. `vowels` is boolean, (size,)."""
        gains = np.where(np.append(vowels, [False, False]), _VOWEL_GAIN, _CONSONANT_GAIN)
        passing = np.column_stack([np.zeros(len(gains)), -gains])
        return cls(passing.astype(np.float32), np.array([[0, np.inf]], np.float32), np.full(1, _STRETCH_COST, "f"))

    @property
    def copying(self) -> bool:
        """Whether these costs are those `for_copying`, which alone charge for a stretch."""
        return bool(self.stretch[0])

    @classmethod
    def learnt(cls, words: Words, answers: Words) -> "Costs":
        """Hard expectation maximisation of each action's chance at each symbol, from symbols that occur together."""
        size = len(words.alphabet)
        order = np.random.default_rng(0).permutation(len(words))
        cells = np.cumsum(((words.lengths + 1) * (answers.lengths + 1))[order])
        sample = order[: np.searchsorted(cells, _MAX_SAMPLED_CELLS * np.clip(size / 100, 1, 10)) + 1]
        words, answers = words.take(sample), answers.take(sample)
        costs = cls._of(*_cooccurrences(words, answers), size)
        costs.passing[:, DELETE], costs.writing[:, 0] = 3, costs.writing[:, 1] + 3
        for _ in range(_ROUNDS):
            costs = cls._of(*count_actions(costs.align(words, np.arange(len(words)), answers), words, size), size)
        return costs

    @classmethod
    def _of(cls, read: np.ndarray, taken: np.ndarray, counts: np.ndarray, size: int) -> "Costs":
        totals = np.bincount(read, counts, size + 2)
        nats = np.minimum(np.log(totals[read] + 0.5) - np.log(counts), _UNSEEN)
        passing = np.full((size + 2, 2), (_UNSEEN / 2, _UNSEEN * 0.7), np.float32)
        writing = np.full((min(1 << ((size + 2) ** 2).bit_length(), _MAX_CELLS), 2), _UNSEEN, np.float32)
        passed, writes = taken < STOP, taken >= INSERT
        passing[read[passed], taken[passed]] = nats[passed]
        written, kinds = np.divmod(taken[writes] - INSERT, 2)
        writing[(read[writes] * (size + 2) + written) % len(writing), kinds] = nats[writes]
        return cls(passing, writing, np.zeros(1, np.float32))

    def align(self, words: Words, rows: np.ndarray, answers: Words) -> Paths:
        """Answer i is for the word `rows[i]`. Both have one alphabet, which starts with that of the costs."""
        lengths = words.lengths[rows]
        actions = np.empty(int((lengths + answers.lengths + 1).sum()), np.int32)
        offsets, cells = np.zeros(len(rows) + 1, np.int64), int(((lengths + 2) * (answers.lengths + 2)).max(initial=0))
        room = np.empty(2 * cells, np.float32), np.empty(2 * cells, np.int32)
        _align(*self, words.symbols, words.offsets, rows, answers.symbols, answers.offsets, *room, actions, offsets)
        return Paths(rows, actions[: offsets[-1]].copy(), offsets)


def count_actions(paths: Paths, words: Words, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct symbol read and action taken, with their count."""
    width, found = INSERT + 2 * size, []
    for some in paths.blocks(_PATHS_AT_ONCE):
        found.append(np.unique(some.read(words, size + 1).astype(np.int64) * width + some.actions, return_counts=True))
    pairs, counts = map(np.concatenate, zip(*found, strict=True))
    pairs, numbers = np.unique(pairs, return_inverse=True)
    return *np.divmod(pairs, width), np.bincount(numbers, counts)


def _cooccurrences(words: Words, answers: Words) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `count_actions`, by IBM model 1 with a preference for the diagonal (Dyer, Chahuneau and Smith 2013)."""
    size, owners = len(words.alphabet), np.repeat(np.arange(len(answers)), answers.lengths)
    sources, offsets = take_runs(words.offsets, owners)
    targets = np.repeat(np.arange(len(owners)), np.diff(offsets))
    read, written, owners = words.symbols[sources], answers.symbols[targets], owners[targets]
    here = (sources - words.offsets[owners] + 0.5) / words.lengths[owners]
    there = (targets - answers.offsets[owners] + 0.5) / answers.lengths[owners]
    nearness = np.exp(-6 * np.abs(here - there)) * (1 + (read == written))
    taken = np.where(read == written, COPY, REPLACE + 2 * written)
    pairs, numbers = np.unique(read.astype(np.int64) * (INSERT + 2 * size) + taken, return_inverse=True)
    read, taken = np.divmod(pairs, INSERT + 2 * size)
    counts: np.ndarray = np.ones(len(pairs))
    for _ in range(_ROUNDS):
        shares = nearness * (counts / np.bincount(read, counts)[read])[numbers]
        counts = np.bincount(numbers, shares / np.bincount(targets, shares)[targets]) + 1e-9
    return read, taken, counts


@compiled
def _align(
    passing: np.ndarray,
    writing: np.ndarray,
    stretch: np.ndarray,
    symbols: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    answers: np.ndarray,
    answer_starts: np.ndarray,
    least: np.ndarray,
    best: np.ndarray,
    actions: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """`least` and `best` are room for the cost and the action from each cell on. An odd cell follows a copy."""
    count, other = np.int64(0), len(passing) - 2
    for pair in range(len(rows)):
        start, first = starts[rows[pair]], answer_starts[pair]
        length, width = starts[rows[pair] + 1] - start, answer_starts[pair + 1] - first + 1
        for i in range(length, -1, -1):
            read = other + 1 if i == length else symbols[start + i] if symbols[start + i] < other else other
            for j in range(width - 1, -1, -1):
                cell, cost, action, copying = 2 * (i * width + j), np.float32(0), STOP, np.float32(np.inf)
                if i < length:
                    cost, action = passing[read, DELETE] + least[cell + 2 * width], DELETE
                if j < width - 1:
                    written = answers[first + j]
                    at = (read * (other + 2) + (written if written < other else other)) & (len(writing) - 1)
                    if i == length or writing[at, 0] + least[cell + 2] < cost - 1e-3:
                        cost, action = writing[at, 0] + least[cell + 2], INSERT + 2 * written
                    if i < length and symbols[start + i] == written:
                        copying = passing[read, COPY] + least[cell + 2 * width + 3]
                    elif i < length and writing[at, 1] + least[cell + 2 * width + 2] < cost + 1e-3:
                        cost, action = writing[at, 1] + least[cell + 2 * width + 2], REPLACE + 2 * written
                for copied in range(2):
                    total = copying if copied else copying + stretch[0]
                    least[cell + copied] = total if total < cost + 1e-3 else cost
                    best[cell + copied] = COPY if total < cost + 1e-3 else action
        cell, action = 0, COPY
        while action != STOP:
            action = best[cell]
            actions[count] = action
            count += 1
            moves, writes = action < STOP or (action > STOP and action & 1 == REPLACE & 1), action != DELETE
            cell = cell - (cell & 1) + 2 * width * moves + 2 * writes + (action == COPY)
        offsets[pair + 1] = count
