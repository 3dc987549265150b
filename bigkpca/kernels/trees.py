"""The kernel on bracketed parses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bigkpca.kernels.algebra import SWEEP_SECONDS, DType, Kernel, diagonal_by_blocks
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.brackets import parse_leniently, parse_trees
from bigkpca.kernels.checks import finite, require_count, require_decay, require_flag
from bigkpca.kernels.forest import Forest
from bigkpca.kernels.fragments import Nodes, fragment_tile
from bigkpca.kernels.items import Items

_MAX_NODES, _GREATEST_HEIGHT = 5000, 100
_NEVER_OVERFLOWS = 900  # A tree with this many productions has fewer than 2 ** 900 fragments at each node.
_CHECKED_AT_ONCE = 8192


@dataclass(frozen=True)
class Tree(Kernel):
    """Counts shared fragments, which hold all of a node's children or none (Buch 2011, definition 20).

    A shared fragment weighs decay to the power of its productions. `height` bounds the nodes on its longest path, so
    2 counts productions. A single node is no fragment, except that height 1 counts labels. `leaves=False` drops the
    words. Heights 1 and 2 are explicit; beyond them, fragments are too many to list.
    """

    decay: float = 1
    height: int | None = None
    leaves: bool = True
    name = "tree"

    def __post_init__(self) -> None:
        require_decay(self.decay)
        require_flag("leaves", self.leaves)
        if self.height is not None:
            require_count("`height`", self.height, _GREATEST_HEIGHT)

    @property
    def explicit(self) -> bool:
        return self.height in (1, 2)

    @property
    def integer(self) -> bool:
        return self.decay == 1 or self.height == 1

    def problems(self, items: Items) -> Iterator[tuple[int, str]]:
        texts = items.texts()
        for start in range(0, len(texts), _CHECKED_AT_ONCE):
            forest, faults = parse_leniently(texts[start : start + _CHECKED_AT_ONCE])
            yield from ((start + row, message) for row, message in faults)
            if not self.explicit:
                yield from ((start + row, message) for row, message in self._too_large(self._pruned(forest)))

    def _too_large(self, forest: Forest) -> Iterator[tuple[int, str]]:
        for row in np.flatnonzero(forest.labels.lengths > _NEVER_OVERFLOWS).tolist():
            if (size := forest.labels.lengths[row]) > _MAX_NODES:
                yield row, f"the tree has {size} nodes, and {self} takes {_MAX_NODES} at most. Split it."
                continue
            nodes = Nodes.of(forest.take(slice(row, row + 1)))
            if not fragment_tile(nodes, nodes, self.decay, self.height, np.float64)[0, 0] < 1e300:
                yield row, f"the tree has too many fragments for {self} to count. Lower `decay` or `height`."

    def features(self, items: Items) -> Bags:
        forest = self._forest(items)
        if self.height == 1:
            return Bags.counting(forest.labels.keys[forest.labels.symbols], forest.offsets)
        nodes = Nodes.of(forest)
        return Bags.counting(nodes.keys, nodes.offsets).scaled(self.decay**0.5)

    def names(self, items: Items) -> list[str]:
        forest = self._forest(items)
        if self.height == 1:
            return [label for labels in forest.labels for label in labels]
        productions = (production for tree in range(len(items)) for production in forest.productions(tree))
        return [f"{label} → {' '.join(children)}" for label, children in productions]

    def pair_seconds(self, items: Items) -> float:
        if self.explicit:
            return super().pair_seconds(items)
        productions = replace(self, decay=1, height=2).gram(items.sample(256))
        pairs = (productions.sum() - productions.trace()) / max(productions.size - len(productions), 1)
        return float(25 * SWEEP_SECONDS + 2e-9 * pairs * min((self.height or 3) - 2, 20))

    def encode(self, items: Items) -> Any:
        return super().encode(items) if self.explicit else Nodes.of(self._forest(items))

    def tile(self, a: Any, b: Any, dtype: DType) -> np.ndarray:
        if self.explicit:
            return super().tile(a, b, dtype)
        return finite(fragment_tile(a, b, self.decay, self.height, dtype))

    def diagonal(self, a: Any) -> np.ndarray:
        if self.explicit:
            return super().diagonal(a)
        return diagonal_by_blocks(len(a.offsets) - 1, lambda rows: self.tile(a.trees(rows), a.trees(rows), np.float64))

    def _forest(self, items: Items) -> Forest:
        return self._pruned(parse_trees(items.texts()))

    def _pruned(self, forest: Forest) -> Forest:
        return forest if self.leaves else forest.without_leaves()
