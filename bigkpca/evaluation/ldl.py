"""Testing a model's comprehension and production on some of the lexicon's rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.gram import costs
from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.errors import KeyProblem
from bigkpca.evaluation.base import OwnStages
from bigkpca.job.keys import Job
from bigkpca.lexicon.table import Table
from bigkpca.models.base.trials import Trial, trials_of
from bigkpca.models.ldl import model, nearest
from bigkpca.models.ldl.lexicon import Design, Lexicon
from bigkpca.models.ldl.meanings import Lexomes
from bigkpca.models.ldl.model import Model
from bigkpca.models.ldl.paths.cues import Cues, Script
from bigkpca.models.ndl.labels import Index, distinct
from bigkpca.preprocessing.columns import FOLD, NEVER, WEIGHT, fold_sizes

SCORES = ["comprehension", "production"]
"""The columns that hold the rank of the first right answer among the `top`, or 0."""


class LdlEvaluation(OwnStages):
    def __init__(self, plan: Plan, design: Design) -> None:
        super().__init__(plan, trials_of(plan.job, design.size, plan.fact("folds", fold_sizes)), plan.job.ldl.sample)
        self.design, self.related = design, Lexomes.of(plan.job).columns

    def cost(self, trial: Trial) -> Cost:
        design = self.design
        size, width, keys = design.size, design.dimensions, design.job.ldl
        features = design.forms.functions
        memory = design.cue_memory + design.vector_memory + 4 * width * (size + 2 * features + 3 * design.cues)
        memory += 16 * min(nearest.VALUES_AT_ONCE, self.block * size) + 48 * model.VALUES_AT_ONCE
        seconds = self.count(trial) * (size * (2 * width / costs.FLOPS + 4e-9) + 6e-6 * keys.beam) + 2e-8 * size * width
        if not design.hears_cues:
            reading = costs.reading(design.forms, width)
            seconds, memory = seconds + self.count(trial) * keys.beam * reading.seconds, memory + reading.memory
        if design.meanings and design.meanings.by_feature:
            memory += 8 * design.meanings.survey.features * design.cues
        if keys.paths == "learn":
            memory += 8 * design.cues**2 + 400 * design.entries
            seconds += design.cues**2 * (design.cues + 8 * self.count(trial)) / costs.FLOPS
        return Cost(seconds, memory)

    def test(self, part: Part, trial: Trial, rows: np.ndarray) -> pl.DataFrame:
        def prepared() -> Model:
            trained = Model(Lexicon(self.design, part.store), trial.training)
            trained.prepare()
            _answers(trained, np.arange(1), trained.lexicon.frame[:1])
            return trained

        return _answers(part.shared("model", trial.name, prepared), rows, self.reading(part, trial, rows).frame)

    def judged(self, answers: pl.DataFrame, lexicon: pl.DataFrame) -> pl.DataFrame:
        answers = answers.with_columns(understood=lexicon[self.job.lexicon.input].gather(answers["understood"]))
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


def _answers(trained: Model, rows: np.ndarray, asked: pl.DataFrame) -> pl.DataFrame:
    """All rows' meanings compete in comprehension. In production, any form of the same meaning is right.

    `asked` has the rows as `predict` would read them.
    """
    lexicon, keys, frame = trained.lexicon, trained.lexicon.keys, trained.lexicon.frame[rows]
    heard = lexicon.nearest_meanings.best(trained.comprehend(lexicon.script.items(frame)), keys.similarity, keys.top)
    forms, senses = lexicon.frame[lexicon.script.input], lexicon.senses
    accepted = {
        "form": _grouped(senses, senses[rows], forms.to_numpy()),
        "sense": _grouped(lexicon.shapes, lexicon.shapes[rows], senses) if keys.homophones else senses[rows, None],
    }
    said, chains = trained.produce(asked, keys.top)[0], lexicon.cues.chains.take(rows)
    answers = {
        "understood": heard[:, 0],
        "comprehension": list(map(_rank, senses[heard].tolist(), accepted["sense"])),
        "prediction": [found[0] if found else "" for found in said],
        "production": list(map(_rank, said, accepted["form"])),
        "unseen_cues": np.bincount(chains.owners[~trained.seen_cues[chains.cues]], minlength=len(rows)),
        "unseen_meanings": trained.unseen_meanings(asked),
    }
    return pl.DataFrame(answers)


def _grouped(groups: np.ndarray, wanted: np.ndarray, values: np.ndarray) -> list[set]:
    """For each wanted group, the `values` of its rows."""
    found: dict[int, set] = {group: set() for group in wanted.tolist()}
    for row in np.flatnonzero(np.isin(groups, wanted)):
        found[groups[row]].add(values[row])
    return [found[group] for group in wanted]


def _rank(answers: list, right: set | np.ndarray) -> int:
    return next((rank for rank, answer in enumerate(answers, 1) if answer in right), 0)


def careful_split(lexicon: Table, job: Job) -> Table:
    """A row is tested only if its fold's training rows have all its cues and lexomes. Otherwise it trains."""
    lists = Lexomes.of(job).lists(lexicon.frame)
    cues = Cues(Script.of(job).items(lexicon.frame), job.ldl.grams)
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
    return replace(lexicon, frame=frame, notes=(*lexicon.notes, note))
