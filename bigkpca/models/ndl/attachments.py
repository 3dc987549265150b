"""Data that comes with a lexicon, such as vectors or events, and that a run copies in a stage of its own."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.errors import UserError
from bigkpca.job.keys import Job
from bigkpca.lexicon.read import read_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.preprocessing.lexicon import Inputs


class Attachment(Protocol):
    @property
    def digest(self) -> str: ...

    @property
    def size(self) -> int:
        """The copy takes so many bytes in the run."""

    def write(self, part: Part, name: str) -> None: ...


def attach(table: Table, name: str, attachment: Attachment) -> Table:
    return replace(table, attachments={**table.attachments, name: attachment})


def copy_stage(plan: Plan, name: str) -> Stage:
    size = plan.fact(f"{name} bytes", lambda lexicon: lexicon.attachments[name].size)
    work = partial(_copy, name, plan.lexicon.attachments[name] if plan.lexicon else None)
    return Stage(name, 1, work, Cost(2e-8 * size, min(size, 3e8), size), runs_on_driver=True, exact=True)


def _copy(name: str, attachment: Attachment | None, part: Part) -> None:
    if attachment is None:
        run = part.store.files
        raise UserError(f"{run} has no whole copy of its {name}. Restore it with `bigkpca run JOB --out {run}`.")
    attachment.write(part, name)


@dataclass(frozen=True, eq=False)
class Labelled:
    """This is a matrix of `values` (n_rows, n_columns), with a distinct label for each row and each column."""

    rows: pl.Series
    columns: pl.Series
    values: np.ndarray

    @classmethod
    def read(cls, store: Store, name: str) -> "Labelled":
        rows, columns = (read_labels(store, f"{name}/{axis}") for axis in ("rows", "columns"))
        return cls(rows, columns, store.read(f"{name}/values"))

    @classmethod
    def of(cls, table: Table) -> "Labelled":
        """Read weights as `export` prints them: a column of labels, and then a column of numbers for each output."""
        labels, *columns = table.frame.columns
        if not columns or not len(table):
            raise UserError(f"{table.name}: weights need a column of labels, and then columns of numbers.")
        for row in (~table.frame[labels].is_first_distinct()).arg_true()[:1]:
            raise table.error(row, f'"{table.frame[labels][row]}" already has weights')
        typed = replace(table, typed=True)
        return cls(table.frame[labels], pl.Series(columns), np.column_stack([typed.numbers(c) for c in columns]))

    @property
    def digest(self) -> str:
        digest = hashlib.sha256("\0".join([*self.rows, *self.columns]).encode())
        digest.update(np.ascontiguousarray(self.values).data)
        return digest.hexdigest()

    @property
    def size(self) -> int:
        return self.values.nbytes

    def write(self, part: Part, name: str) -> None:
        part.store.write(f"{name}/rows", self.rows.to_numpy())
        part.store.write(f"{name}/columns", self.columns.to_numpy())
        part.store.write(f"{name}/values", self.values)


def read_labels(store: Store, name: str) -> pl.Series:
    return pl.Series(store.read(name).tolist(), dtype=pl.String)


def starting_weights(inputs: Inputs, section: str, key: str, path: str | None) -> Labelled | None:
    """Read the weights at `path`, which is the value of a job's key, unless `inputs` already holds them."""
    if path is None:
        return None
    ready = inputs.attachments.get(node_of(key))
    return ready or Labelled.of(read_table(Source(inputs.locate(f"{section}.{key}", path), encoding_key=None), []))


def node_of(key: str) -> str:
    return key.replace("_", "-")


def without_paths(job: Job, section: str, *keys: str) -> Job:
    """Make each of these keys, if it is set, name the run's copy in place of a file."""
    return job.changed(section, **{key: "#copied" for key in keys if getattr(getattr(job, section), key)})
