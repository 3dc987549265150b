"""Commands that start runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option, Typer

from bigkpca.cli.hosts import Hosts, with_hosts
from bigkpca.cli.options import JobName, Out, RunName, Settings, checked_job
from bigkpca.cli.progress import shown_progress
from bigkpca.engine.store.files import files_at
from bigkpca.stopping import on_stop

app = Typer()


@contextmanager
def resumable(run: str) -> Iterator[None]:
    """Tell the user how to resume if the command is stopped within the block."""
    advice = f"Stopped. To carry on, run the same command again, or `bigkpca resume {run}`."
    with on_stop(lambda: print(advice, file=sys.stderr, flush=True)):
        yield


@app.command()
@with_hosts
def run(job: JobName, out: Out, hosts: Hosts, settings: Settings = None) -> None:
    """Run a job, or resume it. A finished run only prints its result."""
    with resumable(out), checked_job(job, settings) as checked, hosts.open() as workers:
        from bigkpca.runs.control import driver

        with shown_progress() as progress:
            finished = driver.run(checked, files_at(out), workers, progress)
    print(finished.summary())


@app.command()
@with_hosts
def submit(job: JobName, out: Out, hosts: Hosts, settings: Settings = None) -> None:
    """Check a job and start it in the background. You may then log out."""
    from bigkpca.cli.detaching import detach

    overrides = [f"--set={setting}" for setting in settings or ()]
    detach(["run", f"--out={out}", *overrides, *hosts.arguments(), "--", job], out)


@app.command()
@with_hosts
def resume(
    run: RunName,
    hosts: Hosts,
    detached: Annotated[bool, Option("--detach", help="Carry on in the background, as `submit` does.")] = False,
) -> None:
    """Take a run to its end. It needs neither the job's file nor the lexicon's."""
    if detached:
        from bigkpca.cli.detaching import detach

        detach(["resume", *hosts.arguments(), "--", run], run)
        return
    from bigkpca.runs.manifest import Manifest

    files = files_at(run)
    manifest = Manifest.read(files)
    with resumable(run), hosts.open() as workers:
        from bigkpca.runs.control import driver
        from bigkpca.runs.planning.pipeline import Pipeline

        with shown_progress() as progress:
            finished = driver.resume(Pipeline.stored(manifest), files, workers, progress)
    print(finished.summary())


@app.command()
@with_hosts
def plan(job: JobName, hosts: Hosts, out: Out = ".", settings: Settings = None) -> None:
    """Show a job's route, stages, disk, memory and expected time. Nothing is written."""
    with checked_job(job, settings) as checked, hosts.open() as workers:
        from bigkpca.engine.store.arrays import Store
        from bigkpca.runs.planning.forecast import Forecast
        from bigkpca.runs.planning.pipeline import Pipeline

        pipeline = Pipeline.new(checked, workers, files_at(out))
        print("\n".join(Forecast(pipeline, workers).lines()))
        pipeline.require_fit(workers, Store(files_at(out)))
