"""Counting the fragments that trees share (Collins and Duffy 2001; Buch 2011, definitions 21 and 22).

Only nodes with the same production share fragments. So the nodes of many trees are grouped by production, and each
node of a single tree meets its whole group in one loop. No other pair of nodes is ever looked at.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled
from bigkpca.kernels.bags import chain, salt
from bigkpca.kernels.forest import Forest
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import offsets_of, take_runs

_MAX_NODES = 1 << 15  # Of the trees that are grouped together, so that their tables stay in the cache.
_MAX_PAIRS = 1 << 23  # Of nodes whose counts are held at once.


class Nodes(NamedTuple):
    """The nodes that have children, parents first. Tree i has those from `offsets[i]` to `offsets[i + 1]`.

    Node n has the production `keys[n]`, and `children[starts[n]:starts[n + 1]]`, in which a leaf is -1.
    """

    offsets: np.ndarray
    keys: np.ndarray
    starts: np.ndarray
    children: np.ndarray

    @classmethod
    def of(cls, forest: Forest) -> "Nodes":
        inner, (children, starts) = np.flatnonzero(forest.arities), forest.children
        labels = forest.labels.keys[forest.labels.symbols]
        keys, starts = labels[inner], np.append(starts[inner], starts[-1])
        _chain_children(salt("production"), labels[children], starts, keys)
        numbers = np.full(len(labels), -1)
        numbers[inner] = np.arange(len(inner))
        return cls(np.searchsorted(inner, forest.offsets), keys, starts, numbers[children])

    def trees(self, rows: slice) -> "Nodes":
        """Some consecutive trees."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        first, last = offsets[0], offsets[-1]
        starts = self.starts[first : last + 1]
        children = np.maximum(self.children[starts[0] : starts[-1]] - first, -1)
        return Nodes(offsets - first, self.keys[first:last], starts - starts[0], children)


def fragment_tile(a: Nodes, b: Nodes, decay: float, height: int | None, dtype: np.typing.DTypeLike) -> np.ndarray:
    """The shared fragments of heights 2 to `height`, each weighted by decay for each production: (n_a, n_b)."""
    tile = np.empty((len(a.offsets) - 1, len(b.offsets) - 1), dtype)
    largest = int(np.diff(a.offsets).max(initial=1))
    sweeps = 1 if height is None or height > largest else height - 1
    for rows in _batches(b.offsets, min(_MAX_NODES, _MAX_PAIRS // largest)):
        batch, productions = b.trees(rows), Vocabulary()
        groups = productions.columns(batch.keys, add=True)
        order = np.argsort(groups, kind="stable")
        # The last group is empty. It serves the productions that the batch lacks, which are numbered -1.
        sizes = np.bincount(groups, minlength=len(productions) + 1)
        firsts, places = offsets_of(sizes)[:-1], np.full(len(order) + 1, len(order), np.uint32)
        places[order] = np.arange(len(order))
        entries, starts = take_runs(batch.starts, order)
        owners = np.repeat(np.arange(rows.stop - rows.start, dtype=np.uint32), np.diff(batch.offsets))
        a_groups = productions.columns(a.keys)
        counts_at = offsets_of(sizes[a_groups])
        counts = np.empty(np.diff(counts_at[a.offsets]).max(initial=0) + 1)
        block = np.zeros((len(tile), rows.stop - rows.start))
        grouped = owners[order], starts, places[batch.children[entries]]
        bounded = height is not None and height <= largest
        _fill(a, firsts[a_groups], counts_at, grouped, float(decay), int(sweeps), bool(bounded), counts, block)
        with np.errstate(over="ignore"):
            tile[:, rows] = block
    return tile


def _batches(offsets: np.ndarray, most_nodes: int) -> Iterator[slice]:
    start = 0
    while start < len(offsets) - 1:
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + most_nodes, "right")) - 1)
        yield slice(start, stop)
        start = stop


@compiled
def _chain_children(root: np.uint64, children: np.ndarray, starts: np.ndarray, keys: np.ndarray) -> None:
    for node in range(len(keys)):
        key = chain(root, keys[node])
        for child in range(starts[node], starts[node + 1]):
            key = chain(key, children[child])
        keys[node] = key


@compiled
def _fill(
    a: Nodes,
    firsts: np.ndarray,
    counts_at: np.ndarray,
    grouped: tuple,
    decay: float,
    sweeps: int,
    bounded: bool,
    counts: np.ndarray,
    tile: np.ndarray,
) -> None:
    """Node n's group begins at `firsts[n]`, and `counts` holds the fragments that n shares with each member.

    Without a bound, one sweep takes children before parents. With one, each sweep takes parents first, so that they
    read their children's counts of the sweep before and add one level.
    """
    owners, starts, children = grouped
    offsets, _, a_starts, a_children = a
    for row in range(len(tile)):
        start, stop = offsets[row], offsets[row + 1]
        base = counts_at[start]
        for sweep in range(sweeps):
            for step in range(stop - start):
                node = start + step if bounded else stop - 1 - step
                here, size = np.uint64(counts_at[node] - base), np.uint64(counts_at[node + 1] - counts_at[node])
                first, arity = np.uint64(firsts[node]), a_starts[node + 1] - a_starts[node]
                for member in range(size):
                    counts[here + member] = decay
                for slot in range(arity if sweep or not bounded else 0):
                    child = a_children[a_starts[node] + slot]
                    if child < 0 or counts_at[child + 1] == counts_at[child]:
                        continue
                    there, theirs = np.uint64(counts_at[child] - base), np.uint64(firsts[child])
                    count, entry = np.uint64(counts_at[child + 1] - counts_at[child]), np.uint64(starts[first] + slot)
                    for member in range(size):
                        # A child in another group wraps around or lands beyond this one.
                        place = children[entry + member * np.uint64(arity)] - theirs
                        if place < count:
                            counts[here + member] *= 1 + counts[there + place]
                if sweep == sweeps - 1:
                    for member in range(size):
                        tile[row, owners[first + member]] += counts[here + member]
