"""Grouping lexemes whose changes never differ, in tables that may have gaps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled, inner
from bigkpca.lexicon.words import offsets_of, take_runs
from bigkpca.models.paradigms.classes.changes import Changes
from bigkpca.models.paradigms.proportions import shared_end, shared_start

_ODDS_PER_SYMBOL = 12.0
"""If a class's changes need one more symbol at the edge of the base, and a lexeme has it, the class is so much likelier
for that lexeme, since about one word in twelve has a given symbol by chance."""
_MAX_SYMBOLS = 6
_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Microclasses:
    """Lexeme i is in the class `labels[i]`, and its forms would fit `candidates[i]` classes.

    `entries` (n_classes, n_cells) has an entry of `Changes` that shows each class's change in each cell, or -1 if no
    member has the cell. `models` (n_classes,) has the member that came first, which has the most cells.
    """

    labels: np.ndarray
    candidates: np.ndarray
    entries: np.ndarray
    models: np.ndarray

    @classmethod
    def of(cls, changes: Changes, n_cells: int) -> "Microclasses":
        """Put each lexeme into a class that it does not contradict, or else into a new one.

        Full paradigms come first, so that those with gaps find their classes ready. Among equally full ones, those with
        common changes come first, so that no exception fills a gap of a regular class. In the end, a lexeme that fits
        several classes moves to the likeliest.
        """
        count = len(changes.bases)
        rarest = np.full(count, count)
        np.minimum.at(rarest, changes.lexemes, np.bincount(changes.numbers)[changes.numbers])
        order = np.lexsort((changes.bases.lengths, -rarest, -np.diff(changes.starts)))
        arrays = changes.starts, changes.cells, changes.numbers, changes.removed
        lexemes = _Lexemes(changes.bases.symbols, changes.bases.offsets, *arrays)
        classes = _Classes.empty(changes, n_cells)
        labels, candidates = np.zeros((2, count), int)
        found = _assign(lexemes, order, classes, labels)
        _count_candidates(lexemes, classes, found, candidates)
        unsure = np.flatnonzero(candidates > 1)
        sure, weights = np.bincount(labels[candidates == 1], minlength=found), np.ones(found)
        for _ in range(_ROUNDS):
            expected = sure.astype(float)
            _reassign(lexemes, unsure, classes, weights, np.empty(found), expected, labels)
            weights = expected
        # A class may have lost members, so its model and its entries are taken anew.
        _, firsts, labels[order] = np.unique(labels[order], return_index=True, return_inverse=True)
        listed = take_runs(changes.starts, order)[0]
        places, shown = np.unique(labels[changes.lexemes[listed]] * n_cells + changes.cells[listed], return_index=True)
        entries = np.full((len(firsts), n_cells), -1, np.int32)
        entries.flat[places] = listed[shown]
        return cls(labels, candidates, entries, order[firsts])

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels)

    def reordered(self, order: np.ndarray) -> "Microclasses":
        """Renumber the classes, so that the class `order[i]` becomes number i."""
        return Microclasses(np.argsort(order)[self.labels], self.candidates, self.entries[order], self.models[order])


class _Lexemes(NamedTuple):
    """The bases' `symbols` and `offsets`, with the fields of `Changes` that compiled code reads."""

    symbols: np.ndarray
    offsets: np.ndarray
    starts: np.ndarray
    cells: np.ndarray
    numbers: np.ndarray
    removed: np.ndarray


class _Classes(NamedTuple):
    """Growing classes. `shared` and `removed` (n_classes, 2) count symbols at the start and at the end of the base:
    those that all members have in common, and the most that any change takes away.

    `filled` (n_cells,) counts the classes that have each cell, and `having` (n_changes,) those that have each change.
    These are listed in `holders`, from the change's place in `offsets` on. `shortlist` is room for class numbers.
    """

    entries: np.ndarray
    models: np.ndarray
    sizes: np.ndarray
    shared: np.ndarray
    removed: np.ndarray
    filled: np.ndarray
    having: np.ndarray
    offsets: np.ndarray
    holders: np.ndarray
    shortlist: np.ndarray

    @classmethod
    def empty(cls, changes: Changes, n_cells: int) -> "_Classes":
        """Make room for a class of each lexeme. The rows of `entries` that are never written take no memory."""
        count, uses = len(changes.bases), np.bincount(changes.numbers)
        (models, sizes, shortlist), (shared, removed) = np.zeros((3, count), int), np.zeros((2, count, 2), int)
        index = np.zeros(n_cells, int), np.zeros_like(uses), offsets_of(uses), np.empty(len(changes.numbers), int)
        return cls(np.empty((count, n_cells), np.int32), models, sizes, shared, removed, *index, shortlist)


@compiled
def _assign(lexemes: _Lexemes, order: np.ndarray, classes: _Classes, labels: np.ndarray) -> int:
    """Fill `classes` and `labels`, and return the number of classes.

    A lexeme that fits several classes joins the one that confirms most of its changes, and of those the likeliest.
    """
    count = 0
    for lexeme in order:
        label, best = count, (0, 0.0)
        for other in classes.shortlist[: _list_classes(lexemes, lexeme, classes, count)]:
            agreeing = _agreeing_cells(lexemes, lexeme, classes, other)
            if agreeing >= 0:
                score = agreeing, classes.sizes[other] * _odds(classes, other)
                if score > best:
                    label, best = other, score
        if label == count:
            for cell in range(classes.entries.shape[1]):
                classes.entries[label, cell] = -1
            classes.models[label] = lexeme
            classes.shared[label, 0] = classes.shared[label, 1] = lexemes.offsets[lexeme + 1] - lexemes.offsets[lexeme]
            count += 1
        _join(lexemes, lexeme, classes, label)
        labels[lexeme] = label
    return count


@compiled
def _count_candidates(lexemes: _Lexemes, classes: _Classes, count: int, candidates: np.ndarray) -> None:
    for lexeme in range(len(candidates)):
        for label in classes.shortlist[: _list_classes(lexemes, lexeme, classes, count)]:
            candidates[lexeme] += _agreeing_cells(lexemes, lexeme, classes, label) >= 0


@compiled
def _reassign(
    lexemes: _Lexemes,
    unsure: np.ndarray,
    classes: _Classes,
    weights: np.ndarray,
    odds: np.ndarray,
    expected: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Do one round of expectation maximisation on the classes' sizes, which so far are `weights`.

    Each `unsure` lexeme is shared out among the classes that confirm all its changes. The shares are added to
    `expected`, and the lexeme gets the label of the largest.
    """
    for lexeme in unsure:
        total, best = 0.0, 0
        for label in range(len(weights)):
            cells = lexemes.starts[lexeme + 1] - lexemes.starts[lexeme]
            confirms = _agreeing_cells(lexemes, lexeme, classes, label) == cells
            odds[label] = weights[label] * _odds(classes, label) if confirms else 0.0
            total += odds[label]
            if odds[label] > odds[best]:
                best = label
        labels[lexeme] = best
        for label in range(len(weights)):
            expected[label] += odds[label] / total


@inner
def _list_classes(lexemes: _Lexemes, lexeme: int, classes: _Classes, count: int) -> int:
    """Put the classes that a lexeme may fit into `shortlist`, and return their number.

    If all classes have one of its cells, only those with its change there are listed. That keeps the time linear even
    if most lexemes have a class of their own.
    """
    size, first = count, -1
    for entry in range(lexemes.starts[lexeme], lexemes.starts[lexeme + 1]):
        change = lexemes.numbers[entry]
        if classes.filled[lexemes.cells[entry]] == count and classes.having[change] < size:
            size = classes.having[change]
            first = classes.offsets[change]
    for place in range(size):
        classes.shortlist[place] = place if first < 0 else classes.holders[first + place]
    return size


@inner
def _odds(classes: _Classes, label: int) -> float:
    return _ODDS_PER_SYMBOL ** min(classes.removed[label, 0] + classes.removed[label, 1], _MAX_SYMBOLS)


@inner
def _agreeing_cells(lexemes: _Lexemes, lexeme: int, classes: _Classes, label: int) -> int:
    """Count the cells in which a lexeme has a class's change, or return -1 if it cannot be a member.

    It cannot if it has another change in some cell, or if some member would lack an edge that a change removes.
    """
    agreeing = 0
    for entry in range(lexemes.starts[lexeme], lexemes.starts[lexeme + 1]):
        known = classes.entries[label, lexemes.cells[entry]]
        if known >= 0:
            if lexemes.numbers[known] != lexemes.numbers[entry]:
                return -1
            agreeing += 1
    for edge, shared in enumerate(_shared_edges(lexemes, lexeme, classes, label)):
        if shared < max(classes.removed[label, edge], lexemes.removed[lexeme, edge]):
            return -1
    return agreeing


@inner
def _join(lexemes: _Lexemes, lexeme: int, classes: _Classes, label: int) -> None:
    for entry in range(lexemes.starts[lexeme], lexemes.starts[lexeme + 1]):
        if classes.entries[label, lexemes.cells[entry]] < 0:
            change = lexemes.numbers[entry]
            classes.entries[label, lexemes.cells[entry]] = entry
            classes.holders[classes.offsets[change] + classes.having[change]] = label
            classes.having[change] += 1
            classes.filled[lexemes.cells[entry]] += 1
    for edge, shared in enumerate(_shared_edges(lexemes, lexeme, classes, label)):
        classes.shared[label, edge] = shared
        classes.removed[label, edge] = max(classes.removed[label, edge], lexemes.removed[lexeme, edge])
    classes.sizes[label] += 1


@inner
def _shared_edges(lexemes: _Lexemes, lexeme: int, classes: _Classes, label: int) -> tuple[int, int]:
    """Count the first and the last symbols that a lexeme's base shares with those of all members of a class."""
    symbols, offsets, model = lexemes.symbols, lexemes.offsets, classes.models[label]
    own, other = symbols[offsets[lexeme] : offsets[lexeme + 1]], symbols[offsets[model] : offsets[model + 1]]
    start, end = shared_start(own, other), shared_end(own, other)
    return min(start, classes.shared[label, 0]), min(end, classes.shared[label, 1])
