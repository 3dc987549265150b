"""Values that the parts of one stage share within a process."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import uuid4

Value = TypeVar("Value")

# A worker cannot tell when a stage has ended, so it keeps only what the latest few have asked for.
_STAGES_KEPT = 1
_VALUES_KEPT = 4

_lock = threading.Lock()
_stages: OrderedDict[str, OrderedDict[Hashable, "_Entry"]] = OrderedDict()


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    values: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Memo:
    """A handle that can be pickled. Each process makes the values for itself."""

    scope: str = field(default_factory=lambda: uuid4().hex)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with _lock:
            entries = _recent(_stages, self.scope, OrderedDict(), _STAGES_KEPT)
            entry = _recent(entries, key, _Entry(), _VALUES_KEPT)
        with entry.lock:
            if not entry.values:
                entry.values.append(make())
            return entry.values[0]

    def clear(self) -> None:
        with _lock:
            _stages.pop(self.scope, None)


def _recent(cache: OrderedDict[Any, Value], key: Hashable, default: Value, kept: int) -> Value:
    value = cache.setdefault(key, default)
    cache.move_to_end(key)
    if len(cache) > kept:
        cache.popitem(last=False)
    return value
