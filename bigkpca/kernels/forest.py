"""Trees as flat arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bigkpca.lexicon.words import Words, offsets_of, take_runs


@dataclass(frozen=True, eq=False)
class Forest:
    """Nodes are numbered through all trees, in the order of their labels in the text: parents first, left to right.

    Tree i has the labels `labels[i]`. `parents` (n_nodes,) holds each node's parent, and -1 for a root.
    """

    labels: Words
    parents: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def offsets(self) -> np.ndarray:
        """Tree i has the nodes from `offsets[i]` to `offsets[i + 1]`."""
        return self.labels.offsets

    @cached_property
    def arities(self) -> np.ndarray:
        """How many children each node has, (n_nodes,)."""
        return np.bincount(self.parents + 1, minlength=len(self.parents) + 1)[1:]

    @cached_property
    def children(self) -> tuple[np.ndarray, np.ndarray]:
        """`nodes, starts`: the children of node n are `nodes[starts[n]:starts[n + 1]]`."""
        below = np.flatnonzero(self.parents >= 0)
        return below[np.argsort(self.parents[below], kind="stable")], offsets_of(self.arities)

    def take(self, rows: slice | np.ndarray) -> "Forest":
        nodes, _ = take_runs(self.offsets, np.arange(len(self))[rows] if isinstance(rows, slice) else rows)
        parents = self.parents[nodes]
        return Forest(self.labels.take(rows), np.where(parents < 0, -1, parents - nodes + np.arange(len(nodes))))

    def leaves(self) -> Words:
        """Each tree's sentence."""
        nodes = np.flatnonzero(self.arities == 0)
        return Words(self.labels.symbols[nodes], np.searchsorted(nodes, self.offsets), self.labels.alphabet)

    def without_leaves(self) -> "Forest":
        """The same trees down to their parts of speech. A tree of one node keeps it."""
        nodes = np.flatnonzero((self.arities > 0) | (self.parents < 0))
        labels = Words(self.labels.symbols[nodes], np.searchsorted(nodes, self.offsets), self.labels.alphabet)
        parents = self.parents[nodes]
        return Forest(labels, np.where(parents < 0, -1, np.searchsorted(nodes, parents)))

    def productions(self, row: int) -> list[tuple[str, tuple[str, ...]]]:
        """The label and the children's labels of each node of a tree that has children, in order."""
        labels, first = self.labels[row], self.offsets[row]
        nodes, starts = self.children
        return [
            (label, tuple(labels[child - first] for child in nodes[starts[node] : starts[node + 1]]))
            for node, label in enumerate(labels, first)
            if self.arities[node]
        ]

    def text(self, row: int) -> str:
        """A tree in brackets."""
        pieces: list[str] = []
        unclosed: list[int] = []
        for node, label in enumerate(self.labels[row], self.offsets[row]):
            while unclosed and unclosed[-1] != self.parents[node]:
                pieces.append(")")
                unclosed.pop()
            if self.arities[node] or self.parents[node] < 0:
                pieces.append(f" ({label}")
                unclosed.append(node)
            else:
                pieces.append(f" {label}")
        return "".join(pieces)[1:] + ")" * len(unclosed)
