"""A stage, and what one of its parts is given."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from bigkpca.engine.cluster.workers import Threads, Workers, stop_if_abandoned
from bigkpca.engine.stages.checkpoint import Checkpoint
from bigkpca.engine.stages.memo import Memo
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import Overlay

Value = TypeVar("Value")


@dataclass(frozen=True)
class Cost:
    """An estimate: core-seconds and disk bytes for all parts, and the least memory in which one part can run."""

    seconds: float = 0
    memory: float = 0
    disk: float = 0
    optional_memory: float = 0
    """Further memory that a part uses if it may, rather than spill."""

    def __add__(self, other: "Cost") -> "Cost":
        """One piece of work after another."""
        memory, optional_memory = max(self.memory, other.memory), max(self.optional_memory, other.optional_memory)
        return Cost(self.seconds + other.seconds, memory, self.disk + other.disk, optional_memory)


@dataclass(frozen=True)
class Part:
    """One unit of a stage's work, with all that it needs in order to run."""

    index: int
    store: Store
    """All output goes here, and the receipt lists it."""
    checkpoint: Checkpoint
    """Deleted when the part is done."""
    threads: Threads
    """This part's share of its process: `threads.map`, `threads.slots` and `threads.memory`."""
    workers: Workers
    """The workers that a part on the driver spreads its passes over. For any other part, the same as `threads`."""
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

    def steps(self, count: int) -> Iterator[tuple[int, "Part"]]:
        """Yield `count` steps that each write their own output, skipping those that ended before an interruption."""
        ledger = Checkpoint(self.checkpoint.store.within("steps"))
        state = ledger.load() or {"done": 0, "written": {}}
        written = {} if self.store.written is None else self.store.written
        written.update(state["written"])
        for number in range(state["done"], count):
            self.progress(number / count)
            yield number, self.step(f"step-{number}", number / count, (number + 1) / count)
            if ledger.due or self.checkpoint.saved:
                ledger.save(done=number + 1, written=written)
                self.checkpoint.store.delete(f"step-{number}")

    def reserving(self, size: float) -> "Part":
        """The part with less memory, for a step that runs while `size` bytes are held."""
        return replace(self, threads=replace(self.threads, memory=int(self.threads.memory - size)))

    def shared(self, kind: str, name: Hashable, make: Callable[[], Value]) -> Value:
        """Make a value once for all the parts of this stage in this process. It replaces the last one of its kind."""
        return self.memo.get(kind, name, make)


def on_request_part(store: Store) -> Part:
    """A part for work done on request. What it writes stays in memory, so a read-only run serves too."""
    layered, threads = replace(store, files=Overlay(store.files)), Threads()
    return Part(0, layered, Checkpoint(layered.within("scratch/request")), threads, threads, Memo())


@dataclass(frozen=True)
class Stage:
    """A step of a run. `work` runs once for each part, or again after a failure. It is pickled, so holds no data.

    It may read what any earlier stage wrote.
    """

    name: str
    parts: int
    work: Callable[[Part], None]
    cost: Cost = field(default_factory=Cost)
    runs_on_driver: bool = False
    """Parts run in the driver, one after another, and spread their own passes over the workers."""
    exact: bool = False
    """A part always writes the same bytes, so redoing it leaves later stages valid."""
    disposable: bool = False
    """Only later stages read its output, which is the node of the same name. `clean` drops it."""
    lengths: tuple[float, ...] = ()
    """How long each part takes, if they differ. The longest start first, so that none is left to run alone."""

    @classmethod
    def of_unequal_parts(
        cls, name: str, costs: Sequence[Cost], work: Callable[[Part], None], runs_on_driver: bool = False
    ) -> "Stage":
        """Make a stage with one part for each of the `costs`."""
        return cls(
            name, len(costs), work, sum(costs, Cost()), runs_on_driver, lengths=tuple(cost.seconds for cost in costs)
        )


Progress = Callable[[Stage, float, float], None]
"""It gets a stage, the number of its parts that are done, and its seconds left. Any thread may call it."""


def quietly(stage: Stage, done: float, seconds_left: float) -> None:
    """Report nothing."""
