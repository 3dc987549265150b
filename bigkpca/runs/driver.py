"""Taking a run to its end, from wherever it stands."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bigkpca.cluster.workers import Workers
from bigkpca.errors import DamageError
from bigkpca.runs.blueprint import Blueprint
from bigkpca.runs.draft import Draft
from bigkpca.runs.forecast import Forecast
from bigkpca.runs.manifest import Manifest, holds_run, require_ours
from bigkpca.runs.repair import find_damage, forget
from bigkpca.runs.run import Run
from bigkpca.runs.status import Heartbeat, status
from bigkpca.stages.execute import execute
from bigkpca.stages.stage import Stage
from bigkpca.store.arrays import Store
from bigkpca.store.files import Files

Progress = Callable[[Stage, float, float], None]
"""Hears a stage, how many of its parts are done, and the seconds left for the stage. Any thread may call it."""


def quietly(stage: Stage, done: float, seconds_left: float) -> None:
    pass


def run(draft: Draft, files: Files, workers: Workers, progress: Progress = quietly) -> Run:
    """Start a run, or resume it. A finished one is only opened."""
    require_ours(files)
    if not holds_run(files):
        blueprint = Blueprint.new(draft, workers, files)
        blueprint.require_fit(workers, Store(files))
        with files.lock():
            if not holds_run(files):
                blueprint.manifest.write(files)
                return drive(blueprint, files, workers, progress)
    manifest = Manifest.read(files)
    draft.require_same_as(manifest, str(files))
    return resume(Blueprint.stored(manifest, draft.functions, draft), files, workers, progress)


def resume(blueprint: Blueprint, files: Files, workers: Workers, progress: Progress = quietly) -> Run:
    if status(files)["state"] == "finished":
        return Run(Store(files), blueprint)
    with files.lock():
        blueprint.require_fit(workers, Store(files))
        return drive(blueprint, files, workers, progress)


def drive(blueprint: Blueprint, files: Files, workers: Workers, progress: Progress = quietly) -> Run:
    """The caller holds the run's lock. Damage that a stage meets is recomputed."""
    store, stages, mended = Store(files), blueprint.stages, set()
    with Heartbeat(files).beating() as heartbeat:
        while True:
            clock = _Clock(Forecast(blueprint, workers), heartbeat, progress)
            try:
                execute(stages, store, workers, workers.memory - blueprint.overhead, clock)
                return Run(store, blueprint)
            except DamageError as error:
                if error.key in mended:
                    raise
                mended.add(error.key)
                forget(find_damage(stages, store), stages, store)


@dataclass
class _Clock:
    """Turns progress into time left: from the forecast at first, and then from the stage's own pace."""

    forecast: Forecast
    heartbeat: Heartbeat
    progress: Progress
    _starts: dict[str, tuple[float, float]] = field(default_factory=dict)

    def __call__(self, stage: Stage, done: float) -> None:
        started, done_before = self._starts.setdefault(stage.name, (time.monotonic(), done))
        prior = 0.02 * stage.parts
        pace = (time.monotonic() - started + 0.02 * self.forecast.seconds(stage)) / (max(done - done_before, 0) + prior)
        left, stages = pace * max(stage.parts - done, 0), self.forecast.blueprint.stages
        later = stages[[other.name for other in stages].index(stage.name) + 1 :]
        self.heartbeat.seconds_left = left + sum(map(self.forecast.seconds, later))
        self.progress(stage, done, left)
