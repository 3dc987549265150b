"""A stage, and what one of its parts is given."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from bigkpca.cluster.workers import Threads, Workers, stop_if_abandoned
from bigkpca.stages.checkpoint import Checkpoint
from bigkpca.stages.memo import Memo
from bigkpca.store.arrays import Store

Value = TypeVar("Value")


@dataclass(frozen=True)
class Cost:
    """An estimate: core-seconds and disk bytes for all parts, and the least memory in which one part can run."""

    seconds: float = 0
    memory: float = 0
    disk: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        """One piece of work after another."""
        return Cost(self.seconds + other.seconds, max(self.memory, other.memory), self.disk + other.disk)


@dataclass(frozen=True)
class Part:
    index: int
    store: Store
    """All output goes here, and the receipt lists it."""
    checkpoint: Checkpoint
    """Deleted when the part is done."""
    threads: Threads
    """This part's share of its process: `threads.map`, `threads.slots` and `threads.memory`."""
    workers: Workers
    """Where a steering part sends its passes. For any other part, the same as `threads`."""
    memo: Memo
    report: Callable[[float], None] = field(default=lambda share: None)

    def progress(self, share: float) -> None:
        """Say how much of a long part is done. Call it at least every few seconds: it is also where Ctrl-C lands."""
        stop_if_abandoned()
        self.report(min(share, 1.0))

    def step(self, name: str, start: float, stop: float) -> "Part":
        """The part as one of its steps sees it, with a checkpoint and a stretch of the progress bar of its own."""
        return replace(
            self,
            checkpoint=self.checkpoint.within(name),
            report=lambda share: self.report(start + share * (stop - start)),
        )

    def reserving(self, size: float) -> "Part":
        """The part with less memory, for a step that runs while `size` bytes are held."""
        return replace(self, threads=replace(self.threads, memory=int(self.threads.memory - size)))

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Make a value once for all the parts of this stage that run in this process."""
        return self.memo.get(key, make)


@dataclass(frozen=True)
class Stage:
    """`work` runs once for each part, or again after a failure. It is pickled, so it holds no data.

    It may read what any earlier stage wrote.
    """

    name: str
    parts: int
    work: Callable[[Part], None]
    cost: Cost = field(default_factory=Cost)
    steers: bool = False
    """Parts run in the driver, one after another, and spread their own passes over the workers."""
    exact: bool = False
    """A part always writes the same bytes, so redoing it leaves later stages valid."""
    disposable: bool = False
    """Only later stages read its output, which is the node of the same name. `clean` drops it."""
