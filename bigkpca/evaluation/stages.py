"""The stages that predict held-out rows and score the predictions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bigkpca.decoding.sharded import Sharded
from bigkpca.evaluation.baselines import BASELINES, Baselines
from bigkpca.evaluation.intervals import accuracy
from bigkpca.gram.spec import Rows
from bigkpca.intake.columns import TOKENS, identities
from bigkpca.job.keys import Job
from bigkpca.learning.rules import Rules
from bigkpca.learning.trials import Training, sweep_points
from bigkpca.stages.stage import Cost, Part, Stage
from bigkpca.store.arrays import Store

SCORES = "scores"
PREDICTIONS = "predictions"
_BLOCK = 2048
_EXEMPLAR_WORDS = 1000  # That baseline compares each word with the whole lexicon, so it is scored on a sample.

Extras = Callable[[list[str], list[str]], dict[str, float]]
"""(answers, predictions) -> a task's own further scores."""


@dataclass(frozen=True)
class Evaluation:
    """`scores` holds a row of figures for each predictor at each point. `predictions` are those of point 0."""

    job: Job
    rows: Rows
    methods: tuple[Sharded, ...]
    fold_sizes: tuple[int, ...]
    identity: tuple[str, ...]
    rules: Rules
    extras: Extras | None

    def stages(self) -> list[Stage]:
        costs = [(method.predict_cost(), self.fold_sizes[_fold(method.trial.training)]) for method in self.methods]
        predicting = sum((Cost(cost.seconds * words, cost.memory, 40 * words) for cost, words in costs), Cost())
        size, trainings = self.rows.size, len(self._trainings)
        baselines = Cost(size * (4e-6 * trainings + 1.2e-8 * _EXEMPLAR_WORDS), 1.5e8 + 400 * size)
        return [
            Stage("evaluate", len(self._blocks), self._predict, predicting),
            Stage("baselines", trainings, self._predict_simply, baselines),
            Stage(SCORES, 1, self._score, Cost(5e-6 * sum(self.fold_sizes), 600 * size)),
        ]

    @property
    def _blocks(self) -> list[tuple[Sharded, int]]:
        counts = (math.ceil(self.fold_sizes[_fold(method.trial.training)] / _BLOCK) for method in self.methods)
        return [(method, block) for method, count in zip(self.methods, counts, strict=True) for block in range(count)]

    @property
    def _trainings(self) -> list[Training]:
        return list(dict.fromkeys(method.trial.training for method in self.methods))

    @property
    def _target(self) -> str:
        return self.methods[0].target

    def _predict(self, part: Part) -> None:
        (method, block), lexicon = self._blocks[part.index], self.rows.shared(part)
        predictor = part.shared("predictor", method.trial.name, lambda: method.load(part.store))
        rows = method.trial.training.tested(lexicon.frame)[block * _BLOCK :][:_BLOCK]
        items = lexicon.take(rows)
        best = [ranking[0] if ranking else ("", 0.0) for ranking in predictor.rank(items, 1)]
        table = pl.DataFrame(best, schema={"prediction": pl.String, "probability": pl.Float64}, orient="row")
        if (reachable := predictor.reaches(items, items.texts(self._target))) is not None:
            table = table.with_columns(reachable=reachable)
        part.store.write_table(f"{method.trial.name}/tested/{block}", table.with_columns(row=rows))

    def _predict_simply(self, part: Part) -> None:
        training, lexicon = self._trainings[part.index], self.rows.shared(part)
        frame, given = lexicon.frame, self.job.lexicon.given
        contexts = identities(frame, given) if given else np.zeros(len(frame), np.int64)
        known, tested = np.flatnonzero(training.weights(frame)), training.tested(frame)
        baselines = Baselines(lexicon.take(known), lexicon.take(known).texts(self._target), contexts[known], self.rules)
        questions = list(zip(lexicon.take(tested).texts(), contexts[tested].tolist(), strict=True))
        sample = np.random.default_rng(0).permutation(tested)[: math.ceil(_EXEMPLAR_WORDS / len(self.fold_sizes))]
        answers = (
            (tested, [baselines.majority(*question) for question in questions]),
            (tested, [baselines.longest_suffix(*question) for question in questions]),
            (sample, baselines.exemplar_model(lexicon.take(sample), contexts[sample])),
        )
        for number, (rows, predictions) in enumerate(answers):
            table = pl.DataFrame({"prediction": predictions, "row": rows})
            part.store.write_table(f"baselines/{training.name}/{number}", table)

    def _score(self, part: Part) -> None:
        lexicon, store, scores = self.rows.shared(part).frame, part.store, []
        answers = pl.DataFrame({"item": identities(lexicon, self.identity), "prediction": lexicon[self._target]})
        for number, point in enumerate(sweep_points(self.job)):
            tables = {"model": [f"{m.trial.name}/tested/{b}" for m, b in self._blocks if m.trial.point == number]}
            trainings = [method.trial.training for method in self.methods if method.trial.point == number]
            for at, name in enumerate(BASELINES):
                tables[name] = [f"baselines/{training.name}/{at}" for training in trainings]
            for predictor, names in tables.items():
                judged = _judged(store, names, answers)
                scores.append({"point": number, **point, "predictor": predictor, **self._figures(judged, lexicon)})
                if predictor == "model" and number == 0:
                    store.write_table(PREDICTIONS, judged)
        store.write_document(SCORES, {"rows": scores})

    def _figures(self, judged: pl.DataFrame, lexicon: pl.DataFrame) -> dict[str, Any]:
        rows, right = lexicon[judged["row"]], judged["right"].to_numpy()
        figures = accuracy(right, rows[TOKENS].to_numpy() if TOKENS in rows.columns else None)
        if "reachable" in judged.columns:
            figures["unreachable"] = float(np.mean(~(judged["reachable"].to_numpy() | right)))
        if self.extras:
            nearest = judged["prediction"].zip_with(judged["right"], rows[self._target])
            figures |= self.extras(nearest.to_list(), judged["prediction"].to_list())
        return figures


def _fold(training: Training) -> int:
    assert training.fold is not None
    return training.fold


def _judged(store: Store, tables: list[str], answers: pl.DataFrame) -> pl.DataFrame:
    """Add `right`: a prediction is right if any row of the same item has it as its target."""
    predicted = pl.concat([store.read_table(name) for name in tables]).sort("row")
    predicted = predicted.with_columns(answers["item"].gather(predicted["row"]))
    judged = predicted.join(
        answers.unique().with_columns(right=True), on=["item", "prediction"], how="left", maintain_order="left"
    )
    return judged.with_columns(pl.col("right").fill_null(False)).drop("item")
