"""Reading the rows that extend a run, and joining them to its lexicon."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.job.file import parse_job
from bigkpca.lexicon.guess.layout import like_lexicon
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.models.ldl.meanings import VECTORS
from bigkpca.models.ndl.attachments import Labelled, attach
from bigkpca.preprocessing.case import choose_case, with_case_folded
from bigkpca.preprocessing.columns import LEXICON, as_written
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.extend.coding import coded_as_run
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.run import Run

_MIN_DISTINCT_SHARE = 0.9
"""A lexicon with a smaller share of distinct rows lists tokens."""


class NothingNew(UserError):
    """The run has every row of an addition."""


@dataclass(frozen=True)
class Addition:
    """The rows to add to a run, as a file or a table."""

    rows: Source | Table
    vectors: str | None = None
    """The source of an LDL run's vectors. The run has kept only those of its own lexomes."""

    def read(self, old: Run) -> CheckedJob:
        """Read and check the new rows as the lexicon was, except that none is sampled away."""
        manifest, rows = old.pipeline.manifest, self.rows
        job = old.task.job_for_added_rows(parse_job(manifest.asked), self.vectors, str(old.store.files))
        if isinstance(rows, Source):
            rows = like_lexicon(rows, manifest.read_as, old.task.added_columns)
        starts = {name: kept for name, kept in _attachments(old).items() if name != VECTORS}
        inputs = Inputs(added=True, attachments=starts)
        inputs = replace(inputs, table=rows) if isinstance(rows, Table) else replace(inputs, file=rows)
        return CheckedJob.unscreened(job, inputs, old.functions)


def joined(old: Run, addition: CheckedJob) -> CheckedJob:
    """Return the run's job with all the rows, old ones first."""
    manifest = old.pipeline.manifest
    stored = old.store.read_table(LEXICON)
    known = as_written(stored)[list(manifest.digests)]
    new = _without_repeats(coded_as_run(addition.lexicon, old, stored), known, old)
    # A task reports a bad row by its line. The old rows have none, and have passed already.
    lines = np.concatenate([np.zeros(len(known), np.int64), new.lines])
    lexicon = replace(new, frame=pl.concat([known, new.frame[known.columns]], rechunk=True), lines=lines)
    for name, kept in _attachments(old).items():
        lexicon = attach(lexicon, name, _union(kept, new.attachments[name]))
    job = parse_job(manifest.asked)
    whole = replace(addition, job=job, lexicon=lexicon, read_as=manifest.read_as, aliases=manifest.aliases)
    whole = _with_kept_defaults(whole, old, len(known)).screened()
    if len(whole.lexicon) == len(known):
        raise UserError(f"{new.name}: no row is left to add. {whole.lexicon.notes[-1]}")
    return whole


def _without_repeats(new: Table, known: pl.DataFrame, old: Run) -> Table:
    """Leave out the rows that the run already has, unless its rows are tokens or learning events."""
    job = old.job
    columns = [name for name in known.columns if name not in job.lexicon.keep or name in old.task.scored]
    rows, known = (
        with_case_folded(job, old.task.traits, replace(new, frame=frame)).frame[columns] for frame in (new.frame, known)
    )
    repeats = rows.to_struct().is_in(known.to_struct().implode()).to_numpy()
    if old.task.learns_stepwise or known.n_unique() < _MIN_DISTINCT_SHARE * len(known):
        return new.noting(repeats, "Rows that the run already had, and that now count once more", job.lexicon.input)
    if repeats.all():
        raise NothingNew(f"{new.name}: the run already has all of these {len(new):,} rows, so nothing was added.")
    return new.noting(repeats, "Rows left out because the run already had them", job.lexicon.input).take(~repeats)


def _attachments(old: Run) -> dict[str, Labelled]:
    """Read the vectors and starting weights that came with the lexicon."""
    return {name: Labelled.read(old.store, name) for name in old.pipeline.manifest.attachments}


def _union(old: Labelled, new: Labelled) -> Labelled:
    if old.columns.to_list() != new.columns.to_list():
        raise UserError("The vectors have other dimensions than those that the run was made with. Give the same file.")
    unseen = ~new.rows.is_in(old.rows.implode())
    rows = pl.concat([old.rows, new.rows.filter(unseen)])
    return Labelled(rows, old.columns, np.vstack([old.values, new.values[unseen.to_numpy()]]))


def _with_kept_defaults(whole: CheckedJob, old: Run, old_rows: int) -> CheckedJob:
    """Bind the extended job to the run's kind of model, and to each default that has changed since.

    A default has changed if the run's own rows would get another value today. All other defaults are chosen again for
    the larger lexicon, as in a fresh run.
    """
    stored = old.job.values
    before = replace(whole, lexicon=whole.lexicon.take(np.arange(old_rows)))
    case = choose_case(before.job, before.traits, before.lexicon.frame)
    kept: dict[str, Any] = {key: stored[key] for key in old.task.kept_by_extend}
    # One default may follow from another, so each round can show further ones.
    while True:
        today = replace(before, kept=kept).completed(case)[0].values
        if not (changed := {key: value for key, value in stored.items() if today[key] != value}):
            break
        kept |= changed
    if "model.kernel" in kept and old.job.model.edge == "auto":
        # Choosing the edge again would also bring today's kernel.
        kept["model.edge"] = old.task.facts["edge"]["edge"]
    return replace(whole, kept=kept)
