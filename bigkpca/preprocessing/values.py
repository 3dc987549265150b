"""The values that training saw in a column, and the matching of new cells against them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
import polars as pl

from bigkpca.lexicon.blocks import Blocks
from bigkpca.strings.tags import Notation

_MAX_PER_CLOSED_SET = 20
_ROWS_PER_VALUE = 5


@dataclass(frozen=True)
class Match:
    """The result of looking up one cell among a column's known `Values`."""

    value: str
    """The cell, respelt as in the lexicon as far as it is known."""
    unknown: tuple[str, ...] = ()
    """The value, or those of a bundle's tags that are new."""
    wholly_unknown: bool = False
    """Whether nothing in the cell is known, not even one tag."""


@dataclass(frozen=True)
class Values:
    """The values that training saw in one column of categories or of feature bundles."""

    values: Sequence[str]
    """The distinct values, commonest first."""
    separator: str | None
    """The separator between the tags of a bundle, or None if the values are not bundles."""
    names: bool
    """Whether the values name words, as lemmas do, so that new ones are to be expected."""
    closed: bool
    """Whether the lexicon should have shown every possible value, so that a new one is likely a mistake."""
    flat: bool = False
    """See `Notation`."""
    whole: bool = False
    """Whether the model takes a bundle as one value, and so can make nothing of a new one."""

    @classmethod
    def of(cls, rows: Blocks, column: str, word: str, notation: Notation, whole: bool = False) -> "Values":
        """Collect a column's values, and tell from their counts and from the words what kind of column it is."""
        counts = rows.counts(column).sort("count", "value", descending=[True, False])
        # A few empty cells are gaps. Many are a value like any other.
        counts = counts.filter((pl.col("value") != "") | (4 * pl.col("count") >= pl.mean("count")))
        separator = notation.separator if notation.splits(counts["value"]) and not (whole and notation.flat) else None
        ample = len(rows) >= _ROWS_PER_VALUE * len(counts)
        composed = bool(separator) and not whole
        names = not composed and (_resemble(rows, column, word) or (not ample and len(counts) > _MAX_PER_CLOSED_SET))
        closed = composed or (ample and not names and len(counts) <= _MAX_PER_CLOSED_SET)
        return cls(counts["value"].to_list(), separator, names, closed, notation.flat, whole)

    def match(self, cell: str) -> Match:
        """Find the known value that a cell stands for, ignoring case, leading zeros and the order of tags."""
        if cell in self._known:
            return Match(cell)
        if value := self._by_key.get(_key(cell)):
            return Match(value)
        if not self.separator or not (asked := self._notation.simple_tags(cell)):
            return Match(cell, (cell,), True)
        if value := self._by_tags.get(self._notation.key(cell)):
            return Match(value)
        tags = [tag if tag in self._tags else self._tags_by_key.get(_key(tag), tag) for tag in asked]
        respelt = cell if tags == asked else self.separator.join(tags)
        if value := self._by_simple_tags.get(tuple(sorted(tags))):
            return Match(value)
        if self.whole:
            return Match(cell, (cell,), True)
        unknown = tuple(dict.fromkeys(tag for tag in tags if tag not in self._tags))
        return Match(respelt, unknown, self._features.isdisjoint(self._notation.features(respelt)))

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.separator or "", self.flat)

    @cached_property
    def _features(self) -> frozenset[str]:
        return frozenset(feature for value in self.values for feature in self._notation.features(value))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.values)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return _by_folded(self.values)

    @cached_property
    def _tags(self) -> dict[str, None]:
        return dict.fromkeys(tag for value in self.values for tag in self._notation.simple_tags(value))

    @cached_property
    def _tags_by_key(self) -> dict[str, str]:
        return _by_folded(list(self._tags))

    @cached_property
    def _by_tags(self) -> dict[tuple[str, ...], str]:
        return {self._notation.key(value): value for value in reversed(self.values)}

    @cached_property
    def _by_simple_tags(self) -> dict[tuple[str, ...], str]:
        return {tuple(sorted(self._notation.simple_tags(value))): value for value in reversed(self.values)}


def _key(text: str) -> str:
    """Reduce a value for comparison, ignoring case and a spreadsheet's respelling of 02 as 2 or 2.0."""
    return number[1] if (number := re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text)) else text.casefold()


def _by_folded(texts: Sequence[str]) -> dict[str, str]:
    """Index the texts by `_key`, leaving out any key that several share, since it would be ambiguous."""
    found: dict[str, list[str]] = {}
    for text in texts:
        found.setdefault(_key(text), []).append(text)
    return {key: spellings[0] for key, spellings in found.items() if len(spellings) == 1}


def _resemble(rows: Blocks, column: str, word_column: str) -> bool:
    """Whether many words contain the beginning of their row's value, as forms contain their lemma's."""
    some = rows.select(column, word_column).take(np.arange(0, len(rows), 1 + len(rows) // 2000))
    pairs = zip(some[column], some[word_column], strict=True)
    return fmean(len(cell) > 2 and cell[:3].lower() in word.lower() for cell, word in pairs) > 0.3
