"""What every task provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from bigkpca.engine.plan import Plan, read_kernel
from bigkpca.engine.stages.stage import Stage
from bigkpca.engine.store.arrays import Export, Store
from bigkpca.errors import UserError
from bigkpca.evaluation.base import Evaluation
from bigkpca.job.keys import Job
from bigkpca.job.taken import Keys
from bigkpca.kernels.algebra import Kernel
from bigkpca.lexicon.table import Table
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.kpca.inference import Space
from bigkpca.preprocessing.known import InputNormalizer
from bigkpca.preprocessing.lexicon import Inputs, fit_for, normalised, placeholder_filter, read_lexicon

Predict = Callable[[pl.DataFrame, int], pl.DataFrame]
"""(rows, top) -> the new columns, row for row. Threads may call it together."""


@dataclass(frozen=True)
class Measure:
    """`of` gives the new columns for rows that have the `required` columns, and perhaps some `optional` ones."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    of: Callable[[pl.DataFrame], pl.DataFrame]


class Task(ABC):
    """A new run calls `read`, `portable`, `screen` and `complete`, then builds the task. A stored run only builds."""

    takes: ClassVar[tuple[Keys, ...]]
    """The keys that a job may set. A new run refuses all others."""
    kept_by_extend: ClassVar[tuple[str, ...]] = ("model.loss",)
    """The keys that choose the kind of model. Added rows do not change them."""

    def __init__(self, plan: Plan) -> None:
        """Ask the plan for all facts and Gram matrices here."""
        self.job, self.facts = plan.job, plan.facts
        self.rows = plan.rows()
        self.evaluation: Evaluation | None = None
        self.kernels = [read_kernel(text, plan.functions) for text in filter(None, [plan.job.model.kernel])]

    @classmethod
    def read(cls, job: Job, inputs: Inputs, kernels: Sequence[Kernel]) -> Table:
        """The lexicon, checked. `kernels` are those that the job names. The run keeps a copy of the result."""
        others = [*(column for kernel in kernels for column in kernel.columns), *split_columns(job)]
        table = read_lexicon(job.lexicon, inputs, others, placeholder_filter(job, kernels))
        for kernel in kernels:
            table = fit_for(table, kernel, job.lexicon)
        return table

    @classmethod
    def screen(cls, job: Job, lexicon: Table) -> Table:
        """Set aside the rows that the task cannot learn from. Unlike `read`, it sees an extended lexicon whole."""
        return lexicon

    @classmethod
    def portable(cls, job: Job) -> Job:
        """The job less where and how its files were read. A run compares their content instead."""
        return job.without("lexicon", "path", "format", "encoding", "sheet", "header")

    @classmethod
    @abstractmethod
    def complete(cls, job: Job, lexicon: Table) -> tuple[Job, Table]:
        """Fill in the defaults, and add any columns of the task's own."""

    @abstractmethod
    def stages(self) -> list[Stage]:
        """Those that follow the lexicon's copy and the stored tiles."""

    @property
    def extent(self) -> str:
        """How much it learns from, in words."""
        idle = self.facts.get("rows of weight 0", 0)
        return f"{self.rows.size - idle:,} rows" + f" (and {idle:,} of weight 0, which teach it nothing)" * (idle > 0)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that prediction needs."""
        keys = self.job.lexicon
        return tuple(dict.fromkeys([keys.input, *keys.given, *(c for k in self.kernels for c in k.columns)]))

    @property
    def gaps(self) -> tuple[str, ...]:
        """Those of the `inputs` in which a missing value is a question."""
        return ()

    @property
    def scored(self) -> tuple[str, ...]:
        """The columns that `scorer` needs."""
        return tuple(dict.fromkeys([*self.inputs, *filter(None, [self.job.lexicon.target])]))

    @property
    def class_columns(self) -> dict[str, str | None]:
        """The columns whose answers are classes, each with the separator of several in a cell."""
        return {}

    def study(self, lexicon: pl.DataFrame) -> InputNormalizer:
        """What it takes to read questions as the lexicon would have put them."""
        return InputNormalizer.of(self.job, lexicon)

    def admit(self, table: Table) -> pl.DataFrame:
        """New rows, checked and normalised as the lexicon was."""
        table = normalised(table, self.job.lexicon)
        for kernel in self.kernels:
            table = fit_for(table, kernel, self.job.lexicon)
        return table.frame

    @abstractmethod
    def predictor(self, store: Store) -> Predict: ...

    def scorer(self, store: Store) -> Callable[[pl.DataFrame], pl.DataFrame]:
        """rows -> the new columns, which judge each row's own answer."""
        raise UserError(f'The task "{self.job.task}" has no answers to score. Use `predict`.')

    def measurer(self, store: Store, paths: bool = True) -> Measure:
        """Predictors of reaction times. Without `paths`, those that need a search for forms are left out."""
        raise UserError(f'The task "{self.job.task}" has no measures. The tasks "ndl" and "ldl" do.')

    def explain(self, store: Store, row: pl.DataFrame) -> Explanation:
        raise UserError(f'The task "{self.job.task}" has nothing to explain. See `export`.')

    def space(self, store: Store) -> Space:
        """The lexicon's principal components, computed now if the model did not need them."""
        raise UserError(f'The task "{self.job.task}" has no principal components.')

    @abstractmethod
    def exports(self) -> dict[str, Export]: ...

    @abstractmethod
    def summary(self, store: Store) -> list[str]:
        """A few lines for the end of a run."""


def split_columns(job: Job) -> list[str]:
    return list(filter(None, [job.evaluate.column, job.evaluate.group])) if job.evaluate else []
