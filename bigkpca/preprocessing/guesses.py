"""The values that a row may have meant where its own are unknown, and the average of their answers."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix

import numpy as np
import polars as pl

from bigkpca.schema import PREDICTION, PROBABILITY

_NEIGHBOURS = 20
"""On each side of a word, among those sorted by their endings."""
_GAIN = 5
"""How much more a neighbour counts for each further character that it shares."""
_LONGEST_ENDING = 12
_MAX_GUESSES = 4


@dataclass(frozen=True)
class Imputations:
    """`frame` has a few rows for each row asked about: `owners` says for which, and `shares` how likely each is."""

    frame: pl.DataFrame
    owners: np.ndarray
    shares: np.ndarray

    def mean(self, values: pl.Series) -> np.ndarray:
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
    """A word's likely values are those of the words that end most like it."""

    def __init__(self, lexicon: pl.DataFrame, word: str, columns: Sequence[str]) -> None:
        # Rows of one word are shuffled, lest the neighbours be the same few cells of every paradigm.
        rows = lexicon.select(pl.col(word).str.reverse(), *columns).sample(fraction=1, shuffle=True, seed=0)
        self._word, self._rows = word, rows.sort(word, maintain_order=True)
        self._endings = self._rows[word].to_list()
        self._values = {column: self._rows[column].to_list() for column in columns}

    def guesses(self, frame: pl.DataFrame, lost: Mapping[int, Sequence[str]]) -> Imputations:
        """For some rows of the frame, each with the columns whose values say nothing."""
        owners, shares, endings = [], [], frame[self._word].str.reverse().to_list()
        cells: dict[str, list[str | None]] = {column: [] for column in self._values}
        for owner, (row, columns) in enumerate(lost.items()):
            likely = self._votes(endings[row][:_LONGEST_ENDING], columns).most_common(_MAX_GUESSES)
            for values, votes in likely:
                owners.append(owner)
                shares.append(votes / sum(votes for _, votes in likely))
                guessed = dict(zip(columns, values, strict=True))
                for column in cells:
                    cells[column].append(guessed.get(column))
        rows = frame[np.array(list(lost))[owners]]
        filled = (pl.Series(column, texts, pl.String).fill_null(rows[column]) for column, texts in cells.items())
        return Imputations(rows.with_columns(filled), np.array(owners), np.array(shares))

    def _votes(self, ending: str, columns: Sequence[str]) -> Counter[tuple[str, ...]]:
        place, votes = bisect_left(self._endings, ending), Counter[tuple[str, ...]]()
        for row in range(max(place - _NEIGHBOURS, 0), min(place + _NEIGHBOURS, len(self._endings))):
            shared = len(commonprefix([ending, self._endings[row]]))  # noqa: RUF071
            votes[tuple(self._values[column][row] for column in columns)] += _GAIN**shared
        return votes
