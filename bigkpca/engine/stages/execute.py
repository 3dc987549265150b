"""Running the parts that have no receipt."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from bigkpca.engine.cluster.workers import Threads, Workers, stop_if_abandoned
from bigkpca.engine.stages.checking import ReceiptCheck
from bigkpca.engine.stages.checkpoint import Checkpoint
from bigkpca.engine.stages.memo import Memo
from bigkpca.engine.stages.receipts import Receipts
from bigkpca.engine.stages.stage import Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.documents import Documents
from bigkpca.engine.store.files import unsynced
from bigkpca.engine.store.ownership import METADATA, outside_other_runs
from bigkpca.jit import load_numba

SCRATCH = "scratch"
_SECONDS_PER_CALL = 0.2  # Quicker parts travel together, which spares the scheduler.


class Watcher(Protocol):
    def __call__(self, stage: Stage, done: float) -> None:
        """Hear how many of a stage's parts are done. Any thread may call."""


def pending(stage: Stage, store: Store) -> np.ndarray:
    """The parts without a receipt, ascending."""
    waiting = np.ones(stage.parts, bool)
    for part in Receipts(store, stage.name).done():
        waiting[part : part + 1] = False
    return np.flatnonzero(waiting)


def execute(stages: Sequence[Stage], store: Store, workers: Workers, memory: float, watch: Watcher) -> None:
    """Run every unfinished part of the stages, in order. `memory` is the bytes that one process has for its parts."""
    earlier = ReceiptCheck(store.prefix)
    for number, stage in enumerate(stages):
        parts, later = pending(stage, store), stages[number + 1 :]
        unused = stage.disposable and not any(len(pending(other, store)) for other in later)
        if len(parts) and not (unused and Receipts(store, stage.name).cleaned()):
            if not stage.exact:
                forget_stages(later, store)
            waits = not workers.local and not stage.runs_on_driver and any(other.runs_on_driver for other in later)
            watcher = _loading_numba(watch) if waits else watch
            _execute_stage(stage, parts, replace(store, check=earlier), workers, memory, watcher)
        if not stage.disposable:
            earlier = earlier.including(stage.name, range(stage.parts))
    drop_scratch([stage.name for stage in stages], store)


def _loading_numba(watch: Watcher) -> Watcher:
    """Let a driver that will compute later load Numba while the workers are under way."""

    def watching(stage: Stage, done: float) -> None:
        watch(stage, done)
        if done:
            load_numba()

    return watching


def drop_scratch(stages: Iterable[str], store: Documents) -> None:
    scratch = store.within(SCRATCH)
    keys = outside_other_runs(store.files.keys(store.prefix + SCRATCH))
    for name in {key.removeprefix(scratch.prefix).partition("/")[0] for key in keys} & set(stages):
        scratch.delete(name)
    if (group := scratch.prefix + METADATA) in keys and store.is_sealed(group):
        store.files.delete(group)


def forget_stages(stages: Sequence[Stage], store: Documents) -> None:
    """Mark stages as not begun, since what they were built on will be done again."""
    for stage in reversed(stages):
        store.delete(f"{SCRATCH}/{stage.name}")
        Receipts(store, stage.name).forget()


def parts_together(stage: Stage, workers: Workers, memory: float) -> int:
    """How many parts one process runs at once.

    Finished parts count too. So a resumed part gets the same threads and memory, and its sums round alike.
    """
    fitting = int(memory // max(stage.cost.memory, 1))
    return 1 if stage.runs_on_driver else max(1, min(workers.slots_per_process, stage.parts, fitting))


def _execute_stage(
    stage: Stage, parts: np.ndarray, store: Store, workers: Workers, memory: float, watch: Watcher
) -> None:
    together = parts_together(stage, workers, memory)
    done, under_way = stage.parts - len(parts), dict[int, float]()

    def report(part: int, share: float) -> None:
        under_way[part] = share
        watch(stage, done + sum(under_way.copy().values()))

    threads = Threads(workers.slots_per_process // together, int(memory / together))
    call = _Call(stage, store, threads, Memo())
    if stage.runs_on_driver or workers.local:
        call = replace(call, pass_workers=workers if stage.runs_on_driver else None, report=report)
    hosts = Threads(1) if stage.runs_on_driver else workers
    watch(stage, done)
    try:
        with blas_threads(threads.slots), closing(hosts.map(call, _batches(stage, parts, hosts), together)) as results:
            for batch in results:
                done += len(batch)
                for part in batch:
                    under_way.pop(part, None)
                watch(stage, done)
    finally:
        call.memo.clear()


def _batches(stage: Stage, parts: np.ndarray, workers: Workers) -> Iterator[list[int]]:
    if stage.lengths:
        parts = parts[np.argsort(-np.array(stage.lengths)[parts], kind="stable")]
    seconds = stage.cost.seconds / stage.parts + 0.003
    size = max(1, min(int(_SECONDS_PER_CALL / seconds), len(parts) // (8 * workers.slots)))
    return (parts[start : start + size].tolist() for start in range(0, len(parts), size))


@dataclass(frozen=True)
class _Call:
    stage: Stage
    store: Store
    threads: Threads
    memo: Memo
    pass_workers: Workers | None = None
    report: Callable[[int, float], None] | None = None

    @property
    def label(self) -> str:
        """Names its tasks on a cluster."""
        return self.stage.name

    def __call__(self, batch: list[int]) -> list[int]:
        if self.report is None:
            blas_threads(self.threads.slots)
        for index in batch:
            stop_if_abandoned()
            self._run(index)
        return batch

    def _run(self, index: int) -> None:
        store, scratch = self.store.recording(), f"{SCRATCH}/{self.stage.name}/{index}"
        if self.stage.disposable:
            store = replace(store, files=unsynced(store.files))
        checkpoint = Checkpoint(replace(self.store, check=None).within(scratch))
        part = Part(index, store, checkpoint, self.threads, self.pass_workers or self.threads, self.memo)
        if report := self.report:
            part = replace(part, report=lambda share: report(index, share))
        self.stage.work(part)
        Receipts(store, self.stage.name).write(index, store.written or {})
        self.store.delete(scratch)


def blas_threads(count: int, solving: bool = True) -> Any:
    """Limit the whole process's BLAS threads: for good, or until the end of a `with` block."""
    if solving:
        # SciPy has a BLAS of its own, and a controller misses libraries that load later.
        import scipy.linalg  # noqa: F401
    return _controller("scipy.linalg" in sys.modules).limit(limits=count, user_api="blas")


@cache
def _controller(with_scipy: bool) -> ThreadpoolController:
    return ThreadpoolController()
