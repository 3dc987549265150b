"""A finished run, open for use."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from bigkpca.cluster.workers import Threads
from bigkpca.errors import UserError, suggest
from bigkpca.job.keys import Job
from bigkpca.lexicon.table import Table
from bigkpca.runs.blueprint import Blueprint
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.rows import as_table
from bigkpca.runs.status import status
from bigkpca.stages.execute import blas_threads
from bigkpca.store.arrays import Store
from bigkpca.store.files import Files, files_at
from bigkpca.tasks.components import beside
from bigkpca.tasks.plan import Functions
from bigkpca.tasks.task import Explanation, Predict, Task

BATCH = 4096
"""Rows that are predicted together."""


def open_run(location: str | Path | Files, functions: Functions | None = None) -> "Run":
    """Open a finished run in a folder or at an `s3://` address. Nothing is written to it.

    `functions` supplies the Python function of each `pairwise` kernel, by name.
    """
    files = files_at(location) if isinstance(location, str | Path) else location
    if (state := status(files)["state"]) != "finished":
        advice = "Wait for it." if state in ("queued", "running") else f"Run `bigkpca resume {files}`."
        raise UserError(f"{files} is {state}, so it has no result yet. {advice}")
    return Run(Store(files), Blueprint.stored(Manifest.read(files), functions))


@dataclass(frozen=True)
class Run:
    """Methods that take `rows` accept a sequence of words, a dict of columns, or a polars or pandas data frame."""

    store: Store
    blueprint: Blueprint

    @property
    def task(self) -> Task:
        return self.blueprint.task

    @property
    def job(self) -> Job:
        """With its defaults filled in."""
        return self.task.job

    def summary(self) -> str:
        manifest = self.blueprint.manifest
        head = f"Task: {self.job.task}, on {manifest.facts['rows']:,} rows."
        return "\n".join([head, *manifest.notes, *self.task.summary(self.store)])

    def predict(self, rows: Any, top: int = 1) -> pl.DataFrame:
        """The rows' columns and then the task's: for most, `prediction` and `probability`."""
        return pl.concat(self.predictions(_batches(as_table(rows, self.task.inputs)), top))

    def score(self, rows: Any) -> pl.DataFrame:
        """The rows' columns and then the `probability` of each row's own target."""
        return pl.concat(self.scores(_batches(as_table(rows, self.task.scored))))

    def explain(self, word: str, **given: str) -> Explanation:
        """The exemplars and features behind an answer. `given` has the values of any other input columns."""
        first, *others = self.task.inputs
        for column in given.keys() - others:
            raise UserError(f'The model does not read a column "{column}". {suggest(column, others or [first])}')
        for column in (column for column in others if column not in given):
            raise UserError(f'The model also reads "{column}". Give its value, as in {column}=VALUE.')
        row = as_table({first: [word]} | {column: [value] for column, value in given.items()}, self.task.inputs)
        return self.task.explain(self.store, self.task.admit(row))

    def export(self, what: str) -> pl.DataFrame:
        """One of `exports`."""
        return pl.concat(self.pieces(what))

    @property
    def exports(self) -> Sequence[str]:
        return list(self.task.exports())

    def pieces(self, what: str) -> Iterable[pl.DataFrame]:
        """An export, a few rows at a time."""
        if what not in self.exports:
            raise UserError(f'This run has no table "{what}". {suggest(what, self.exports)}')
        return self.task.exports()[what](self.store)

    def predictions(
        self, tables: Iterable[Table], top: int = 1, threads: Threads | None = None
    ) -> Iterator[pl.DataFrame]:
        if not 1 <= top <= 1000:
            raise UserError(f"`top` must be from 1 to 1,000, not {top}.")
        predict = self._predictor
        return self._extended(tables, lambda frame: predict(frame, top), threads or Threads())

    def scores(self, tables: Iterable[Table]) -> Iterator[pl.DataFrame]:
        return self._extended(tables, self._scorer, Threads())

    @cached_property
    def _predictor(self) -> Predict:
        return self.task.predictor(self.store)

    @cached_property
    def _scorer(self) -> Callable[[pl.DataFrame], pl.DataFrame]:
        return self.task.scorer(self.store)

    def _extended(
        self, tables: Iterable[Table], new: Callable[[pl.DataFrame], pl.DataFrame], threads: Threads
    ) -> Iterator[pl.DataFrame]:
        with blas_threads(1):
            yield from threads.map(lambda table: beside(table.frame, new(self.task.admit(table))), tables)


def _batches(table: Table) -> Iterator[Table]:
    return (table.take(slice(start, start + BATCH)) for start in range(0, max(len(table), 1), BATCH))
