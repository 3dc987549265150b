"""Testing on held-out lexemes, by predicting each form from a few of its lexeme's other cells."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.evaluation.answer_key import AnswerKey
from bigkpca.evaluation.base import OURS, Evaluation
from bigkpca.models.base.trials import Trial
from bigkpca.models.paradigms.analogy import KNOWN_CELL_COUNTS, sample_other_cells
from bigkpca.models.paradigms.method import ParadigmModels
from bigkpca.preprocessing.columns import identities
from bigkpca.preprocessing.paradigms import roles

SINGLE = "best single cell"
_MAX_TESTED = 20_000


class ParadigmEvaluation(Evaluation):
    """The baseline is the same model, told only the most reliable of the same known cells."""

    baselines = (SINGLE,)

    def __init__(self, plan: Plan, models: ParadigmModels) -> None:
        super().__init__(plan, models.inflectors.trials[:-1], _MAX_TESTED)
        self.models, self.related = models, roles(plan.job.lexicon)[:1]

    def stages(self) -> list[Stage]:
        count, encoding = sum(map(self.count, self.trials)), self.models.encoding_cost
        inflecting = self.models.inflectors.models[self.trials[0].name].predict_cost()
        seconds = count * (20 * self.models.seconds_per_source + inflecting.seconds)
        seconds += len(self.blocks) * encoding.seconds / 4
        memory = self.models.memory + encoding.memory + inflecting.memory
        return [self.stage("evaluate", Cost(seconds, memory, 80 * count))]

    def test(self, part: Part, trial: Trial, rows: np.ndarray) -> pl.DataFrame:
        """Draw the known cells of each tested row, and predict it from all of them and from the most reliable one."""
        models, lexicon = self.models, self.rows.shared(part).frame
        cells, names = models.cells, lexicon[roles(models.keys)[1]].gather(rows)
        predictor = part.shared("predictor", trial.name, lambda: models.load(part.store, trial.name))
        numbers = part.shared("lexemes", None, lambda: identities(lexicon, roles(models.keys)[:1]))
        lexemes, wanted = numbers[rows], cells.numbers(names)
        tested = models.encode(lexicon, np.isin(numbers, lexemes), predictor.analogy.alphabet)
        random, cited = np.random.default_rng(rows[0]), cells.numbers(pl.Series([models.keys.citation or ""]))[0]
        targets, counts = tested.forms.firsts(lexemes, wanted), random.choice(KNOWN_CELL_COUNTS, len(rows))
        forms, owners = sample_other_cells(tested.forms, targets, counts, cells.related, random, cited)
        given = tested.forms.cells[forms]
        order = np.lexsort((-predictor.analogy.index.reliability[wanted[owners], given], owners))
        single = given == given[order][np.searchsorted(owners[order], owners)]

        # The known forms pass through the same normalisation as the rows that `predict` is given.
        (_, cell, form), normalizer = roles(models.keys), self.imputer(part, trial).normalizer
        supplied = pl.DataFrame(
            {cell: pl.Series(cells.names).gather(given), form: tested.texts(forms, models.spelling)}
        )
        read = normalizer.normalize(supplied, models.keys).frame.select(lexeme=owners, cell=cell, form=form)
        asked = normalizer.normalize(names.to_frame(), models.keys).frame[cell]

        def answered(known: pl.DataFrame) -> pl.DataFrame:
            answers = predictor.answers(predictor.encode(known, len(rows)), np.arange(len(rows)), asked, lexemes)
            best = [answer.ranking[0] if answer.ranking else ("", 0.0) for answer in answers]
            return pl.DataFrame(best, schema={"prediction": pl.String, "probability": pl.Float64}, orient="row")

        distinct = np.unique(np.column_stack([owners, given]), axis=0)[:, 0]
        return answered(read).with_columns(
            known_cells=np.bincount(distinct, minlength=len(rows)),
            single=answered(read.filter(single))["prediction"],
        )

    def answers(self, store: Store, key: AnswerKey, trial: Trial, rows: range) -> pl.DataFrame:
        ours = super().answers(store, key, trial, rows)
        single = ours.drop("probability").with_columns(prediction="single", predictor=pl.lit(SINGLE))
        return pl.concat([ours, single], how="diagonal_relaxed").drop("single")

    def judged(self, answers: pl.DataFrame, key: AnswerKey) -> pl.DataFrame:
        *identity, form = roles(self.models.keys)
        return answers.with_columns(key.lists(answers, identity, form).alias("right"))

    def lines(self, scores: list[dict[str, Any]], answers: pl.DataFrame) -> Iterator[str]:
        yield f"By the number of known cells (`export RUN scores --by known_cells` adds the {SINGLE}):"
        levels = pl.Series("level", np.searchsorted(KNOWN_CELL_COUNTS, answers["known_cells"], "right"))
        counts = pl.col("known_cells")
        table = (
            answers.filter(predictor=OURS)
            .group_by(levels)
            .agg(low=counts.min(), high=counts.max(), right=pl.mean("right"), size=pl.len())
        )
        for _, low, high, right, size in table.sort("level").iter_rows():
            yield f"  {f'{low} to {high}' if low < high else low:<8} {right:7.2%} of {size:,}"
