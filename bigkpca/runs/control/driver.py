"""Taking a run to its end, from wherever it stands."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from uuid import uuid4

from bigkpca.engine.cluster.workers import Threads, Workers
from bigkpca.engine.stages.execute import drop_scratch, execute, pending
from bigkpca.engine.stages.receipts import Receipts
from bigkpca.engine.stages.stage import Progress, Stage, quietly
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.documents import holds_run
from bigkpca.engine.store.files import Files
from bigkpca.engine.store.ownership import sweep
from bigkpca.errors import DamageError, UserError
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.runs.control.heartbeat import Heartbeat, claim
from bigkpca.runs.control.log import ProgressLines
from bigkpca.runs.control.status import status
from bigkpca.runs.damage import find_damage, forget, restore_manifest
from bigkpca.runs.generations import publish
from bigkpca.runs.manifest import Manifest, require_run_or_empty
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.planning.forecast import Forecast
from bigkpca.runs.planning.pipeline import Pipeline, require_whole_lexicon
from bigkpca.runs.run import Run

_PROBE = "control/probe"


def run(checked: CheckedJob, files: Files, workers: Workers, progress: Progress = quietly) -> Run:
    """Start a run, or resume it. A finished one is only opened."""
    require_run_or_empty(files)
    if not holds_run(files) and (finished := start(Pipeline.new(checked, workers, files), files, workers, progress)):
        return finished
    manifest = Manifest.read(files)
    checked.require_same_as(manifest, str(files))
    return resume(Pipeline.stored(manifest, checked.functions, checked), files, workers, progress)


def start(pipeline: Pipeline, files: Files, workers: Workers, progress: Progress = quietly) -> Run | None:
    """Take a new run to its end. Return None if another driver has begun a run there since this one was planned."""
    require_run_or_empty(files)
    pipeline.require_fit(workers, Store(files))
    with files.lock():
        if holds_run(files):
            return None
        pipeline.manifest.write(files)
        return drive(pipeline, files, workers, progress)


def resume(pipeline: Pipeline, files: Files, workers: Workers, progress: Progress = quietly) -> Run:
    """Take a stored run to its end. A finished one is only opened."""
    store = pipeline.store(files)
    copy = Receipts(store, LEXICON)
    if status(files)["state"] == "finished" and not copy.damaged(0):
        return Run.of(store, pipeline)
    with claim(files):
        if copy.has(0) and copy.damaged(0):
            if pipeline.plan.lexicon is None:
                require_whole_lexicon(store)
            copy.forget()
        pipeline.require_fit(workers, store)
        return drive(pipeline, files, workers, progress)


def drive(pipeline: Pipeline, files: Files, workers: Workers, progress: Progress = quietly) -> Run:
    """Execute the pending parts, and recompute any damage that they meet. The caller holds the run's lock."""
    pipeline = pipeline.reading_from(store := pipeline.store(files))
    stages, mended = pipeline.stages, set()
    with _started(pipeline, files, workers) as heartbeat:
        while True:
            clock = _TimeEstimator(Forecast(pipeline, workers), heartbeat, progress)
            try:
                execute(stages, store, workers, workers.memory - pipeline.overhead, clock)
                heartbeat.log.add("\n".join(pipeline.task.training_log(store)))
                publish(pipeline.manifest, files)
                return Run.of(store, pipeline)
            except DamageError as error:
                if error.key in mended:
                    raise
                mended.add(error.key)
                heartbeat.log.add(f"{error.key} is missing or damaged, and will be computed again")
                found = find_damage([stage.name for stage in stages], store)
                if pipeline.plan.lexicon is None and any(damage.stage == LEXICON for damage in found):
                    # Raise before the receipt is dropped, since only it shows that the sole copy is wrong.
                    require_whole_lexicon(store)
                if not any(error.key in damage.keys for damage in found):
                    # No receipt lists it, so it belongs to a part that is still under way.
                    drop_scratch([stage.name for stage in stages], store)
                forget(found, stages, store)


@contextmanager
def _started(pipeline: Pipeline, files: Files, workers: Workers) -> Iterator[Heartbeat]:
    """Tidy up after the last driver, and wait for workers that can reach the run."""
    restore_manifest(files)
    # What follows is written in today's format, which an earlier release must refuse.
    Manifest.read(files).write(files)
    sweep(files)
    heartbeat, store = Heartbeat(files), pipeline.store(files)
    heartbeat.log.add("started")
    with heartbeat.beating():
        if not workers.present:
            # The driver itself copies the lexicon, and a queued run must resume without the job's files.
            if any(len(pending(stage, store)) for stage in pipeline.copies):
                execute(pipeline.copies, store, Threads(1), workers.memory, lambda stage, done: None)
            heartbeat.log.add("queued: waiting for a worker")
            heartbeat.enter("queued")
        if not workers.local:
            files.put(_PROBE, token := uuid4().hex.encode())
            workers.admit(partial(_probe, files, token))
        if heartbeat.state == "queued":
            pipeline.require_fit(workers, store)
        forecast = Forecast(pipeline, workers)
        heartbeat.log.add(f"threads: {workers.slots}, {'in the driver' if workers.local else 'on a cluster'}")
        heartbeat.enter("running", sum(map(forecast.seconds, pipeline.stages)))
        yield heartbeat
        files.delete(_PROBE)


def _probe(files: Files, token: bytes) -> None:
    """Check that a worker sees what the driver has just written, and not another folder of the same name."""
    if files.get(_PROBE) != token:
        raise UserError(f"It does not see {files}. Every worker needs the run at the same path, or on S3.")
    files.put(f"{_PROBE}-answer", token)
    files.delete(f"{_PROBE}-answer")


@dataclass
class _TimeEstimator:
    """Estimates the time left, from the forecast at first and increasingly from the stage's own pace."""

    forecast: Forecast
    heartbeat: Heartbeat
    progress: Progress
    _starts: dict[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._lines = ProgressLines(self.heartbeat.log.add)

    def __call__(self, stage: Stage, done: float) -> None:
        self.heartbeat.raise_if_cancelled()
        started, done_before = self._starts.setdefault(stage.name, (time.monotonic(), done))
        prior = 0.02 * stage.parts
        pace = (time.monotonic() - started + 0.02 * self.forecast.seconds(stage)) / (max(done - done_before, 0) + prior)
        left, stages = pace * max(stage.parts - done, 0), self.forecast.pipeline.stages
        later = stages[[other.name for other in stages].index(stage.name) + 1 :]
        self.heartbeat.seconds_left = left + sum(map(self.forecast.seconds, later))
        self._lines(stage, done, left)
        self.progress(stage, done, left)
