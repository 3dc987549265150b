"""The models of a run: one for each fold, and one on all rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.intake.columns import FOLD, LEXICON, WEIGHT, fold_sizes
from bigkpca.model.hidden import sample_rows
from bigkpca.plan import Plan
from bigkpca.store.arrays import Store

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
