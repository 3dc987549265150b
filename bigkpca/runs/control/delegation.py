"""Having a cluster's worker read, plan and copy a new run's lexicon, so that no row passes through the driver.

The driver loads its own code in the meantime. That is why this module's slow imports are inside its functions.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bigkpca.engine.cluster.workers import Threads, Workers
from bigkpca.engine.stages.memo import Memo
from bigkpca.engine.store.documents import holds_run
from bigkpca.engine.store.files import Files
from bigkpca.errors import KeyProblem, UserError
from bigkpca.job.file import JobFile
from bigkpca.job.keys import Job

if TYPE_CHECKING:
    from bigkpca.engine.stages.stage import Part, Progress
    from bigkpca.engine.store.arrays import Store
    from bigkpca.runs.manifest import Manifest
    from bigkpca.runs.planning.pipeline import Pipeline
    from bigkpca.runs.run import Run

_LEXICON_KEY = "lexicon.path"


def run_delegated(file: JobFile, files: Files, workers: Workers, progress: "Progress") -> "Run | None":
    """Take a new run on a cluster to its end, or return None if the driver must read the lexicon itself.

    It must if the job has files beside its lexicon, or if the worker does not see that very file. It also repeats a
    plan that has failed, so every refusal is the driver's own.
    """
    job = file.parse()
    workers.preload(task := f"bigkpca.tasks.{job.task}")
    if workers.local or not workers.present or job.lexicon.path is None or holds_run(files):
        return None
    path = file.resolve(_LEXICON_KEY, job.lexicon.path).absolute()
    if (stamp := _stamp(path)) is None:
        return None
    workers.admit()
    request = _Request(job, path, stamp, files, workers.memory)

    def submitted() -> Iterator[_Request]:
        yield request
        import_module("bigkpca.runs.control.driver")
        import_module(task)

    [manifest] = workers.map(_plan, submitted(), pinned=True)
    if manifest is None:
        return None
    from bigkpca.runs.control import driver
    from bigkpca.runs.planning.pipeline import Pipeline

    pipeline = Pipeline.stored(manifest)
    copy, *others = pipeline.stages
    copy = replace(copy, work=partial(_have_copied, request, manifest.digests))
    try:
        return driver.start(replace(pipeline, stages=[copy, *others]), files, workers, progress)
    except KeyProblem as problem:
        raise file.locate(problem) from None


@dataclass(frozen=True)
class _Request:
    """What a worker needs in order to plan. The lexicon's file is at `path`, and has the `stamp` on the driver."""

    job: Job
    path: Path
    stamp: tuple[int, ...]
    files: Files
    memory: int
    memo: Memo = field(default_factory=Memo)

    def pipeline(self) -> "Pipeline | None":
        """Read and plan, or reuse what this process has planned before. Return None if that cannot be done here."""
        from bigkpca.preprocessing.lexicon import Inputs
        from bigkpca.runs.planning.checked_job import CheckedJob
        from bigkpca.runs.planning.pipeline import Pipeline
        from bigkpca.tasks import task_class

        def planned() -> Pipeline | None:
            if task_class(self.job.task).has_attachments(self.job):
                return None
            checked = CheckedJob.of(self.job, Inputs(self._locate, memory=self.memory))
            return Pipeline.new(checked, Threads(1, self.memory), self.files)

        with suppress(UserError):
            return self.memo.get("pipeline", None, planned)
        return None

    def _locate(self, key: str, path: str) -> Path:
        if key != _LEXICON_KEY or _stamp(self.path) != self.stamp:
            raise UserError(f"Only the driver has {path}.")
        return self.path


def _stamp(path: Path) -> tuple[int, ...] | None:
    """Identify a file across machines, which number their devices differently. A folder or a pipe has no stamp."""
    with suppress(OSError):
        if path.is_file():
            found = path.stat()
            return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return None


def _plan(request: _Request) -> "Manifest | None":
    pipeline = request.pipeline()
    return pipeline.manifest if pipeline else None


def _have_copied(request: _Request, digests: dict[str, str], part: "Part") -> None:
    """Do the stage that copies the lexicon. If workers have come or gone, another process reads the file again."""
    [written] = part.workers.map(partial(_copy, request, digests), [part.store], pinned=True)
    if not (written := written or _copy(request, digests, part.store)):
        raise UserError(f"{request.path} has changed since it was read. Restore it to resume, or choose another --out.")
    assert part.store.written is not None
    part.store.written.update(written)


def _copy(request: _Request, digests: dict[str, str], store: "Store") -> dict[str, int] | None:
    """Write the lexicon into the run, and return the checksums for the receipt."""
    from bigkpca.preprocessing.columns import LEXICON

    pipeline = request.pipeline()
    request.memo.clear()
    if pipeline is None or pipeline.plan.lexicon is None or pipeline.manifest.digests != digests:
        return None
    (store := store.recording()).write_table(LEXICON, pipeline.plan.lexicon.blocks)
    return store.written
