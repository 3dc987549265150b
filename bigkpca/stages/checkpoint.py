"""A solver's state, saved now and then so that a killed part does not start again."""

import os
import time
from contextlib import suppress
from typing import Any

import numpy as np

from bigkpca.errors import DamageError
from bigkpca.store.arrays import Store

State = dict[str, Any]
"""Arrays and JSON values, by name."""


class Checkpoint:
    """Saves go to two slots in turn, and a pointer moves last. `store` also takes whatever else the solver spills."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._interval = float(os.environ.get("BIGKPCA_CHECKPOINT_SECONDS", "30"))
        self._next = time.monotonic() + self._interval
        self._slot = 0

    def within(self, name: str) -> "Checkpoint":
        """A separate checkpoint for one step of the work, which falls due when this one does."""
        inner = Checkpoint(self.store.within(name))
        inner._next = self._next
        return inner

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    def load(self) -> State | None:
        """The last state saved, unless there is none or it is damaged."""
        with suppress(DamageError):
            pointer = self.store.document("latest")
            self._slot = pointer["slot"]
            return pointer["values"] | {name: self.store.read(f"{self._slot}/{name}") for name in pointer["arrays"]}
        return None

    def save(self, **state: Any) -> None:
        started, slot = time.monotonic(), 1 - self._slot
        arrays = [name for name, value in state.items() if isinstance(value, np.ndarray)]
        for name in arrays:
            self.store.write(f"{slot}/{name}", state[name])
        values = {name: value for name, value in state.items() if name not in arrays}
        self.store.write_document("latest", {"slot": slot, "arrays": arrays, "values": values})
        self.store.delete(str(self._slot))
        # On a slow store, saving must not crowd out the work.
        self._slot, self._next = slot, time.monotonic() + max(self._interval, 5 * (time.monotonic() - started))
