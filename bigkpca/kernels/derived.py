"""Kernels whose features are computed from another kernel's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigkpca.errors import UserError
from bigkpca.kernels.algebra import SWEEP_SECONDS, DType, Kernel, diagonal_by_blocks
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.checks import finite, require_column
from bigkpca.kernels.items import Items
from bigkpca.kernels.postings import Postings
from bigkpca.kernels.views import On
from bigkpca.kernels.vocabulary import Vocabulary


@dataclass(frozen=True)
class Binary(Kernel):
    """An explicit kernel with 1 for each feature that an item has, however often."""

    kernel: Kernel
    name = "binary"
    integer = True

    def __post_init__(self) -> None:
        if not self.kernel.explicit:
            raise UserError(f"binary needs a kernel that lists its features, such as ngram(3), not {self.kernel}")

    def features(self, items: Items) -> Bags:
        bags = _merged(self.kernel.features(items))
        return Bags.counting(bags.keys, bags.offsets)

    def names(self, items: Items) -> list[str]:
        return _names_of(self.features(items), self.kernel, items)


@dataclass(frozen=True)
class Difference(Kernel):
    """A kernel on what changes from the input to another column (Buch 2011, section 6.6).

    A feature's value is positive where the other column has more of it.
    """

    kernel: Kernel
    column: str
    name = "difference"
    integer = False

    def __post_init__(self) -> None:
        require_column(self.column, 'difference(ngram(3), "plural")')

    @property
    def _other(self) -> Kernel:
        return On(self.column, self.kernel)

    @property
    def columns(self) -> tuple[str, ...]:
        return self._other.columns

    def problems(self, items: Items) -> Iterator[tuple[int, str]]:
        yield from self.kernel.problems(items)
        yield from self._other.problems(items)

    def features(self, items: Items) -> Bags:
        bags = self._other.features(items).beside(self.kernel.features(items).scaled(-1), apart=False)
        return bags if bags.spellings else _merged(bags)

    def names(self, items: Items) -> list[str]:
        return _names_of(self.features(items), self.kernel, items, items.on(self.column))

    def feature_counts(self, items: Items) -> np.ndarray:
        return self.kernel.feature_counts(items) + self._other.feature_counts(items)

    def pair_seconds(self, items: Items) -> float:
        if self.explicit:
            return super().pair_seconds(items)
        # Four tiles, each in float64 and so at half the speed.
        return 4 * (self.kernel.pair_seconds(items) + self._other.pair_seconds(items))

    def encode(self, items: Items) -> Any:
        if self.explicit:
            return super().encode(items)
        return self.kernel.encode(items), self._other.encode(items), items

    def tile(self, a: Any, b: Any, dtype: DType) -> np.ndarray:
        if self.explicit:
            return super().tile(a, b, dtype)
        # The terms are large and nearly cancel, so float32 would leave little but round-off.
        tile = self.kernel.tile(a[0], b[0], np.float64)
        tile -= self.kernel.tile(a[0], b[1], np.float64)
        tile -= self.kernel.tile(a[1], b[0], np.float64)
        tile += self.kernel.tile(a[1], b[1], np.float64)
        with np.errstate(over="ignore"):
            return finite(tile.astype(dtype, copy=False))

    def diagonal(self, a: Any) -> np.ndarray:
        if self.explicit:
            return super().diagonal(a)
        diagonal = diagonal_by_blocks(len(a[2]), lambda rows: self.gram(a[2].take(rows)))
        # Normalising would blow the round-off of an unchanged item up to length 1.
        return np.where(diagonal > 1e-13 * self.kernel.diagonal(a[0]), diagonal, 0)


def _merged(bags: Bags) -> Bags:
    """Each item's keys once, with their summed values, and without those that sum to zero."""
    vocabulary = Vocabulary()
    rows = vocabulary.rows(bags, add=True)
    kept = np.flatnonzero(rows.values)
    return Bags(vocabulary.keys[rows.columns[kept]], rows.values[kept], np.searchsorted(kept, rows.offsets))


def _names_of(bags: Bags, kernel: Kernel, *sources: Items) -> list[str]:
    """The names that `kernel` gives to these keys in any of the sources."""
    names: dict[int, str] = {}
    for items in sources:
        names.update(zip(kernel.features(items).keys.tolist(), kernel.names(items), strict=True))
    return [names[key] for key in bags.keys.tolist()]


@dataclass(frozen=True)
class Normalized(Kernel):
    """k(x, y) / √(k(x, x) k(y, y)) (Buch 2011, definition 7). An item with no features stays at the origin."""

    kernel: Kernel
    name = "normalized"
    integer = False

    def features(self, items: Items) -> Bags:
        bags = self.kernel.features(items)
        squares = self.kernel.self_similarities(items) if bags.spellings else Postings(bags).by_item.squared_norms()
        return bags.scaled(_inverse_roots(squares))

    def names(self, items: Items) -> list[str]:
        return self.kernel.names(items)

    def pair_seconds(self, items: Items) -> float:
        return self.kernel.pair_seconds(items) + 2 * SWEEP_SECONDS

    def encode(self, items: Items) -> tuple[Any, np.ndarray]:
        encoded = self.kernel.encode(items)
        return encoded, _inverse_roots(self.kernel.diagonal(encoded))

    def tile(self, a: Any, b: Any, dtype: DType) -> np.ndarray:
        scales = np.concatenate([a[1], b[1]])
        fits = np.all((scales == 0) | ((scales > 1e-15) & (scales < 1e15)))
        tile = self.kernel.tile(a[0], b[0], dtype if fits else np.float64)
        tile *= a[1].astype(tile.dtype)[:, None]
        tile *= b[1].astype(tile.dtype)
        return tile.astype(dtype, copy=False)

    def diagonal(self, a: Any) -> np.ndarray:
        return (a[1] > 0).astype(float)


def _inverse_roots(diagonal: np.ndarray) -> np.ndarray:
    return np.divide(1, np.sqrt(np.abs(finite(diagonal))), out=np.zeros_like(diagonal), where=diagonal > 0)
