"""Multiple imputation of the categories, such as a gender, that a question leaves unknown."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix

import numpy as np
import polars as pl

from bigkpca.schema import PREDICTION, PROBABILITY

_NEIGHBOURS = 20
"""So many words vote on each side of a question, in the lexicon sorted by endings."""
_GAIN = 5
"""How much more a neighbour counts for each further character that it shares."""
_LONGEST_ENDING = 12
_MAX_IMPUTATIONS = 4


@dataclass(frozen=True)
class Imputations:
    """A few completed rows for each question: `owners` gives each row's question, and `shares` its probability."""

    frame: pl.DataFrame
    owners: np.ndarray
    shares: np.ndarray

    def mean(self, values: pl.Series) -> np.ndarray:
        """Average a value over each question's rows, weighted by their shares: (n_rows,) -> (n_questions,)."""
        return np.bincount(self.owners, self.shares * values.to_numpy())

    def rankings(self, answers: pl.DataFrame) -> list[list[tuple[str, float]]]:
        """Rank each row's answers by their mean probability, given the model's ranked `answers` for `frame`."""
        sums: list[dict[str, float]] = [{} for _ in range(self.owners[-1] + 1)]
        for rank, name in enumerate(PREDICTION.names_in(answers), 1):
            probabilities = (self.shares * answers[PROBABILITY.name_at(rank)].to_numpy()).tolist()
            for owner, text, probability in zip(
                self.owners.tolist(), answers[name].to_list(), probabilities, strict=True
            ):
                if text:
                    sums[owner][text] = sums[owner].get(text, 0) + probability
        return [sorted(found.items(), key=lambda entry: -entry[1]) for found in sums]


class SuffixImputer:
    """Imputes values by a weighted vote of the lexicon's words that share the longest suffix with a question."""

    def __init__(self, lexicon: pl.DataFrame, word: str, columns: Sequence[str]) -> None:
        # Rows of one word are shuffled, so that the neighbours are not the same few cells of every paradigm.
        rows = lexicon.select(pl.col(word).str.reverse(), *columns).sample(fraction=1, shuffle=True, seed=0)
        self._word, self._rows = word, rows.sort(word, maintain_order=True)
        self._endings = self._rows[word].to_list()
        self._values = {column: self._rows[column].to_list() for column in columns}

    def impute(self, frame: pl.DataFrame, unknown_columns: Mapping[int, Sequence[str]]) -> Imputations:
        """Complete some rows of the frame. `unknown_columns` maps each of them to the columns to be imputed."""
        owners, shares, endings = [], [], frame[self._word].str.reverse().to_list()
        cells: dict[str, list[str | None]] = {column: [] for column in self._values}
        for owner, (row, columns) in enumerate(unknown_columns.items()):
            likely = self._votes(endings[row][:_LONGEST_ENDING], columns).most_common(_MAX_IMPUTATIONS)
            for values, votes in likely:
                owners.append(owner)
                shares.append(votes / sum(votes for _, votes in likely))
                imputed = dict(zip(columns, values, strict=True))
                for column in cells:
                    cells[column].append(imputed.get(column))
        rows = frame[np.array(list(unknown_columns))[owners]]
        filled = (pl.Series(column, texts, pl.String).fill_null(rows[column]) for column, texts in cells.items())
        return Imputations(rows.with_columns(filled), np.array(owners), np.array(shares))

    def _votes(self, ending: str, columns: Sequence[str]) -> Counter[tuple[str, ...]]:
        place, votes = bisect_left(self._endings, ending), Counter[tuple[str, ...]]()
        for row in range(max(place - _NEIGHBOURS, 0), min(place + _NEIGHBOURS, len(self._endings))):
            shared = len(commonprefix([ending, self._endings[row]]))  # noqa: RUF071
            votes[tuple(self._values[column][row] for column in columns)] += _GAIN**shared
        return votes
