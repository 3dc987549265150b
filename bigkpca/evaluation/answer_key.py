"""Looking up the lexicon's own answers for tested rows, without holding the lexicon."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bigkpca.lexicon.blocks import Blocks


class AnswerKey:
    def __init__(self, lexicon: Blocks) -> None:
        self.lexicon = lexicon
        self._sorted_hashes: dict[tuple[str, ...], np.ndarray] = {}

    def cells(self, column: str, rows: pl.Series) -> pl.Series:
        """Read one column at some rows, in their order."""
        return self.lexicon.select(column).take(rows.to_numpy()).to_series()

    def lists(self, answers: pl.DataFrame, identity: Sequence[str], target: str) -> pl.Series:
        """Say whether each `prediction` is the target of a row that agrees with its `row` in the `identity` columns.

        Rows are compared by 64-bit hashes.
        """
        if (columns := (*identity, target)) not in self._sorted_hashes:
            self._sorted_hashes[columns] = np.sort(self.lexicon.hashes(*columns))
        asked = self.lexicon.select(*identity).take(answers["row"].to_numpy())
        hashes = Blocks.of(asked.with_columns(answers["prediction"].alias(target))).hashes(*columns)
        listed = self._sorted_hashes[columns]
        return pl.Series(listed[np.searchsorted(listed, hashes).clip(max=len(listed) - 1)] == hashes)
