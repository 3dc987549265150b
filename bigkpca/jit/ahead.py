"""Compiling on idle cores what a task will probably need, since one process compiles one function at a time.

`usual_calls.jsonl` lists each task's calls in their order. Other processes compile them into the cache from the end,
until the run meets them. The list only saves time: a call that it lacks is compiled when it is made.
"""

import gc
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numba.core import event

from bigkpca.jit.signatures import from_json, name_of

USUAL_CALLS = Path(__file__).with_name("usual_calls.jsonl")


def usual_calls(task: str) -> list[tuple[str, Any]]:
    """Each function's name, and its signature as JSON."""
    calls = map(json.loads, USUAL_CALLS.read_text("utf-8").splitlines())
    return [(name, signature) for owner, name, signature in calls if owner == task]


class _Starter(event.Listener):
    """Starts the processes when a usual function proves not to be in the cache."""

    def __init__(self, task: str, count: int, endings: ExitStack) -> None:
        self.task, self.count, self.endings = task, count, endings
        self.names = {name for name, _ in usual_calls(task)}
        self.collecting: list[bool] = []

    def on_start(self, compiling: Any) -> None:
        # The compiler makes many objects and little garbage.
        self.collecting.append(gc.isenabled())
        gc.disable()
        with suppress(Exception):
            if name_of(compiling.data["dispatcher"]) in self.names:
                self.names = set()
                for number in range(self.count):
                    command = [sys.executable, "-P", "-m", __name__, self.task, str(number), str(self.count)]
                    quiet = subprocess.DEVNULL
                    process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
                    self.endings.callback(self.endings.enter_context(process).kill)

    def on_end(self, compiling: Any) -> None:
        if self.collecting and self.collecting.pop():
            gc.enable()


@contextmanager
def compiling_ahead(task: str, processes: int) -> Iterator[None]:
    with ExitStack() as endings, event.install_listener("numba:compile", _Starter(task, processes, endings)):
        yield


def _compile_share(task: str, number: int, count: int) -> None:
    gc.disable()
    for name, signature in usual_calls(task)[::-1][number::count]:
        with suppress(Exception):
            resolve_name(name).compile(tuple(from_json(signature)))


if __name__ == "__main__":
    _compile_share(sys.argv[1], *map(int, sys.argv[2:]))
