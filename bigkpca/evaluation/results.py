"""Presenting what an evaluation stored."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.evaluation.intervals import with_interval
from bigkpca.evaluation.stages import PREDICTIONS, SCORES
from bigkpca.intake.columns import FOLD, LEXICON, beside, users_columns
from bigkpca.job.keys import Job
from bigkpca.learning.rules import Rules
from bigkpca.learning.trials import sweep_points
from bigkpca.store.arrays import Export, Store

_EXAMPLES = 5


@dataclass(frozen=True)
class Results:
    job: Job
    rules: Rules

    def exports(self) -> dict[str, Export]:
        exports: dict[str, Export] = {"scores": self._scores, "predictions": self._predictions}
        return exports | {"confusion": self._confusion} | ({"sweep": self._sweep} if self.job.sweep else {})

    def summary(self, store: Store) -> list[str]:
        model, *baselines = (row for row in store.document(SCORES)["rows"] if row["point"] == 0)
        lines = [f"Accuracy on {model['words']:,} held-out words, with 95% intervals:"]
        for row in (model, *baselines):
            tokens = f", by token {with_interval(row, 'token_')}" if "token_accuracy" in row else ""
            sample = f", on a sample of {row['words']:,}" if row["words"] < model["words"] else ""
            lines.append(f"  {row['predictor']:<15} {with_interval(row)}{tokens}{sample}")
        if "precision" in model:
            lines.append(f"Marks: precision {model['precision']:.2%}, recall {model['recall']:.2%}.")
        if "unreachable" in model:
            lines.append(f"Held-out answers that nothing learnt can reach: {model['unreachable']:.2%}.")
        if self.job.sweep:
            lines += ["Sweep:", *self._sweep_lines(store)]
        return [*lines, "Examples:", *self._example_lines(store)]

    def _scores(self, store: Store) -> Iterator[pl.DataFrame]:
        rows = [row for row in store.document(SCORES)["rows"] if row["point"] == 0]
        yield pl.DataFrame(rows).drop("point")

    def _sweep(self, store: Store) -> Iterator[pl.DataFrame]:
        rows = [row for row in store.document(SCORES)["rows"] if row["point"] > 0]
        rows = [row | {"components": str(row["components"])} if "components" in row else row for row in rows]
        yield pl.DataFrame(rows, infer_schema_length=None).drop("point", strict=False)

    def _predictions(self, store: Store) -> Iterator[pl.DataFrame]:
        judged = store.read_table(PREDICTIONS)
        rows = store.read_table(LEXICON)[judged["row"]]
        yield beside(users_columns(rows), judged.drop("row").with_columns(fold=rows[FOLD]))

    def _confusion(self, store: Store) -> Iterator[pl.DataFrame]:
        pairs = [
            [self.rules.label(self.rules.of(word, form)) for form in (predicted if right else answer, predicted)]
            for word, answer, predicted, right in self._answers(store).iter_rows()
        ]
        table = pl.DataFrame(pairs, schema=["actual", "predicted"], orient="row").group_by(pl.all()).len("words")
        yield table.sort("words", "actual", "predicted", descending=[True, False, False])

    def _answers(self, store: Store) -> pl.DataFrame:
        judged, keys = store.read_table(PREDICTIONS), self.job.lexicon
        rows = store.read_table(LEXICON)[judged["row"]]
        return pl.DataFrame({"word": rows[keys.input], "answer": rows[str(keys.target)]}).hstack(
            judged.select("prediction", "right")
        )

    def _sweep_lines(self, store: Store) -> Iterator[str]:
        points = sweep_points(self.job)
        for row in store.document(SCORES)["rows"]:
            if row["point"] > 0 and row["predictor"] == "model":
                yield f"  {with_interval(row)}  " + ", ".join(f"{k} = {v}" for k, v in points[row["point"]].items())

    def _example_lines(self, store: Store) -> Iterator[str]:
        answers = self._answers(store)
        sample = np.random.default_rng(0).permutation(len(answers))[:_EXAMPLES]
        for word, answer, predicted, right in answers[sample].iter_rows():
            yield f"  {word} → {predicted}" + ("" if right else f"  (should be {answer})")
