"""Commands that start runs and look after them."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Exit, Option, Typer

from bigkpca.cli.options import (
    JobName,
    MemoryLimit,
    Out,
    RunName,
    Scheduler,
    Settings,
    WorkerCount,
    draft_of,
    workers_of,
)
from bigkpca.runs.units import time_text
from bigkpca.store.files import files_at

app = Typer()


@contextmanager
def resumable(run: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(f"Stopped. To carry on, run the same command again, or `bigkpca resume {run}`.", file=sys.stderr)
        raise Exit(130) from None


@app.command()
def run(
    job: JobName,
    out: Out,
    memory: MemoryLimit = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
) -> None:
    """Run a job, or resume it. A finished run only prints its result."""
    with resumable(out), draft_of(job, settings) as draft, workers_of(memory, workers, scheduler) as hosts:
        from bigkpca.cli.progress import shown_progress
        from bigkpca.runs import driver

        with shown_progress() as progress:
            finished = driver.run(draft, files_at(out), hosts, progress)
    print(finished.summary())


@app.command()
def plan(
    job: JobName,
    out: Out = ".",
    memory: MemoryLimit = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
) -> None:
    """Show a job's route, stages, disk, memory and expected time. Nothing is written."""
    with draft_of(job, settings) as draft, workers_of(memory, workers, scheduler) as hosts:
        from bigkpca.runs.blueprint import Blueprint
        from bigkpca.runs.forecast import Forecast
        from bigkpca.store.arrays import Store

        blueprint = Blueprint.new(draft, hosts, files_at(out))
        print("\n".join(Forecast(blueprint, hosts).lines()))
        blueprint.require_fit(hosts, Store(files_at(out)))


@app.command()
def status(run: RunName, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Show a run's state and how far each stage is. It works during a run."""
    from bigkpca.runs.status import status

    found = status(files_at(run))
    if as_json:
        print(json.dumps(found))
        return
    left = f", about {time_text(found['seconds_left'])} left" if "seconds_left" in found else ""
    print(found["state"] + left + (f": {found['message']}" if "message" in found else ""))
    for stage in found["stages"]:
        print(f"  {stage['name']:<12}{stage['done']:>10,} of {stage['total']:,}")
