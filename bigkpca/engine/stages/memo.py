"""Values that the parts of one stage share within a process."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import uuid4

Value = TypeVar("Value")


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    values: dict[Hashable, Any] = field(default_factory=dict)


_lock = threading.Lock()
_slots: dict[str, dict[str, _Slot]] = {}


@dataclass(frozen=True)
class Memo:
    """A cache whose handle can be pickled. Each process makes the values for itself."""

    scope: str = field(default_factory=lambda: uuid4().hex)

    def get(self, kind: str, name: Hashable, make: Callable[[], Value]) -> Value:
        """Only the latest value of each kind is kept."""
        with _lock:
            if self.scope not in _slots:
                # A worker cannot tell that a stage has ended until the next one asks.
                _slots.clear()
                _slots[self.scope] = defaultdict(_Slot)
            slot = _slots[self.scope][kind]
        with slot.lock:
            if name not in slot.values:
                slot.values.clear()
                slot.values[name] = make()
            return slot.values[name]

    def clear(self) -> None:
        with _lock:
            _slots.pop(self.scope, None)
