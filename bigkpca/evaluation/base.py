"""What every task's evaluation shares: blocks of tested rows, which are stored and judged when they are read."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.evaluation.answer_key import AnswerKey
from bigkpca.job.keys import Job
from bigkpca.lexicon.blocks import Blocks
from bigkpca.models.base.imputation import Imputer
from bigkpca.models.base.targets import sample_rows
from bigkpca.models.base.trials import Trial
from bigkpca.preprocessing.columns import FOLD, LEXICON, NEVER, WEIGHT, as_written, fold_sizes, learnt_count
from bigkpca.preprocessing.normalizer import InputNormalizer, NormalizedRows

OURS = "model"
"""The name of the predictor that is being evaluated, as opposed to its baselines."""
HELD_OUT, SEEN = "held-out", "seen"
CASED = "#cased"
"""The column of answers that has a prediction with its question's capitals."""


class Block(NamedTuple):
    """Some tested rows, whose `number` counts within their trial."""

    trial: Trial
    number: int
    position: int
    """Its place among the blocks of all trials."""


class Evaluation(ABC):
    """Tests each trial's model on its fold, or on the rows that it learnt if it has none.

    A task implements `test`, whose answers are stored, and `judged`, which marks them whenever scores are read. An
    evaluation is pickled for the workers, so it holds no data.
    """

    unit = "words"
    block = 2048
    baselines: tuple[str, ...] = ()
    """The predictors that the model should beat."""
    columns: tuple[str, ...] = ("predictor",)
    """The columns that come first in the export `scores`."""

    def __init__(self, plan: Plan, trials: Sequence[Trial], sample: int | None = None) -> None:
        """At most `sample` held-out rows are tested, and as many seen ones."""
        self.job, self.rows, self.sample = plan.job, plan.rows(), sample
        self.traits = plan.traits
        self.related: tuple[str, ...] = (self.rows.input,)
        """Rows that agree in these columns are not independent."""
        self.sizes: dict[int | None, int] = dict(enumerate(plan.fact("folds", fold_sizes)))
        self._node_patterns: dict[str, str] = plan.facts.get("answer nodes", {})
        self._folds = len(self.sizes)
        if any(trial.training.fold is None for trial in trials):
            self.sizes[None] = plan.fact("learnt", learnt_count)
        self.trials = [trial for trial in trials if self.count(trial)]
        numbered = ((trial, number) for trial in trials for number in range(math.ceil(self.count(trial) / self.block)))
        self.blocks = [Block(trial, number, position) for position, (trial, number) in enumerate(numbered)]

    @abstractmethod
    def test(self, part: Part, trial: Trial, rows: np.ndarray) -> pl.DataFrame:
        """Answer some rows of the lexicon, and return the table to store, row for row."""

    @abstractmethod
    def judged(self, answers: pl.DataFrame, key: AnswerKey) -> pl.DataFrame:
        """Add `right`. A row may come back several times: for each `predictor`, or for each `score` and `top`.

        The model comes first. Columns whose names begin with `#` serve `figures` and are not exported.
        """

    def figures(self, answers: pl.DataFrame) -> dict[str, pl.Expr]:
        """Define the scores besides accuracy, each as an aggregate over any set of judged answers."""
        return {}

    def lines(self, scores: list[dict[str, Any]], answers: pl.DataFrame) -> Iterator[str]:
        """Yield the summary's lines that follow the accuracies. `answers` are the model's, in the first span."""
        return iter(())

    def eligible(self, lexicon: Blocks, fold: int | None) -> np.ndarray:
        """Mark the rows that a fold's model may be tested on, (n_rows,)."""
        if fold is None:
            return lexicon.per_row(lambda weights: weights > 0, WEIGHT)
        return lexicon.per_row(lambda folds: folds == fold, FOLD)

    def lexicon(self, part: Part) -> Blocks:
        """Open the run's lexicon."""
        return part.shared("blocks", LEXICON, lambda: part.store.table_blocks(LEXICON).held_if_small())

    def fit_normalizer(self, job: Job, lexicon: Blocks) -> InputNormalizer:
        """Find what the task needs to know of some training rows in order to read questions."""
        return InputNormalizer.of(job, self.traits, lexicon)

    def imputer(self, part: Part, trial: Trial) -> Imputer:
        """Study the trial's training rows alone, as a run does with its lexicon before it answers questions."""

        def fit() -> Imputer:
            job = self.job.model_copy(update={"model": trial.keys}) if trial.point else self.job
            learnt = self.lexicon(part).filter(trial.training.mask(self.lexicon(part)))
            return Imputer(job, self.traits, self.fit_normalizer(job, learnt), lambda: learnt)

        return part.shared("imputer", trial.name, fit)

    def reading(self, part: Part, trial: Trial, rows: np.ndarray) -> NormalizedRows:
        """Read some rows as `predict` would read them, in a run that had only the trial's training rows."""
        frame = self.lexicon(part).take(rows)
        if trial.training.fold is None:
            return NormalizedRows(frame, {}, {})
        return self.imputer(part, trial).normalizer.normalize(frame.with_columns(as_written(frame)), self.job.lexicon)

    def count(self, trial: Trial) -> int:
        """Count the rows that the trial tests."""
        fold = trial.training.fold
        size = self.sizes[fold]
        return min(size, math.ceil(self.sample / (1 if fold is None else self._folds))) if self.sample else size

    def node(self, block: Block) -> str:
        """Name the table that stores a block's answers. A migrated run has patterns of its own."""
        trial, number, position = block
        pattern = self._node_patterns.get("sweep" if trial.point else "job", "{trial}/tested/{number}")
        return pattern.format(trial=trial.name, group=trial.training.group, number=number, position=position)

    def spans(self) -> list[range]:
        """Cut the lexicon into ranges of rows, whose answers are judged one range after another."""
        return [range(self.rows.size)]

    def stage(self, name: str, cost: Cost, only: Trial | None = None) -> Stage:
        """Make the stage that tests all trials, or `only` one."""
        blocks = [block for block in self.blocks if only in (None, block.trial)]
        return Stage(name, len(blocks), partial(self._store_block, blocks), cost)

    def answers(self, store: Store, key: AnswerKey, trial: Trial, rows: range) -> pl.DataFrame:
        """Read the trial's stored answers for a range of the lexicon's rows, with `row`, `fold` and `predictor`."""
        nodes = [self.node(block) for block in self.blocks if block.trial is trial]
        if len(rows) < self.rows.size:
            # Blocks hold ascending rows, so only the first that reach each end of the range must be searched for.
            last_row = cache(lambda node: store.read_table(node, columns=["row"])["row"][-1])
            first, last = (bisect_left(nodes, row, hi=len(nodes) - 1, key=last_row) for row in (rows[0], rows[-1]))
            nodes = nodes[first : last + 1]
        stored = [within(store.read_table(node), rows) for node in nodes]
        fold = NEVER if trial.training.fold is None else trial.training.fold
        return pl.concat(stored, how="diagonal_relaxed").with_columns(fold=fold, predictor=pl.lit(OURS))

    def _store_block(self, blocks: list[Block], part: Part) -> None:
        block, lexicon = blocks[part.index], self.lexicon(part)
        fold, count = block.trial.training.fold, self.count(block.trial)
        rows = part.shared("tested", fold, lambda: sample_rows(self.eligible(lexicon, fold), count))
        rows = rows[block.number * self.block :][: self.block]
        part.store.write_table(self.node(block), self.test(part, block.trial, rows).with_columns(row=rows))


def within(answers: pl.DataFrame, rows: range) -> pl.DataFrame:
    """Keep the answers for a range of the lexicon's rows."""
    return answers.filter(answers["row"].is_between(rows[0], rows[-1]))


class OwnStages(Evaluation):
    """An evaluation with a separate stage for each trial, which tests seen words too, as in NDL and LDL."""

    block = 512
    columns = ("tested", "score", "top")

    @abstractmethod
    def cost(self, trial: Trial) -> Cost: ...

    def stage_of(self, trial: Trial) -> Stage:
        name = trial.training.stage(f"evaluate-point-{trial.point}" if trial.point else "evaluate")
        return self.stage(name, self.cost(trial), trial)
