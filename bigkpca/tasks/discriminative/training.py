"""The models of a run: one for each fold, and one on all rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.model.hidden import sample_rows
from bigkpca.store.arrays import Store
from bigkpca.tasks.accuracy import accuracy, with_interval
from bigkpca.tasks.intake import LEXICON, TOKENS, WEIGHT
from bigkpca.tasks.plan import Plan
from bigkpca.tasks.splits import FOLD, fold_sizes

ROWS_A_PART = 512


@dataclass(frozen=True)
class Training:
    """A model is tested on `tested` of its `eligible` rows: those of its `fold`, or else those that it learnt."""

    fold: int | None = None
    eligible: int = 0
    tested: int = 0

    @property
    def name(self) -> str:
        return "model" if self.fold is None else f"fold-{self.fold + 1}"

    @property
    def parts(self) -> int:
        return max(1, -(-self.tested // ROWS_A_PART))

    def stage(self, what: str) -> str:
        return what if self.fold is None else f"{what}-{self.fold + 1}"

    def weights(self, store: Store) -> np.ndarray:
        """(n_rows,), with 0 for rows that are held out."""
        frame = store.read_table(LEXICON, columns=[WEIGHT, FOLD])
        return frame[WEIGHT].to_numpy() * (1 if self.fold is None else frame[FOLD].to_numpy() != self.fold)

    def test_rows(self, frame: pl.DataFrame, part: int) -> np.ndarray:
        eligible = frame[WEIGHT] > 0 if self.fold is None else frame[FOLD] == self.fold
        return sample_rows(eligible.to_numpy(), self.tested)[part * ROWS_A_PART :][:ROWS_A_PART]

    def write_answers(self, store: Store, part: int, answers: pl.DataFrame) -> None:
        store.write_table(f"{self.name}/answers/{part}", answers)

    def answers(self, store: Store) -> pl.DataFrame:
        """With the `row` of the lexicon that each is for."""
        return pl.concat(store.read_table(f"{self.name}/answers/{part}") for part in range(self.parts))


def trainings(plan: Plan, sample: int) -> list[Training]:
    """The last one is on all rows."""
    sizes = plan.fact("folds", fold_sizes)
    learnt = plan.fact("learnt", lambda lexicon: int((lexicon.frame[WEIGHT] > 0).sum()))
    folds = [Training(fold, size, min(size, -(-sample // len(sizes)))) for fold, size in enumerate(sizes) if size]
    return [*folds, Training(None, learnt, min(learnt, sample))]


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
