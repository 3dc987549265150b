"""Kernels on columns other than the word."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from bigkpca.errors import UserError
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.checks import require_column
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import pieces_of
from bigkpca.lexicon.words import offsets_of, text_keys
from bigkpca.strings.tags import Notation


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
