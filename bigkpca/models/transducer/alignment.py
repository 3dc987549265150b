"""Alignment: the path of actions that leads from a word to its answer at the least edit cost."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled
from bigkpca.lexicon.words import Words, take_runs
from bigkpca.models.transducer.actions import COPY, DELETE, INSERT, REPLACE, STOP, Paths

# Stems keep their consonants more often than their vowels, and one shared vowel is often a coincidence.
_VOWEL_GAIN, _CONSONANT_GAIN, _COPY_OPENING = 2.9, 6.0, 5.5
_MAX_CELLS = 1 << 22
_MAX_SAMPLED_CELLS = 400_000
_PATHS_PER_BLOCK = 50_000
_EM_ROUNDS = 4
_UNSEEN_COST = 14.0  # The cost of an action that was never taken, in nats.


class EditCosts(NamedTuple):
    """The cost of each action at each symbol read. Symbols are numbered as the sets of `ActionSets` are."""

    delete_copy: np.ndarray  # (n_symbols + 2, 2)
    insert_replace: np.ndarray  # (n_cells, 2), with a cell for each symbol read and written, modulo n_cells.
    copy_opening: np.ndarray  # (1,), paid at the start of each run of copies, as in an affine gap penalty.

    @classmethod
    def for_copying(cls, vowels: np.ndarray) -> "EditCosts":
        """Reward long runs of copies, and between them delete and then insert. `vowels` has a flag for each symbol."""
        gains = np.where(np.append(vowels, [False, False]), _VOWEL_GAIN, _CONSONANT_GAIN)
        delete_copy = np.column_stack([np.zeros(len(gains)), -gains])
        return cls(delete_copy.astype("f"), np.array([[0, np.inf]], "f"), np.full(1, _COPY_OPENING, "f"))

    @property
    def copying(self) -> bool:
        """Whether these are the costs of `for_copying`, which alone charge for opening a run of copies."""
        return bool(self.copy_opening[0])

    @classmethod
    def learnt(cls, words: Words, answers: Words) -> "EditCosts":
        """Fit the costs as −log P(action | symbol) by Viterbi EM on a sample, starting from IBM model 1."""
        size = len(words.alphabet)
        order = np.random.default_rng(0).permutation(len(words))
        cells = np.cumsum(((words.lengths + 1) * (answers.lengths + 1))[order])
        sample = order[: np.searchsorted(cells, _MAX_SAMPLED_CELLS * np.clip(size / 100, 1, 10)) + 1]
        words, answers = words.take(sample), answers.take(sample)
        costs = cls._from_counts(*_cooccurrences(words, answers), size)
        # IBM model 1 has no deletions or insertions, so these start with a penalty of 3 nats.
        costs.delete_copy[:, DELETE], costs.insert_replace[:, 0] = 3, costs.insert_replace[:, 1] + 3
        for _ in range(_EM_ROUNDS):
            paths = costs.align(words, np.arange(len(words)), answers)
            costs = cls._from_counts(*count_actions(paths, words, size), size)
        return costs

    @classmethod
    def _from_counts(cls, read: np.ndarray, taken: np.ndarray, counts: np.ndarray, size: int) -> "EditCosts":
        totals = np.bincount(read, counts, size + 2)
        nats = np.minimum(np.log(totals[read] + 0.5) - np.log(counts), _UNSEEN_COST)
        delete_copy = np.full((size + 2, 2), (_UNSEEN_COST / 2, _UNSEEN_COST * 0.7), np.float32)
        insert_replace = np.full((min(1 << ((size + 2) ** 2).bit_length(), _MAX_CELLS), 2), _UNSEEN_COST, np.float32)
        deletes_or_copies, writes = taken < STOP, taken >= INSERT
        delete_copy[read[deletes_or_copies], taken[deletes_or_copies]] = nats[deletes_or_copies]
        written, kinds = np.divmod(taken[writes] - INSERT, 2)
        insert_replace[(read[writes] * (size + 2) + written) % len(insert_replace), kinds] = nats[writes]
        return cls(delete_copy, insert_replace, np.zeros(1, np.float32))

    def align(self, words: Words, rows: np.ndarray, answers: Words) -> Paths:
        """Align answer i with the word `rows[i]`. Both have one alphabet, which starts with that of the costs."""
        lengths = words.lengths[rows]
        actions = np.empty(int((lengths + answers.lengths + 1).sum()), np.int32)
        offsets, cells = np.zeros(len(rows) + 1, np.int64), int(((lengths + 2) * (answers.lengths + 2)).max(initial=0))
        buffers = np.empty(2 * cells, np.float32), np.empty(2 * cells, np.int32)
        pairs = words.symbols, words.offsets, rows, answers.symbols, answers.offsets
        _align(self, pairs, buffers, actions, offsets)
        return Paths(rows, actions[: offsets[-1]].copy(), offsets)


def count_actions(paths: Paths, words: Words, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each distinct pair of a symbol read and an action taken, as two arrays, and the pairs' counts."""
    width, found = INSERT + 2 * size, []
    for block in paths.blocks(_PATHS_PER_BLOCK):
        found.append(
            np.unique(block.read(words, size + 1).astype(np.int64) * width + block.actions, return_counts=True)
        )
    pairs, counts = map(np.concatenate, zip(*found, strict=True))
    pairs, numbers = np.unique(pairs, return_inverse=True)
    return *np.divmod(pairs, width), np.bincount(numbers, counts)


def _cooccurrences(words: Words, answers: Words) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Estimate `count_actions` by IBM model 1 with a preference for the diagonal (Dyer, Chahuneau and Smith 2013)."""
    size, owners = len(words.alphabet), np.repeat(np.arange(len(answers)), answers.lengths)
    sources, offsets = take_runs(words.offsets, owners)
    targets = np.repeat(np.arange(len(owners)), np.diff(offsets))
    read, written, owners = words.symbols[sources], answers.symbols[targets], owners[targets]
    here = (sources - words.offsets[owners] + 0.5) / words.lengths[owners]
    there = (targets - answers.offsets[owners] + 0.5) / answers.lengths[owners]
    diagonal = np.exp(-6 * np.abs(here - there)) * (1 + (read == written))
    taken = np.where(read == written, COPY, REPLACE + 2 * written)
    pairs, numbers = np.unique(read.astype(np.int64) * (INSERT + 2 * size) + taken, return_inverse=True)
    read, taken = np.divmod(pairs, INSERT + 2 * size)
    counts: np.ndarray = np.ones(len(pairs))
    for _ in range(_EM_ROUNDS):
        shares = diagonal * (counts / np.bincount(read, counts)[read])[numbers]
        counts = np.bincount(numbers, shares / np.bincount(targets, shares)[targets]) + 1e-9
    return read, taken, counts


@compiled
def _align(edit_costs: EditCosts, pairs: tuple, buffers: tuple, actions: np.ndarray, offsets: np.ndarray) -> None:
    """Fill each pair's table of edit distances from its end backwards, and then follow the best actions forwards.

    Cell 2 (i × width + j) is the state with i symbols read and j written, and the next cell is the same state after
    a copy. `costs` has the least cost from each cell to the end, and `best` the action that attains it.
    """
    (delete_copy, insert_replace, copy_opening), (costs, best) = edit_costs, buffers
    symbols, starts, rows, answers, answer_starts = pairs
    count, unknown = np.int64(0), len(delete_copy) - 2
    for pair in range(len(rows)):
        start, first = starts[rows[pair]], answer_starts[pair]
        length, width = starts[rows[pair] + 1] - start, answer_starts[pair + 1] - first + 1
        for i in range(length, -1, -1):
            read = unknown + 1 if i == length else min(symbols[start + i], unknown)
            for j in range(width - 1, -1, -1):
                cell, cost, action, by_copy = 2 * (i * width + j), np.float32(0), STOP, np.float32(np.inf)
                if i < length:
                    cost, action = delete_copy[read, DELETE] + costs[cell + 2 * width], DELETE
                if j < width - 1:
                    written = answers[first + j]
                    at = (read * (unknown + 2) + min(written, unknown)) & (len(insert_replace) - 1)
                    if i == length or insert_replace[at, 0] + costs[cell + 2] < cost - 1e-3:
                        cost, action = insert_replace[at, 0] + costs[cell + 2], INSERT + 2 * written
                    if i < length and symbols[start + i] == written:
                        by_copy = delete_copy[read, COPY] + costs[cell + 2 * width + 3]
                    elif i < length and insert_replace[at, 1] + costs[cell + 2 * width + 2] < cost + 1e-3:
                        cost, action = insert_replace[at, 1] + costs[cell + 2 * width + 2], REPLACE + 2 * written
                for copied in range(2):
                    total = by_copy if copied else by_copy + copy_opening[0]
                    costs[cell + copied] = total if total < cost + 1e-3 else cost
                    best[cell + copied] = COPY if total < cost + 1e-3 else action
        cell, action = 0, COPY
        while action != STOP:
            action = best[cell]
            actions[count] = action
            count += 1
            moves, writes = action < STOP or (action > STOP and action & 1 == REPLACE & 1), action != DELETE
            cell = cell - (cell & 1) + 2 * width * moves + 2 * writes + (action == COPY)
        offsets[pair + 1] = count
