"""What a kernel compares."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words
from bigkpca.strings.tags import Notations


@dataclass(frozen=True, eq=False)
class Items:
    """Rows of text columns. String kernels read the column `input`; other kernels name their own."""

    frame: pl.DataFrame
    input: str
    spelling: Spelling
    ready_words: Words | None = None
    """Stands in for the input column, which then need not be split or even spelt out."""
    notations: Notations = field(default_factory=Notations)

    @classmethod
    def of(cls, texts: Sequence[str], spelling: Spelling | None = None) -> "Items":
        return cls(pl.DataFrame({"word": pl.Series(texts, dtype=pl.String)}), "word", spelling or Spelling())

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def words(self) -> Words:
        return self.spelling.split(self.frame[self.input]) if self.ready_words is None else self.ready_words

    def texts(self, column: str | None = None) -> list[str]:
        if column is None and self.ready_words is not None:
            return [self.spelling.join(word) for word in self.ready_words]
        return self.frame[column or self.input].to_list()

    def take(self, rows: slice | np.ndarray) -> "Items":
        """The rows of a slice or of an array of row numbers."""
        words = None if self.ready_words is None else self.ready_words.take(rows)
        return replace(self, frame=self.frame[rows], ready_words=words)

    def sample(self, most: int) -> "Items":
        """Up to `most` rows, evenly spread."""
        return self.take(np.linspace(0, len(self) - 1, min(most, len(self))).astype(np.int64))

    def on(self, column: str) -> "Items":
        """The same rows, with another column as the input."""
        return replace(self, input=column, ready_words=None)

    def with_words(self, words: Words) -> "Items":
        """The same rows, with other words as the input."""
        return replace(self, ready_words=words)
