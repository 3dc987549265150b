"""Progress for Python's users: one line that is rewritten, which terminals and notebooks can both show."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from bigkpca.engine.stages.stage import Progress, Stage, quietly
from bigkpca.runs.control.log import ProgressLines, show
from bigkpca.runs.sizes_and_times import time_text

_DELAY = 2.0  # Seconds before anything is shown unasked, so that a grid search of short fits stays quiet.
_PAUSE = 0.2
_BAR, _WIDTH = 20, 64


@contextmanager
def progress_line(verbose: bool | None) -> Iterator[Progress]:
    """Yield a progress callback. Outside a terminal or notebook it logs lines, and only if `verbose`."""
    if verbose is not None and not verbose:
        yield quietly
    elif _is_watched():
        line = _Line(time.monotonic() + (0 if verbose else _DELAY))
        try:
            yield line
        finally:
            line.clear()
    else:
        yield ProgressLines() if verbose else quietly


def _is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or Console().is_jupyter)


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
