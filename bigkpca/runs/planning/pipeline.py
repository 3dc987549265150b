"""A run's stages. `plan`, `run`, `status` and repair all walk this one list."""

import platform
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import Any

import polars as pl

from bigkpca.engine.cluster.workers import Workers
from bigkpca.engine.gram.choice import Resources
from bigkpca.engine.gram.tiles import tile_stages
from bigkpca.engine.plan import Functions, Plan
from bigkpca.engine.stages.checking import with_receipts
from bigkpca.engine.stages.execute import pending
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import Files
from bigkpca.errors import DamageError, UserError
from bigkpca.job.file import parse_job
from bigkpca.job.taken import refuse_other_keys
from bigkpca.preprocessing.case import choose_case
from bigkpca.preprocessing.columns import LEXICON, learnt_rows
from bigkpca.preprocessing.given import with_given_checked
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.migration import with_stored_folds
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.sizes_and_times import size_text
from bigkpca.tasks import task_class
from bigkpca.tasks.base import Task

# Python, the libraries and the compiler take this much memory.
_PROCESS_BYTES = 380e6
# The lexicon is held as read, as stored, and in part as Python strings.
_COPIES_OF_LEXICON = 6


@dataclass(frozen=True)
class Pipeline:
    """One generation's task and its stages in order, with the manifest that records them."""

    manifest: Manifest
    plan: Plan
    task: Task
    stages: list[Stage]

    @classmethod
    def new(
        cls, checked: CheckedJob, workers: Workers, files: Files, known: dict[str, Any] | None = None
    ) -> "Pipeline":
        """Plan a new run or extension. The `known` facts are taken as they are, and all others are computed."""
        job, lexicon = checked.completed(choose_case(checked.job, checked.traits, checked.lexicon.frame))
        if not checked.inputs.added:  # The run that is extended may date from when more was accepted.
            lexicon = with_given_checked(checked.job, checked.traits, lexicon)
            refuse_other_keys(task_class(job.task).takes, checked.job, job)
        facts = {"lexicon bytes": int(lexicon.frame.estimated_size()), "read as": checked.read_as} | (known or {})
        facts |= {"aliases": checked.aliases} if checked.aliases else {}
        resources = Resources(workers.memory - _overhead(facts), files.free_bytes())
        plan = Plan(job, facts, checked.functions, lexicon, resources, checked.inputs)
        task, stages = _task_and_stages(plan, lexicon.frame)
        plan.fact("known", lambda lexicon: task.fit_normalizer(lexicon.frame).as_fact())
        plan.fact("rows of weight 0", lambda _: len(checked.lexicon) - len(learnt_rows(checked.lexicon.frame)))
        manifest = Manifest(
            asked=checked.asked,
            job=job.model_dump(mode="json", exclude_none=True),
            digests=checked.digests,
            attachments=checked.attachments,
            facts=plan.facts,
            stages=[{"name": s.name, "total": s.parts, "disposable": s.disposable} for s in stages],
            notes=[note.replace(lexicon.name, "the lexicon") for note in lexicon.notes],
            versions={"python": platform.python_version()} | {n: version(n) for n in ("bigkpca", "numpy", "numba")},
        )
        return cls(manifest, plan, task, stages)

    @classmethod
    def stored(
        cls, manifest: Manifest, functions: Functions | None = None, checked: CheckedJob | None = None
    ) -> "Pipeline":
        """Rebuild a stored run's stages. With its `checked` job, they can also write the lexicon's copy again."""
        if checked and manifest.history and not checked.matches(manifest.digests, manifest.attachments):
            checked = None  # It lacks rows that were added since.
        plan = Plan(
            parse_job(manifest.job), dict(manifest.facts), functions or {}, inputs=checked.inputs if checked else None
        )
        if checked:
            checked = replace(checked, kept={**checked.kept, "lexicon.tags": plan.job.lexicon.tags})
            lexicon = checked.completed(plan.job.lexicon.case)[1]
            plan.lexicon = with_stored_folds(lexicon, plan.job, plan.facts)
        return cls(manifest, plan, *_task_and_stages(plan, plan.lexicon.frame if plan.lexicon else None))

    def store(self, files: Files) -> Store:
        """Open this generation's arrays, checked against their receipts."""
        return with_receipts(Store(files, self.manifest.prefix), self.manifest.stages)

    @property
    def overhead(self) -> float:
        """The memory that a process needs before it does any work."""
        return _overhead(self.manifest.facts)

    def require_fit(self, workers: Workers, store: Store) -> None:
        """Raise if the work that is left needs more memory or disk than there is."""
        shares = [(stage, len(pending(stage, store)) / stage.parts) for stage in self.stages]
        for stage, share in sorted(shares, key=lambda entry: -entry[0].cost.memory):
            if share and (needed := self.overhead + stage.cost.memory) > workers.memory:
                raise UserError(
                    f'The stage "{stage.name}" needs about {size_text(needed)} of memory, and the limit is '
                    f"{size_text(workers.memory)}. Raise --memory, or ask for fewer components or another route."
                )
        if (needed := sum(stage.cost.disk * share for stage, share in shares)) > (free := store.files.free_bytes()):
            stored = any(stage.disposable for stage in self.stages)
            raise UserError(
                f"The run needs about {size_text(needed)} of disk, and {store.files} has {size_text(free)} free. "
                + ('Free some, or set route = "streamed".' if stored else "Free some, or choose another --out.")
            )


def _overhead(facts: dict) -> float:
    return _PROCESS_BYTES + _COPIES_OF_LEXICON * facts["lexicon bytes"]


def _task_and_stages(plan: Plan, frame: pl.DataFrame | None) -> tuple[Task, list[Stage]]:
    task = task_class(plan.job.task)(plan)
    own, size = task.stages(), plan.facts["lexicon bytes"]
    copy = Stage(LEXICON, 1, partial(_copy_lexicon, frame), Cost(2e-8 * size, 0, size), runs_on_driver=True, exact=True)
    return task, [copy, *(stage for gram in plan.grams.values() for stage in tile_stages(gram)), *own]


def stored_lexicon(store: Store) -> pl.DataFrame:
    """Read the run's copy of the lexicon, or explain how to restore it, since it cannot be recomputed."""
    with suppress(DamageError, KeyError):
        return store.read_table(LEXICON)
    run = store.files
    if store.prefix:
        raise UserError(
            f"{run} has no whole copy of its extended lexicon. If the extension is unfinished, repeat `bigkpca "
            f"extend {run} FILE`. If not, give `bigkpca run JOB --out {run}` a lexicon with all the rows in order."
        )
    raise UserError(f"{run} has no whole copy of its lexicon. Restore it with `bigkpca run JOB --out {run}`.")


def _copy_lexicon(frame: pl.DataFrame | None, part: Part) -> None:
    # If only the receipt was lost, the copy itself still passes its checks.
    part.store.write_table(LEXICON, stored_lexicon(part.store) if frame is None else frame)
