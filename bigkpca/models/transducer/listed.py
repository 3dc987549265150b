"""Answering the words that a lexicon lists from the lexicon itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bigkpca.kernels.items import Items
from bigkpca.lexicon.columns import WRITTEN
from bigkpca.models.base.explanation import Explanation, exemplar_table, feature_table
from bigkpca.models.base.method import Predictor, Ranking
from bigkpca.preprocessing.columns import WEIGHT


@dataclass(frozen=True)
class ListedFirst(Predictor):
    """A question that some `rows` list gets their answers, which share its probability by their weights.

    The `rows` are those that trained the `model`. It ranks everything else, and it alone scores.
    """

    model: Predictor
    rows: pl.DataFrame
    given: tuple[str, ...]
    target: str

    def rank(self, items: Items, top: int) -> list[Ranking]:
        listed: list[dict[str, float]] = [{} for _ in range(len(items))]
        for question, answer, share in self._matches(items).select("#question", self.target, "#share").iter_rows():
            listed[question][answer] = listed[question].get(answer, 0) + share
        # The sort is stable, so variants of equal weight keep the lexicon's order.
        rankings = [sorted(answers.items(), key=lambda entry: -entry[1]) for answers in listed]
        if short := [row for row, ranking in enumerate(rankings) if len(ranking) < top]:
            for row, ranking in zip(short, self.model.rank(items.take(np.array(short)), top), strict=True):
                rankings[row] += [(text, 0.0 if listed[row] else p) for text, p in ranking if text not in listed[row]]
        return [ranking[:top] for ranking in rankings]

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        return self.model.score(items, answers)

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        return self.model.reaches(items, answers)

    def explain(self, item: Items) -> Explanation:
        """By the model if it agrees with the lexicon, and otherwise by the rows that list the word."""
        explanation, matches = self.model.explain(item), self._matches(item)
        if matches.is_empty() or (answer := self.rank(item, 1)[0][0][0]) == explanation.answer:
            return explanation
        reason = feature_table([f'listed in the lexicon; the model alone would say "{explanation.answer}"'], [1.0])
        rows = exemplar_table(matches[self.rows.columns], matches["#share"].to_numpy())
        return replace(explanation, answer=answer, exemplars=rows, features=reason, analogies=pl.DataFrame())

    def _matches(self, items: Items) -> pl.DataFrame:
        """The rows that list each item, in order, with its number as `#question` and their `#share` of its weight."""
        keys, written = [items.input, *self.given], WRITTEN + items.input
        asked = items.frame.select(*keys, pl.col(written if written in items.frame else items.input).alias("#asked"))
        found = self.rows.join(asked.with_row_index("#question"), keys, maintain_order="left")
        if written in found:
            # Where the lexicon lists both Polish and polish, each keeps its own answer.
            same = pl.col(written) == pl.col("#asked")
            found = found.filter(same | ~same.any().over("#question"))
        return found.with_columns((pl.col(WEIGHT) / pl.sum(WEIGHT).over("#question")).alias("#share"))
