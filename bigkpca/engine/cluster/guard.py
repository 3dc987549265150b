"""What a worker does around each call. The scheduler imports this too, so it stays light."""

import hashlib
import pickle
import threading
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from distributed import get_worker

from bigkpca.engine.cluster.limits import usable_memory
from bigkpca.engine.cluster.workers import abandoned_when, stop_if_abandoned
from bigkpca.errors import UserError
from bigkpca.heap import share_one_heap

_gates: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_gates_lock = threading.Lock()


class Terms(NamedTuple):
    """What the calls of one `map` share. Functions stay pickled until the worker is known to have the same code."""

    source: str
    check: bytes | None
    function: bytes
    token: str
    width: int
    memory: int
    """The bytes a process for which `width` was chosen."""


@cache
def source_hash() -> str:
    """Hash the package's source, since a version number would miss an edited checkout."""
    package, digest = Path(__file__).parents[2], hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        digest.update(name.encode() + (package / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def worker_memory(limit: int | None) -> int:
    """Give the bytes that a worker's parts may use. Dask pauses a worker at 80% of its limit."""
    return int(0.75 * (limit or 0)) or usable_memory()


def vet(source: str, check: bytes | None, dask_worker: Any) -> None:
    """Raise unless this worker has the driver's code and passes its check."""
    _vet(source, check, dask_worker.address)


@lru_cache(maxsize=16)
def _vet(source: str, check: bytes | None, address: str) -> None:
    if source_hash() != source:
        raise UserError(
            f"The worker {address} has other code than this driver ({source_hash()} against {source}). "
            "Install the same bigkpca on both, restart the worker, and try again."
        )
    share_one_heap()
    try:
        if check:
            pickle.loads(check)()
    except UserError as error:
        raise UserError(f"The worker {address} cannot use the run. {error}") from None


def load_code(module: str) -> None:
    """Import a module, Arrow and Numba, which would otherwise delay this worker's first call by a second or two."""
    from bigkpca.jit import load_numba

    import_module(module)
    import_module("pyarrow")
    load_numba()


def guarded(fields: list[Any], key: str, item: bytes) -> Any:
    """Run one call on a worker. Workers may join at any time, so each is vetted at its first call."""
    terms, worker = Terms(*fields), get_worker()
    vet(terms.source, terms.check, worker)

    def unwanted() -> bool:
        task = worker.state.tasks.get(key)
        return task is None or task.state == "cancelled" or worker.status.name in ("closing", "closed")

    with _gate(terms, worker), abandoned_when(unwanted):
        stop_if_abandoned()
        return pickle.loads(terms.function)(pickle.loads(item))


def _gate(terms: Terms, worker: Any) -> threading.Semaphore:
    """Lets `width` calls in at once, or fewer on a worker that has less memory than was planned for."""
    share = min(1, worker_memory(worker.memory_manager.memory_limit) / terms.memory)
    width = max(1, int((terms.width or worker.state.nthreads) * share))
    with _gates_lock:
        return _gates.setdefault(terms.token, threading.Semaphore(width))
