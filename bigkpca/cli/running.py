"""Commands that start runs, in the terminal or in a driver that outlives it."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import psutil
from typer import Exit, Option, Typer

from bigkpca.cli.hosts import Hosts, with_hosts
from bigkpca.cli.options import JobName, Out, RunName, Settings, checked_job
from bigkpca.cli.printing import shown_progress
from bigkpca.engine.store.files import files_at
from bigkpca.runs.control.heartbeat import last_beat
from bigkpca.runs.manifest import Manifest
from bigkpca.stopping import on_stop

app = Typer()
# Windows has no sessions. A hidden console of its own keeps the driver from closing with the terminal.
_OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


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
    from bigkpca.job.file import JobFile
    from bigkpca.runs.control.delegation import run_delegated

    file = JobFile.find(job, settings or ())
    file.parse()  # A misspelt job is refused before any wait for a cluster.
    with resumable(out), hosts.open() as workers, shown_progress() as progress:
        if not (finished := run_delegated(file, files := files_at(out), workers, progress)):
            with checked_job(job, settings, hosts.memory) as checked:
                from bigkpca.runs.control import driver

                finished = driver.run(checked, files, workers, progress)
    print(finished.summary())


@app.command()
@with_hosts
def submit(job: JobName, out: Out, hosts: Hosts, settings: Settings = None) -> None:
    """Check a job and start it in the background. You may then log out."""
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
        detach(["resume", *hosts.arguments(), "--", run], run)
        return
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
    with checked_job(job, settings, hosts.memory) as checked, hosts.open() as workers:
        from bigkpca.engine.store.arrays import Store
        from bigkpca.runs.planning.forecast import Forecast
        from bigkpca.runs.planning.pipeline import Pipeline

        pipeline = Pipeline.new(checked, workers, files_at(out))
        print("\n".join(Forecast(pipeline, workers).lines()))
        pipeline.require_fit(workers, Store(files_at(out)))


def detach(arguments: list[str], run: str) -> None:
    """Run a command in a session of its own. Wait until it is under way, so that a bad job is reported here and now."""
    files = files_at(run)
    with tempfile.TemporaryFile() as said:
        driver = subprocess.Popen(
            [sys.executable, "-P", "-m", "bigkpca", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=said,
            start_new_session=True,
            creationflags=_OWN_CONSOLE,
        )
        with on_stop(lambda: [process.terminate() for process in _family(driver.pid)]):
            while driver.poll() is None and not _under_way(last_beat(files), driver.pid):
                time.sleep(0.1)
        said.seek(0)
        sys.stderr.write(said.read().decode(errors="replace"))
    if driver.returncode:
        raise Exit(1)
    print(f"{run} is {last_beat(files)['state']}. See `bigkpca status {run}` and `bigkpca logs {run}`.")


def _under_way(beat: dict, pid: int) -> bool:
    """Say whether our driver is queued or has a time estimate, which it gets once its workers are checked."""
    ours = any(process.pid == beat.get("pid") for process in _family(pid))
    return ours and (beat["state"] == "queued" or beat["seconds_left"] is not None)


def _family(pid: int) -> list[psutil.Process]:
    """List a process with its children. In a virtual environment on Windows, the driver is a launcher's child."""
    with suppress(psutil.NoSuchProcess):
        started = psutil.Process(pid)
        return [*started.children(recursive=True), started]
    return []
