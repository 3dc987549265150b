"""The models of a run: one for each fold, and one on all rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.intake.columns import FOLD, WEIGHT, fold_sizes
from bigkpca.learning import trials
from bigkpca.model.hidden import sample_rows
from bigkpca.plan import Plan
from bigkpca.store.arrays import Store

ROWS_A_PART = 512


@dataclass(frozen=True)
class Training(trials.Training):
    """A model is tested on `sampled` of its `eligible` rows: those of its `fold`, or else those that it learnt."""

    eligible: int = 0
    sampled: int = 0

    @property
    def parts(self) -> int:
        return max(1, -(-self.sampled // ROWS_A_PART))

    def test_rows(self, frame: pl.DataFrame, part: int) -> np.ndarray:
        eligible = frame[WEIGHT] > 0 if self.fold is None else frame[FOLD] == self.fold
        return sample_rows(eligible.to_numpy(), self.sampled)[part * ROWS_A_PART :][:ROWS_A_PART]

    def write_answers(self, store: Store, part: int, answers: pl.DataFrame) -> None:
        store.write_table(f"{self.group}/answers/{part}", answers)

    def answers(self, store: Store) -> pl.DataFrame:
        """With the `row` of the lexicon that each is for."""
        return pl.concat(store.read_table(f"{self.group}/answers/{part}") for part in range(self.parts))


def trainings(plan: Plan, sample: int) -> list[Training]:
    """The last one is on all rows."""
    sizes = plan.fact("folds", fold_sizes)
    learnt = plan.fact("learnt", lambda lexicon: int((lexicon.frame[WEIGHT] > 0).sum()))
    folds = [
        Training(0, fold, eligible=size, sampled=min(size, -(-sample // len(sizes))))
        for fold, size in enumerate(sizes)
        if size
    ]
    return [*folds, Training(0, eligible=learnt, sampled=min(learnt, sample))]
