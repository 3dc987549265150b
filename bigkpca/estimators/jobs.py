"""Running a job from Python. Its progress is one rewritten line, which terminals and notebooks can both show."""

import json
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any

from rich.console import Console

from bigkpca.engine.cluster.limits import usable_cores, usable_memory
from bigkpca.engine.cluster.workers import Threads, Workers
from bigkpca.engine.stages.stage import Progress, Stage, quietly
from bigkpca.engine.store.files import Memory, files_at
from bigkpca.errors import KeyProblem, UserError
from bigkpca.job.file import JobFile, parse_size
from bigkpca.kernels.algebra import Kernel, PairFunction
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.control import driver
from bigkpca.runs.control.delegation import run_delegated
from bigkpca.runs.control.log import ProgressLines, show
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.run import Run
from bigkpca.runs.sizes_and_times import time_text

_DELAY = 2.0  # Seconds before anything is shown unasked, so that a grid search of short fits stays quiet.
_PAUSE = 0.2
_BAR, _WIDTH = 20, 64


def run_job(
    job: str | Path,
    run: str | Path | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    client: Any = None,
    memory: str | int | None = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> Run:
    """Run or resume a job file, or a bundled job such as "de_plural", as the command `run` does.

    `options` override its keys, and None removes one. The other arguments are those of the estimators.
    """
    keys, functions = plain_keys(options or {})
    file = JobFile.find(job, list(_settings(keys)))
    workers = workers_for(run, client, memory, n_jobs)
    if run is not None and not functions:
        with progress_line(verbose) as progress:
            if finished := run_delegated(file, files_at(run), workers, progress):
                return finished
    inputs = Inputs(file.resolve, memory=usable_memory() if memory is None else parse_size(memory))
    try:
        return run_checked(CheckedJob.of(file.parse(), inputs, functions), run, workers, verbose)
    except KeyProblem as problem:
        raise file.locate(problem) from None


def run_checked(checked: CheckedJob, run: str | Path | None, workers: Workers, verbose: bool | None) -> Run:
    """Take a checked job to its end, in memory unless `run` names a place."""
    with progress_line(verbose) as progress:
        return driver.run(checked, Memory() if run is None else files_at(run), workers, progress)


def workers_for(run: str | Path | None, client: Any, memory: str | int | None, n_jobs: int | None) -> Workers:
    """Turn an estimator's parameters into local threads or a cluster."""
    limit = None if memory is None else parse_size(memory)
    if client is None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise UserError(f"n_jobs is a number of threads, -1 for all cores or -2 for all but one, not {n_jobs!r}.")
        count = int(n_jobs or -1)
        threads = count if count > 0 else max(1, usable_cores() + 1 + count)
        return Threads(threads, usable_memory() if limit is None else limit)
    if run is None:
        raise UserError("With a Dask client, give `run` too: a folder or s3:// address that its workers can reach.")
    from bigkpca.engine.cluster.scheduler import Cluster

    return Cluster(client, limit)


def plain_keys(keys: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, PairFunction]]:
    """Convert keys to dotted names with values as in a job file, and collect their kernels' Python functions."""
    functions: dict[str, PairFunction] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, Kernel):
            functions.update(value.functions)
        if isinstance(value, Kernel | Path):
            return str(value)
        if isinstance(value, Mapping):
            return {name: plain(each) for name, each in value.items()}
        value = value.tolist() if hasattr(value, "tolist") else value
        return list(map(plain, value)) if isinstance(value, list | tuple | range) else value

    dotted: dict[str, Any] = {}
    for key, value in plain(keys).items():
        whole = "." not in key and isinstance(value, dict) and value
        dotted |= {f"{key}.{name}": each for name, each in value.items()} if whole else {key: value}
    return dotted, functions


def _settings(keys: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Spell each key as the argument of a `--set`."""
    for key, value in keys.items():
        if isinstance(value, dict) and value:
            yield from _settings(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={'' if value is None else json.dumps(value, ensure_ascii=False)}"


@contextmanager
def progress_line(verbose: bool | None) -> Iterator[Progress]:
    """Yield a progress callback. Outside a terminal or notebook it logs lines, and only if `verbose`."""
    if verbose is not None and not verbose:
        yield quietly
    elif sys.stderr is not None and (sys.stderr.isatty() or Console().is_jupyter):
        line = _Line(time.monotonic() + (0 if verbose else _DELAY))
        try:
            yield line
        finally:
            line.clear()
    else:
        yield ProgressLines() if verbose else quietly


class _Line:
    """A progress bar that rewrites its line, and first appears at the time `due`."""

    def __init__(self, due: float) -> None:
        self._due, self._shown, self._lock = due, False, threading.Lock()

    def __call__(self, stage: Stage, done: float, seconds_left: float) -> None:
        with self._lock:
            if time.monotonic() >= self._due:
                self._due, self._shown, share = time.monotonic() + _PAUSE, True, done / stage.parts
                text = (
                    f"{stage.name:<10} [{'#' * int(_BAR * share):<{_BAR}}] {share:4.0%}, {time_text(seconds_left)} left"
                )
                show(f"\r{text:<{_WIDTH}}", end="")

    def clear(self) -> None:
        if self._shown:
            show(f"\r{'':<{_WIDTH}}\r", end="")
