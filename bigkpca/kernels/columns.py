"""Kernels on columns other than the word."""

from dataclasses import dataclass

import polars as pl

from bigkpca.errors import UserError
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.checks import require_column
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import pieces_of
from bigkpca.lexicon.words import offsets_of, text_keys


@dataclass(frozen=True)
class Column(Kernel):
    """1 where two items have the same value in a column."""

    column: str
    name = "column"

    def __post_init__(self) -> None:
        require_column(self.column, f'{self.name}("gender")')

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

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
    """The number of tags that two feature bundles such as `V;PST;3;SG` share."""

    separator: str = ";"
    name = "bundle"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.separator, str) or not self.separator:
            raise UserError('`separator` is some text in quotes, as in separator=";"')

    def _values(self, items: Items) -> pl.Series:
        return pieces_of(items.frame[self.column], self.separator)
