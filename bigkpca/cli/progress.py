"""Progress on standard error: bars on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bigkpca.runs.control.log import ProgressLines
from bigkpca.runs.sizes_and_times import time_text
from bigkpca.stopping import on_stop

if TYPE_CHECKING:
    from bigkpca.engine.stages.stage import Progress, Stage


@contextmanager
def shown_progress() -> Iterator["Progress"]:
    """Yield a callback that shows progress for the length of the block."""
    if not sys.stderr.isatty():
        yield ProgressLines()
        return
    from rich import console, progress

    columns = ("{task.description:<10}", progress.BarColumn(), progress.TaskProgressColumn(), "{task.fields[left]}")
    with progress.Progress(*columns, console=console.Console(stderr=True), redirect_stdout=False) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(stage: "Stage", done: float, seconds_left: float) -> None:
            if stage.name not in tasks:
                tasks[stage.name] = bars.add_task(stage.name, total=stage.parts, left="")
            left = f"{time_text(seconds_left)} left" if done < stage.parts else ""
            bars.update(tasks[stage.name], completed=done, left=left)

        # The bars hide the cursor.
        with on_stop(bars.stop):
            yield show
