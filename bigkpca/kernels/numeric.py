"""Kernels on a column of numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.kernels.algebra import DType, Kernel
from bigkpca.kernels.bags import Bags, salt
from bigkpca.kernels.checks import require_column, require_number
from bigkpca.kernels.items import Items

_LARGEST = 1e15  # Products of two still fit float32.


@dataclass(frozen=True)
class _Numeric(Kernel):
    column: str

    def __post_init__(self) -> None:
        require_column(self.column, f'{self.name}("age")')

    @property
    def integer(self) -> bool:
        return False

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return (self.column,)

    def problems(self, items: Items) -> Iterator[tuple[int, str]]:
        for row in np.flatnonzero(~(np.abs(self._numbers(items)) <= _LARGEST)).tolist():
            cell = items.frame[self.column][row]
            yield row, f'"{cell}" in the column "{self.column}" must be a number from {-_LARGEST:g} to {_LARGEST:g}.'

    def _numbers(self, items: Items) -> np.ndarray:
        return items.frame[self.column].cast(pl.Float64, strict=False).to_numpy(writable=True)


@dataclass(frozen=True)
class Linear(_Numeric):
    """The product of two items' numbers."""

    name = "linear"

    @property
    def precise(self) -> bool:
        return True

    def features(self, items: Items) -> Bags:
        keys = np.full(len(items), salt(f"linear {self.column}"))
        return Bags(keys, self._numbers(items), np.arange(len(items) + 1))

    def names(self, items: Items) -> list[str]:
        return [self.column] * len(items)


@dataclass(frozen=True)
class Gaussian(_Numeric):
    """exp(−(x − y)² / (2 width²))."""

    width: float = 1
    name = "gaussian"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("`width`", self.width, 1 / _LARGEST, _LARGEST)

    @property
    def explicit(self) -> bool:
        return False

    def pair_seconds(self, items: Items) -> float:
        return 3e-9

    def encode(self, items: Items) -> np.ndarray:
        return self._numbers(items)

    def tile(self, a: np.ndarray, b: np.ndarray, dtype: DType) -> np.ndarray:
        # Subtracting in float64 keeps large, close numbers apart. NumPy's exp is vectorised, and Numba's is not.
        tile = np.subtract(a[:, None], b, out=np.empty((len(a), len(b)), dtype))
        with np.errstate(over="ignore"):
            tile *= tile
            tile *= -0.5 / self.width**2
        return np.exp(tile, out=tile)

    def diagonal(self, a: np.ndarray) -> np.ndarray:
        return np.ones(len(a))
