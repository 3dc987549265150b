"""Choosing the endings and beginnings at which one change is reliable.

The contexts at each edge form a tree, in which -ung lies below -ng. As in C4.5's pessimistic pruning (Quinlan 1993), a
context is judged by the lower confidence limit of its share of hits. So it gives way to several longer ones only if
they do better by more than their smaller numbers explain.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bigkpca.lexicon.words import Words, offsets_of
from bigkpca.optim.intervals import wilson_interval

MAX_CONTEXT = 8
"""The most symbols in a context."""
_MIN_HITS = 4  # With fewer, no reliability is above a half.
_RELIABLE = 0.9  # Within a rule that has this share of hits, better contexts would only repeat it.
_SAME_HITS = 0.97  # A longer context that keeps this share of the hits stands for a shorter one, as -ität for -ät.
_SPLIT_DISCOUNT = 0.5  # One rule, such as -in, reads better than many, such as -rin, -tin and -gin.
_MIN_COST, _COST_PER_ROOT = 0.25, 0.01  # A rule must gain so many words, and more among many, where chance makes more.


def reliability(hits: np.ndarray, scope: np.ndarray) -> np.ndarray:
    """Give the lower end of Wilson's 95% interval for the share of hits."""
    return wilson_interval(hits / scope, scope)[0]


class Context(NamedTuple):
    """The first or last `length` symbols of the words `rows`, and of no others."""

    at_end: bool
    length: int
    rows: np.ndarray


@dataclass(frozen=True)
class ContextTree:
    """The endings, or the beginnings, that several words share. Node 0 is the empty context, and parents come first.

    `order` sorts the words from that edge. Node i has `lengths[i]` symbols and the words `order[starts[i]:stops[i]]`.
    """

    at_end: bool
    order: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    lengths: np.ndarray
    parents: np.ndarray

    @classmethod
    def of(cls, words: Words, at_end: bool) -> "ContextTree":
        symbols = np.full((MAX_CONTEXT, len(words)), -1, np.int32)
        for depth in range(MAX_CONTEXT):
            long = words.lengths > depth
            places = words.offsets[1:] - 1 - depth if at_end else words.offsets[:-1] + depth
            symbols[depth, long] = words.symbols[places[long]]
        order = np.lexsort(symbols[::-1])
        levels = [np.array([[0], [len(words)], [0], [0]])]
        differs, first_parent = np.zeros(len(words) - 1, bool), 0
        for length, column in enumerate(symbols[:, order], 1):
            differs |= column[1:] != column[:-1]
            bounds = np.flatnonzero(np.concatenate([[True], differs, [True]]))
            kept = (np.diff(bounds) >= _MIN_HITS) & (column[bounds[:-1]] >= 0)
            starts, stops = bounds[:-1][kept], bounds[1:][kept]
            parents = first_parent + np.searchsorted(levels[-1][0], starts, "right") - 1
            first_parent += levels[-1].shape[1]
            levels.append(np.stack([starts, stops, np.full_like(starts, length), parents]))
        return cls(at_end, order, *np.hstack(levels))

    def count(self, marked: np.ndarray) -> np.ndarray:
        """Count the marked words in each context: (n_words,) -> (n_nodes,)."""
        sums = offsets_of(marked[self.order])
        return sums[self.stops] - sums[self.starts]

    def context(self, node: int) -> Context:
        return Context(self.at_end, int(self.lengths[node]), self.order[self.starts[node] : self.stops[node]])


def islands(trees: list[ContextTree], fits: np.ndarray, hits: np.ndarray) -> list[Context]:
    """Choose the contexts of a change that `fits` some words and `hits` some of those, both (n_words,).

    The edge that gains more goes first. The other is then searched among the remaining words only, or else German ver-
    would be listed for the feminine, since so many of its nouns end in -ung.
    """
    share = hits.sum() / fits.sum()
    if share >= _RELIABLE or hits.sum() < _MIN_HITS:
        return []
    searches = [_Search(tree, fits, hits) for tree in trees]
    first, second = sorted(searches, key=lambda search: -sum(gain for gain, _ in search.best_below(0, share)))
    found = [first.tree.context(node) for node in first.nested_below(0, share)]
    rest = np.ones(len(fits), bool)
    for context in found:
        rest[context.rows] = False
    nodes = _Search(second.tree, fits & rest, hits & rest).nested_below(0, share)
    return found + [second.tree.context(node) for node in nodes if second.shares[node] > _threshold(share)]


def _threshold(share: float) -> float:
    """An island must be right more often than not, and lose a third of the exceptions of the rule that it lies in."""
    return max(0.5, share + (1 - share) / 3)


class _Search:
    """One change's counts in those contexts of a `tree` that have enough hits to be an island."""

    def __init__(self, tree: ContextTree, fits: np.ndarray, hits: np.ndarray) -> None:
        self.tree, self._cost = tree, max(_MIN_COST, _COST_PER_ROOT * len(fits) ** 0.5)
        self._scope, self._hits = np.maximum(tree.count(fits), 1), tree.count(hits)
        self.shares, self._reliability = self._hits / self._scope, reliability(self._hits, self._scope)
        self._children: dict[int, list[int]] = {}
        for node in np.flatnonzero(self._hits >= max(_MIN_HITS, 2 * self._cost))[1:].tolist():
            self._children.setdefault(int(tree.parents[node]), []).append(node)

    def nested_below(self, node: int, share: float) -> list[int]:
        """List the islands within a rule that has this `share` of hits, each followed by its own islands."""
        found = self.best_below(node, share) if share < _RELIABLE else []
        return [each for _, island in found for each in (island, *self.nested_below(island, self.shares[island]))]

    def best_below(self, node: int, share: float) -> list[tuple[float, int]]:
        """Find the disjoint contexts below a node that gain most over the threshold, each after its gain in words."""
        found: list[tuple[float, int]] = []
        for child in self._children.get(node, ()):
            longer = self.best_below(child, share)
            gains = sorted((gain for gain, _ in longer), reverse=True)
            own = self._scope[child] * (self._reliability[child] - _threshold(share)) - self._cost
            whole = own > sum(gains[:1]) + _SPLIT_DISCOUNT * sum(gains[1:])
            found += [(own, self._lengthened(child))] if whole else longer
        return found

    def _lengthened(self, node: int) -> int:
        least, share = _SAME_HITS * self._hits[node], _SAME_HITS * self.shares[node]
        while longer := [n for n in self._children.get(node, ()) if self._hits[n] >= least and self.shares[n] >= share]:
            node = longer[0]
        return node
