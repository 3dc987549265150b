"""Progress on standard error: bars on a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bigkpca.runs.driver import Progress
from bigkpca.runs.units import time_text
from bigkpca.stages.stage import Stage

_SECONDS_A_LINE = 15


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import console, progress

    columns = ("{task.description:<10}", progress.BarColumn(), progress.TaskProgressColumn(), "{task.fields[left]}")
    with progress.Progress(*columns, console=console.Console(stderr=True), redirect_stdout=False) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(stage: Stage, done: float, seconds_left: float) -> None:
            if stage.name not in tasks:
                tasks[stage.name] = bars.add_task(stage.name, total=stage.parts, left="")
            left = f"{time_text(seconds_left)} left" if done < stage.parts else ""
            bars.update(tasks[stage.name], completed=done, left=left)

        yield show


class _Lines:
    def __init__(self) -> None:
        self._lock, self._stage, self._started, self._printed = threading.Lock(), "", 0.0, 0.0

    def __call__(self, stage: Stage, done: float, seconds_left: float) -> None:
        with self._lock:
            now = time.monotonic()
            if stage.name != self._stage:
                self._stage, self._started, self._printed = stage.name, now, now
            if done >= stage.parts:
                print(f"{stage.name}: done in {time_text(now - self._started)}", file=sys.stderr, flush=True)
            elif now - self._printed > _SECONDS_A_LINE:
                self._printed = now
                print(
                    f"{stage.name}: {done / stage.parts:.0%}, {time_text(seconds_left)} left",
                    file=sys.stderr,
                    flush=True,
                )
