"""Predicting for rows whose values training never saw, by imputing those values. Evaluation does the same."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.job.keys import Job
from bigkpca.lexicon.blocks import Blocks
from bigkpca.models.base.rankings import ranking_columns
from bigkpca.preprocessing.columns import learnt_blocks
from bigkpca.preprocessing.imputation import Imputations, SuffixImputer
from bigkpca.preprocessing.normalizer import InputNormalizer, NormalizedRows
from bigkpca.preprocessing.traits import Traits

Predict = Callable[[pl.DataFrame, int], pl.DataFrame]
"""(rows, top) -> the new columns, row for row. Threads may call it together."""

_ANSWERS_AVERAGED = 8
_MAX_VOTERS = 500_000  # An even sample of a larger lexicon imputes the values.


@dataclass(frozen=True)
class Imputer:
    """`normalizer` describes the training rows, which `lexicon` fetches only if some value must be imputed."""

    job: Job
    traits: Traits
    normalizer: InputNormalizer
    lexicon: Callable[[], Blocks]

    def predicted(self, normalized: NormalizedRows, predict: Predict, top: int) -> pl.DataFrame:
        """Predict for each row. One with a wholly unknown value gets the mean over the values that it may have."""
        new = predict(normalized.frame, top)
        if unknown_columns := self.to_impute(normalized):
            imputations = self.by_suffix.impute(normalized.frame, unknown_columns)
            new = replaced(new, list(unknown_columns), averaged(imputations, predict, top))
        return new

    def to_impute(self, normalized: NormalizedRows) -> dict[int, list[str]]:
        """Find the rows that have wholly unknown values, each with the columns of those values."""
        unknown_columns: dict[int, list[str]] = {}
        for column in self._imputable:
            for row in (row for row, match in normalized.values[column].items() if match.wholly_unknown):
                unknown_columns.setdefault(row, []).append(column)
        return unknown_columns

    @cached_property
    def by_suffix(self) -> SuffixImputer:
        """The model that imputes a word's values from those of the training words that end like it."""
        rows = learnt_blocks(self.lexicon()).spread(_MAX_VOTERS)
        whole = rows.filter(pl.col(name).is_in(self.normalizer.values[name].values) for name in self._imputable)
        return SuffixImputer(whole if len(whole) else rows, self.job.lexicon.input, self._imputable)

    @property
    def _imputable(self) -> list[str]:
        """The columns that can be imputed. None can if the task has no probabilities to average."""
        averages = self.traits.probabilities
        return [name for name, values in self.normalizer.values.items() if averages and not values.names]


def averaged(imputations: Imputations, predict: Predict, top: int) -> dict[str, pl.Series]:
    """Rank each row's answers by their mean probability over its imputations."""
    rankings = [found[:top] for found in imputations.rankings(predict(imputations.frame, max(top, _ANSWERS_AVERAGED)))]
    return ranking_columns(rankings, top).to_dict()


def replaced(frame: pl.DataFrame, rows: list[int], columns: dict[str, pl.Series]) -> pl.DataFrame:
    """Put new values into some rows of some columns."""
    order = np.arange(len(frame))
    order[rows] = len(frame) + np.arange(len(rows))
    return frame.with_columns(pl.concat([frame[name], new]).gather(order) for name, new in columns.items())
