"""Measuring membership on held-out rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.evaluation.answer_key import AnswerKey
from bigkpca.evaluation.base import Evaluation
from bigkpca.models.base.trials import Trial
from bigkpca.models.grammar.examples import MEMBER
from bigkpca.models.grammar.membership import MembershipModel
from bigkpca.models.grammar.ngrams import NgramMethod
from bigkpca.models.grammar.planar import PlanarMethod

GrammarMethod = PlanarMethod | NgramMethod


class GrammarEvaluation(Evaluation):
    """The base of the evaluations of membership and of parsing, which loads each trial's model."""

    def __init__(self, plan: Plan, methods: Sequence[GrammarMethod]) -> None:
        super().__init__(plan, [method.trial for method in methods])
        self.methods = {method.trial.name: method for method in methods}

    def cost(self, items_per_row: float = 1) -> Cost:
        return sum(
            (method.placing_cost(items_per_row * self.count(method.trial)) for method in self.methods.values()), Cost()
        )

    def loaded(self, part: Part, trial: Trial) -> MembershipModel:
        return part.shared("membership", trial.name, lambda: self.methods[trial.name].load(part.store))


class Membership(GrammarEvaluation):
    unit = "rows"
    baselines = ("majority class",)
    columns = ("members", "non_members", "false_negatives", "false_positives", "auc", "rank")

    def test(self, part: Part, trial: Trial, rows: np.ndarray) -> pl.DataFrame:
        return self.loaded(part, trial).verdicts(self.rows.of(self.reading(part, trial, rows).frame))

    def answers(self, store: Store, key: AnswerKey, trial: Trial, rows: range) -> pl.DataFrame:
        method = self.methods[trial.name]
        rank = store.layout(f"{method.name}/eigenvalues").shape[0] if isinstance(method, PlanarMethod) else None
        return super().answers(store, key, trial, rows).with_columns(pl.lit(rank, pl.Int32).alias("#rank"))

    def judged(self, answers: pl.DataFrame, key: AnswerKey) -> pl.DataFrame:
        """The model learns from members alone, so the baseline gives the commoner answer among the tested rows."""
        members = key.cells(MEMBER, answers["row"]) == 1
        answers = answers.with_columns(members)
        if members.n_unique() > 1:
            commoner = pl.lit("yes" if 2 * members.sum() >= len(members) else "no")
            baseline = answers.drop("relative_distance", "#rank").with_columns(prediction=commoner)
            answers = pl.concat([answers, baseline.with_columns(predictor=pl.lit(self.baselines[0]))], how="diagonal")
        return answers.with_columns(right=(pl.col("prediction") == "yes") == pl.col(MEMBER))

    def figures(self, answers: pl.DataFrame) -> dict[str, pl.Expr]:
        member, wrong = pl.col(MEMBER), ~pl.col("right")
        count, others = member.sum().cast(pl.Int64), (~member).sum().cast(pl.Int64)
        # The area under the ROC curve is the Mann-Whitney U of the non-members, over the number of pairs.
        further = pl.col("relative_distance").rank().filter(~member).sum() - others * (others + 1) / 2
        auc = pl.when(count * others > 0, pl.count("relative_distance") > 0).then(further / (count * others))
        errors = wrong.filter(member).mean(), wrong.filter(~member).mean()
        return dict(zip(self.columns, (count, others, *errors, auc, pl.max("#rank")), strict=True))

    def lines(self, scores: list[dict[str, Any]], answers: pl.DataFrame) -> Iterator[str]:
        ours = scores[0]
        if ours["rank"] is not None:
            yield f"Without the held-out rows, the plane has {ours['rank']:,} dimensions."
        if ours["members"]:
            yield f"False negatives: {ours['false_negatives']:.1%} of {ours['members']:,} members."
        if ours["non_members"]:
            yield f"False positives: {ours['false_positives']:.1%} of {ours['non_members']:,} non-members."
        if ours["auc"] is not None:
            yield f"Area under the ROC curve: {ours['auc']:.3f}."
