"""The evaluation of NDL, in which a word is right if its most active outcome is one of its own."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.evaluation.answer_key import AnswerKey
from bigkpca.evaluation.base import OwnStages
from bigkpca.models.base.trials import Trial
from bigkpca.models.ndl.activations import BAND, Activations
from bigkpca.models.ndl.labels import Index, Outcomes, distinct
from bigkpca.models.ndl.mapping import Mapping


class NdlEvaluation(OwnStages):
    baselines = ("commonest outcome",)

    def __init__(self, plan: Plan, trials: Sequence[Trial], mappings: Sequence[Mapping]) -> None:
        super().__init__(plan, trials, plan.job.ndl.sample)
        self.mappings = {trial.name: mapping for trial, mapping in zip(trials, mappings, strict=True)}
        self._outcomes = Outcomes.of(plan.job)

    def cost(self, trial: Trial) -> Cost:
        mapping = self.mappings[trial.name]
        height = mapping.gram.functions
        blocks = 1 + self.count(trial) // self.block
        return Cost(1e-8 * blocks * height * mapping.outputs.width, 16 * BAND * (height + self.block))

    def test(self, part: Part, trial: Trial, rows: np.ndarray) -> pl.DataFrame:
        mapping, items = self.mappings[trial.name], self.rows.of(self.reading(part, trial, rows).frame)
        labels = part.shared("outcomes", None, lambda: self._outcomes.labels(part.store))
        ranks = part.shared("ranks", trial.name, lambda: self._ranks(self.rows.shared(part).frame, trial, labels))
        activations = Activations(part.store, mapping.name, mapping.gram, labels)
        best = labels.gather(activations.best(items, 1, ranks)[0][:, 0])
        return pl.DataFrame({"prediction": best, "accuracy": self._outcomes.lists(items.frame).list.contains(best)})

    def _ranks(self, lexicon: pl.DataFrame, trial: Trial, labels: pl.Series) -> np.ndarray | None:
        """Number the outcomes as a run of only the training rows would. Those that it would lack get -1."""
        if trial.training.fold is None:
            return None
        return Index(distinct(self._outcomes.lists(lexicon.filter(trial.training.weights(lexicon) > 0)))).find(labels)

    def answers(self, store: Store, key: AnswerKey, trial: Trial, rows: range) -> pl.DataFrame:
        answers = super().answers(store, key, trial, rows).cast({"accuracy": pl.Boolean})
        if trial.training.fold is None:
            return answers
        lists = self._outcomes.lists(lexicon := key.lexicon.whole)
        commonest = lists.filter(trial.training.weights(lexicon) > 0).explode(empty_as_null=False).mode().min()
        right = lists.gather(answers["row"]).list.contains(pl.lit(commonest, pl.String))
        guesses = answers.with_columns(
            predictor=pl.lit(self.baselines[0]), prediction=pl.lit(commonest), accuracy=right
        )
        return pl.concat([answers, guesses], how="diagonal_relaxed")

    def judged(self, answers: pl.DataFrame, key: AnswerKey) -> pl.DataFrame:
        return answers.rename({"accuracy": "right"})
