"""The evaluation of LDL, which tests comprehension and production on some of the lexicon's rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.gram import costs
from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.errors import KeyProblem
from bigkpca.evaluation.answer_key import AnswerKey
from bigkpca.evaluation.base import OwnStages
from bigkpca.job.keys import Job
from bigkpca.lexicon.table import Table
from bigkpca.models.base.trials import Trial, trials_of
from bigkpca.models.ldl import model, nearest
from bigkpca.models.ldl.cues import Cues, Segmentation
from bigkpca.models.ldl.matrices import Matrices, ModelSpec
from bigkpca.models.ldl.meanings import Lexomes
from bigkpca.models.ldl.model import Model
from bigkpca.models.ndl.labels import Index, distinct
from bigkpca.preprocessing.columns import FOLD, NEVER, WEIGHT, fold_sizes

SCORES = ["comprehension", "production"]
"""These columns hold the rank of the first right answer among the `top`, or 0."""


class LdlEvaluation(OwnStages):
    def __init__(self, plan: Plan, spec: ModelSpec) -> None:
        super().__init__(plan, trials_of(plan.job, spec.size, plan.fact("folds", fold_sizes)), plan.job.ldl.sample)
        self.spec, self.related = spec, Lexomes.of(plan.job).columns

    def cost(self, trial: Trial) -> Cost:
        spec = self.spec
        size, width, keys = spec.size, spec.dimensions, spec.job.ldl
        features = spec.form_gram.functions
        memory = spec.cue_memory + spec.vector_memory + 4 * width * (size + 2 * features + 3 * spec.cues)
        memory += 16 * min(nearest.VALUES_AT_ONCE, self.block * size) + 48 * model.VALUES_AT_ONCE
        seconds = self.count(trial) * (size * (2 * width / costs.FLOPS + 4e-9) + 6e-6 * keys.beam) + 2e-8 * size * width
        if trial.training.fold is not None:
            # A fold has its own cues, and its own copy of their rows of F.
            memory += spec.cue_memory + 8 * width * spec.cues * (1 + (keys.meanings == "binary"))
        if not spec.linear_comprehension:
            reading = costs.reading(spec.form_gram, width)
            seconds, memory = seconds + self.count(trial) * keys.beam * reading.seconds, memory + reading.memory
        if spec.meaning_gram and spec.meaning_gram.by_feature:
            memory += 8 * spec.meaning_gram.survey.features * spec.cues
        if keys.paths == "learn":
            memory += 8 * spec.cues**2 + 400 * spec.entries
            seconds += spec.cues**2 * (spec.cues + 8 * self.count(trial)) / costs.FLOPS
        return Cost(seconds, memory)

    def test(self, part: Part, trial: Trial, rows: np.ndarray) -> pl.DataFrame:
        def prepared() -> Model:
            trained = Model(Matrices(self.spec, part.store), trial.training)
            # A first answer builds what the model needs, so that the threads do not each build it.
            _answers(trained, np.arange(1), trained.lexicon.frame[:1])
            return trained

        return _answers(part.shared("model", trial.name, prepared), rows, self.reading(part, trial, rows).frame)

    def judged(self, answers: pl.DataFrame, key: AnswerKey) -> pl.DataFrame:
        answers = answers.with_columns(understood=key.cells(self.job.lexicon.input, answers["understood"]))
        return pl.concat(
            answers.with_columns(score=pl.lit(score), top=pl.lit(top, pl.Int64), right=pl.col(score).is_between(1, top))
            for score in SCORES
            for top in sorted({1, self.job.ldl.top})
        )

    def lines(self, scores: list[dict[str, Any]], answers: pl.DataFrame) -> Iterator[str]:
        counts = {
            "With a cue that training lacks": (answers["unseen_cues"] > 0).sum(),
            "With a lexome that training lacks": (answers["unseen_meanings"] > 0).sum(),
            "Without a path, and so with an empty prediction": (answers["prediction"] == "").sum(),
        }
        return (f"  {what}: {count:,}." for what, count in counts.items() if count)


def _answers(trained: Model, rows: np.ndarray, queries: pl.DataFrame) -> pl.DataFrame:
    """Test comprehension, where all rows' meanings compete, and production, where any form of the meaning is right.

    `queries` has the rows as `predict` would read them.
    """
    lexicon, keys = trained.lexicon, trained.lexicon.keys
    nearest_rows = lexicon.nearest_meanings.best(trained.comprehend(lexicon.frame[rows]), keys.similarity, keys.top)
    forms, meanings = lexicon.form_ids, lexicon.meaning_ids
    right_meanings = _grouped(forms, forms[rows], meanings) if keys.homophones else meanings[rows, None]
    right_forms = _grouped(meanings, meanings[rows], lexicon.frame[lexicon.segmentation.input].to_numpy())
    produced, sequences = trained.produce(queries, keys.top)[0], lexicon.cues.sequences.take(rows)
    answers = {
        "understood": nearest_rows[:, 0],
        "comprehension": list(map(_rank, meanings[nearest_rows].tolist(), right_meanings)),
        "prediction": [found[0] if found else "" for found in produced],
        "production": list(map(_rank, produced, right_forms)),
        "unseen_cues": np.bincount(sequences.owners[~trained.seen_cues[sequences.cues]], minlength=len(rows)),
        "unseen_meanings": trained.unseen_meanings(queries),
    }
    return pl.DataFrame(answers)


def _grouped(groups: np.ndarray, wanted: np.ndarray, values: np.ndarray) -> list[set]:
    """Collect the `values` of each wanted group's rows."""
    found: dict[int, set] = {group: set() for group in wanted.tolist()}
    for row in np.flatnonzero(np.isin(groups, wanted)):
        found[groups[row]].add(values[row])
    return [found[group] for group in wanted]


def _rank(answers: list, right: set | np.ndarray) -> int:
    return next((rank for rank, answer in enumerate(answers, 1) if answer in right), 0)


def careful_split(lexicon: Table, job: Job) -> Table:
    """Return a held-out row to training if its fold's training rows lack one of its cues or lexomes."""
    lists = Lexomes.of(job).lists(lexicon.frame)
    cues = Cues(Segmentation.of(job).items(lexicon.frame), job.ldl.grams)
    matrices = cues.matrix, Index(distinct(lists)).indicators(lists)[0]
    folds, weights = lexicon.frame[FOLD].to_numpy(), lexicon.frame[WEIGHT].to_numpy()
    returned = np.zeros(len(folds), bool)
    for fold in range(folds.max() + 1):
        training = ((folds != fold) & (weights > 0)).astype(np.float32)[:, None]
        for matrix in matrices:
            unseen = (matrix.transpose_times(training) == 0).astype(np.float32)
            returned |= (folds == fold) & (matrix.times(unseen)[:, 0] > 0)
    if not (folds[~returned] != NEVER).any():
        raise KeyProblem("ldl.careful", "every held-out word has a cue or a lexome that training lacks")
    note = f"Held-out words returned to training, since it lacked one of their cues or lexomes: {returned.sum():,}."
    frame = lexicon.frame.with_columns(pl.Series(FOLD, np.where(returned, NEVER, folds), pl.Int32))
    return replace(lexicon, data=frame, notes=(*lexicon.notes, note))
