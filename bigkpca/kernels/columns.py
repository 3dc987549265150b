"""Kernels on columns other than the word, which hold categories, tags or numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.kernels.algebra import DType, Kernel
from bigkpca.kernels.bags import Bags, salt
from bigkpca.kernels.checks import require_column, require_number
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import pieces_of
from bigkpca.lexicon.words import offsets_of, text_keys
from bigkpca.strings.tags import Notation

_LARGEST = 1e15  # Products of two still fit float32.


@dataclass(frozen=True)
class _OfColumn(Kernel):
    column: str
    _example = "gender"

    def __post_init__(self) -> None:
        require_column(self.column, f'{self.name}("{self._example}")')

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True)
class Column(_OfColumn):
    """1 where two items have the same value in a column."""

    name = "column"

    def features(self, items: Items) -> Bags:
        lists = self._values(items)
        values = lists.explode(empty_as_null=False)
        distinct = values.unique()
        keys = text_keys(f"{self.name} {self.column}={value}" for value in distinct)
        codes = values.cast(pl.Enum(distinct)).to_physical().to_numpy()
        return Bags.counting(keys[codes], offsets_of(lists.list.len().to_numpy()))

    def names(self, items: Items) -> list[str]:
        return [f"{self.column}={value}" for value in self._values(items).explode(empty_as_null=False)]

    def _values(self, items: Items) -> pl.Series:
        return pieces_of(items.frame[self.column], None)


@dataclass(frozen=True)
class Bundle(Column):
    """The number of tags that two feature bundles such as `V;PST;3;SG` share.

    The default `separator` stands for the one that the run found in the column.
    """

    separator: str = ";"
    name = "bundle"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.separator, str) or not self.separator:
            raise UserError('`separator` is some text in quotes, as in separator=";"')

    def _values(self, items: Items) -> pl.Series:
        own = items.notations[self.column]
        notation = own if own.separator and self.separator == ";" else items.notations.cut_at(self.separator)
        return tag_lists(items.frame[self.column], notation, Notation.features)


def tag_lists(cells: pl.Series, notation: Notation, parse: Callable[[Notation, str], list[str]]) -> pl.Series:
    """Give each cell the list of its distinct tags. `parse` is the method of `Notation` that lists them."""
    if not (notation.nests and cells.str.contains("[(=]").any()):
        return pieces_of(cells, notation.separator or None)
    bundles = cells.unique()
    lists = pl.Series(cells.name, [list(dict.fromkeys(parse(notation, each))) for each in bundles], pl.List(pl.String))
    return lists.gather(cells.cast(pl.Enum(bundles)).to_physical())


@dataclass(frozen=True)
class _Numeric(_OfColumn):
    integer = False
    _example = "age"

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
    precise = True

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
    explicit = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("`width`", self.width, 1 / _LARGEST, _LARGEST)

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
