"""The scores of NDL and LDL."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.evaluation.intervals import accuracy, with_interval
from bigkpca.intake.columns import LEXICON, TOKENS, WEIGHT
from bigkpca.learning.discriminative.training import Training
from bigkpca.store.arrays import Store


@dataclass(frozen=True)
class Results:
    """The answers for the held-out words of all folds, or for the seen words."""

    kind: str
    answers: pl.DataFrame
    eligible: int
    tokens: np.ndarray | None

    @classmethod
    def all(cls, store: Store, models: list[Training]) -> list["Results"]:
        frame, results = store.read_table(LEXICON, columns=[WEIGHT, TOKENS]), []
        for kind, some in (("held-out", models[:-1]), ("seen", models[-1:])):
            if some:
                answers = pl.concat(model.answers(store) for model in some).sort("row")
                tokens = frame[TOKENS].gather(answers["row"]).to_numpy() if TOKENS in frame else None
                results.append(cls(kind, answers, sum(model.eligible for model in some), tokens))
        return results

    @property
    def heading(self) -> str:
        sampled = f"a seeded sample of {len(self.answers):,} of the " if len(self.answers) < self.eligible else ""
        return f"On {sampled}{self.eligible:,} {self.kind} words:"

    def scores(self, column: str, top: int = 1) -> dict[str, float]:
        """`column` holds the rank of the first right answer, or 0."""
        return accuracy(self.answers[column].is_between(1, top).to_numpy(), self.tokens)

    def line(self, column: str, top: int = 1) -> str:
        scores = self.scores(column)
        by_token = "" if self.tokens is None else f"; by token {scores['token_accuracy']:.2%}"
        in_top = f"; in the top {top}, {self.scores(column, top)['accuracy']:.2%}" if top > 1 else ""
        return f"  {column.capitalize()}: {with_interval(scores)}{by_token}{in_top}."

    def table(self, columns: list[str], top: int = 1) -> pl.DataFrame:
        return pl.DataFrame(
            {"tested": self.kind, "score": column, "top": k, **self.scores(column, k)}
            for column in columns
            for k in sorted({1, top})
        )
