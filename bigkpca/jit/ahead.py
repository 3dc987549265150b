"""Compiling on idle cores what a task will probably need, since one process compiles one function at a time.

`usual_calls.jsonl` lists each task's calls, slowest first. Other processes compile them into the cache, each taking the
next that nobody has. The list only saves time: a call that it lacks is compiled when it is made.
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

from bigkpca.frames import call_with_room
from bigkpca.jit.cache import cache_folder, chores
from bigkpca.jit.signatures import from_json, name_of

USUAL_CALLS = Path(__file__).with_name("usual_calls.jsonl")


def usual_calls(task: str) -> list[tuple[str, Any]]:
    """Each function's name, and its signature as JSON."""
    calls = map(json.loads, USUAL_CALLS.read_text("utf-8").splitlines())
    return [(name, signature) for owner, name, signature in calls if owner == task]


def _compile_next(calls: list[tuple[str, Any]]) -> bool:
    """Take one call off the list, and compile it if nobody has begun to. False if none is left."""
    if not calls:
        return False
    name, kinds = calls.pop(0)
    with suppress(Exception):
        function, signature = resolve_name(name), tuple(from_json(kinds))
        if function._cache.is_open(signature):
            function.compile(signature)
    return True


class _Team(event.Listener):
    """Starts the processes when a usual function proves not to be in the cache, unless they have been."""

    def __init__(self, task: str, count: int, endings: ExitStack) -> None:
        self.task, self.unstarted, self.endings = task, count, endings
        self.calls = usual_calls(task)
        self.nested: list[bool] = []
        """For each compilation under way, whether garbage was collected before it."""

    def start(self) -> None:
        while self.unstarted:
            self.unstarted -= 1
            command, quiet = [sys.executable, "-P", "-m", __name__, self.task], subprocess.DEVNULL
            process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            self.endings.callback(self.endings.enter_context(process).kill)

    def on_start(self, compiling: Any) -> None:
        # The compiler makes many objects and little garbage.
        self.nested.append(gc.isenabled())
        gc.disable()
        with suppress(Exception):
            if name_of(compiling.data["dispatcher"]) in dict(self.calls):
                self.start()

    def on_end(self, compiling: Any) -> None:
        if self.nested and self.nested.pop():
            gc.enable()

    def lend_a_hand(self) -> bool:
        # In the midst of a function, the next call might need that very function.
        return not self.nested and _compile_next(self.calls)


@contextmanager
def compiling_ahead(task: str, processes: int) -> Iterator[None]:
    with ExitStack() as endings, event.install_listener("numba:compile", team := _Team(task, processes, endings)):
        chores.append(team.lend_a_hand)
        endings.callback(chores.remove, team.lend_a_hand)
        with suppress(OSError):
            # On a first use they need not wait for this process's imports.
            if processes and team.calls and not any(cache_folder().glob(f"{team.calls[0][0].partition(':')[2]}-*")):
                team.start()
        yield


def _compile_all() -> None:
    gc.disable()
    left = usual_calls(sys.argv[1])
    while _compile_next(left):
        pass


if __name__ == "__main__":
    call_with_room(_compile_all)
