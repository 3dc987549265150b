"""A solver's state, saved now and then so that a killed part does not start again."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bigkpca.engine.store.arrays import Store
from bigkpca.errors import DamageError

State = dict[str, Any]
"""Arrays and JSON values, by name."""


@dataclass
class _Timer:
    interval: float = field(default_factory=lambda: float(os.environ.get("BIGKPCA_CHECKPOINT_SECONDS", "30")))
    start: float = field(default_factory=time.monotonic)
    least: float = 0


@dataclass
class Checkpoint:
    """Saves alternate between two slots, and a pointer is written last. `store` also takes what a solver spills."""

    store: Store
    _timer: _Timer = field(default_factory=_Timer)
    _slot: int = 0

    def within(self, name: str) -> "Checkpoint":
        """A separate checkpoint for one step of the work, on the same timer."""
        return Checkpoint(self.store.within(name), self._timer)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._timer.start >= max(self._timer.interval, self._timer.least)

    @property
    def saved(self) -> bool:
        """Whether anything on this timer has been saved, which shows that the work is long."""
        return self._timer.least > 0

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
        self._slot, self._timer.start = slot, time.monotonic()
        # On a slow store, saving must not crowd out the work.
        self._timer.least = 5 * (self._timer.start - started)
