"""Scaling every item to length 1 (Buch 2011, definition 7)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bigkpca.kernels.algebra import SWEEP_SECONDS, DType, Kernel
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.checks import finite
from bigkpca.kernels.items import Items
from bigkpca.kernels.postings import Postings


@dataclass(frozen=True)
class Normalized(Kernel):
    """k(x, y) / √(k(x, x) k(y, y)). An item with no features stays at the origin."""

    kernel: Kernel
    name = "normalized"

    @property
    def integer(self) -> bool:
        return False

    def features(self, items: Items) -> Bags:
        bags = self.kernel.features(items)
        squares = self.kernel.self_similarities(items) if bags.spellings else Postings(bags).by_item.squared_norms()
        return bags.scaled(_inverse_roots(squares))

    def names(self, items: Items) -> list[str]:
        return self.kernel.names(items)

    def feature_counts(self, items: Items) -> np.ndarray:
        return self.kernel.feature_counts(items)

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
