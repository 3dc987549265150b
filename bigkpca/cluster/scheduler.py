"""Workers on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from distributed import Client

from bigkpca.cluster.workers import Item, Result, in_order, usable_memory
from bigkpca.errors import UserError

PATIENCE = 60
"""Seconds to wait for a scheduler, and then for its first worker."""


@dataclass(frozen=True)
class Cluster:
    client: Client
    memory: int
    slots_a_process: int
    local = False

    @classmethod
    def of(cls, client: Client, memory: int | None = None) -> "Cluster":
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise UserError(f"No worker joined {client.scheduler.address} within {PATIENCE} s.") from None
        workers: Any = client.scheduler_info(n_workers=-1)["workers"].values()
        # Dask pauses a worker at 80% of its limit.
        least = min(int(0.75 * worker["memory_limit"]) or usable_memory() for worker in workers)
        return cls(client, min(least, memory or least), max(worker["nthreads"] for worker in workers))

    @property
    def slots(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], width: int = 0
    ) -> Generator[Result, None, None]:
        return in_order(lambda item: self.client.submit(function, item, pure=False), items, 4 * self.slots + 8)


@contextmanager
def connect(address: str, memory: int | None = None) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except OSError:
        raise UserError(f"No Dask scheduler answered at {address} within {PATIENCE} s.") from None
    with client:
        yield Cluster.of(client, memory)
