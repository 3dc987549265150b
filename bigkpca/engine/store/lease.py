"""A lock made of one object that is only ever replaced conditionally. Its holder renews it, or loses it."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from bigkpca.engine.store import process
from bigkpca.engine.store.locking import in_use
from bigkpca.errors import UserError
from bigkpca.stopping import on_stop

RENEWAL = 5.0

_given_up: set[str] = set()
"""Owners in this process that have ended, though an outage may have kept them from saying so."""


@dataclass
class Lease:
    run: str
    read: Callable[[], tuple[bytes, str] | None]
    """The object and its tag."""
    swap: Callable[[bytes, str | None], object]
    """Write the object, unless its tag is no longer this one. None stands for no object."""
    lost: bool = False
    _owner: str = field(default_factory=lambda: uuid4().hex)
    _ended: threading.Event = field(default_factory=threading.Event)
    _turn: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def held(self) -> Iterator[None]:
        holder, tag = self._holder()
        taken = bool(holder) and holder["owner"] not in _given_up
        if (taken and process.outlives(holder, lambda: self._holder()[0])) or not self._take(tag):
            raise in_use(self.run)
        threading.Thread(target=self._renew, daemon=True).start()
        try:
            with on_stop(self._release):
                yield
        finally:
            self._release()

    def _holder(self) -> tuple[dict[str, Any], str | None]:
        data, tag = self.read() or (b"", None)
        with suppress(ValueError):
            return json.loads(data), tag
        return {}, tag

    def _take(self, tag: str | None) -> bool:
        """Try to take the lease and read it back, since a retried write fails even if the first one succeeded."""
        self.swap(json.dumps({"owner": self._owner, **process.mark()}).encode(), tag)
        return self._holder()[0].get("owner") == self._owner

    def _renew(self) -> None:
        while not self._ended.wait(RENEWAL):
            with self._turn, suppress(UserError):
                holder, tag = self._holder()
                self.lost = holder.get("owner") != self._owner or not self._take(tag)

    def _release(self) -> None:
        self._ended.set()
        _given_up.add(self._owner)
        with self._turn, suppress(UserError):
            holder, tag = self._holder()
            if holder.get("owner") == self._owner:
                self.swap(b"", tag)
