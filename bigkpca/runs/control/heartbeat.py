"""The heartbeat that a driver writes into its run, where it also looks for a request to cancel."""

import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from uuid import uuid4

from bigkpca.engine.store import process
from bigkpca.engine.store.documents import Documents
from bigkpca.engine.store.files import Files
from bigkpca.engine.store.locking import in_use
from bigkpca.errors import DamageError, UserError
from bigkpca.runs.control.log import Log, portable
from bigkpca.stopping import on_stop, stop

STATE = "control/state"
ACTIVE = ("queued", "running")
_CANCEL = "control/cancel"
_POLL = 0.5
_POLLS_PER_BEAT = 4
_CANCELLED_STATUS = 130


def last_beat(files: Files) -> dict[str, Any]:
    """Read the run's state. It is "interrupted" if the record is damaged or its driver is dead."""
    try:
        beat = Documents(files).document(STATE)
    except DamageError:
        return {"state": "interrupted"}
    return {"state": "interrupted"} if beat["state"] in ACTIVE and not process.is_alive(beat) else beat


@contextmanager
def claim(files: Files) -> Iterator[None]:
    """Become the run's only driver. Some file systems lock only within one machine, so the beat is checked too."""
    with files.lock():
        beat = last_beat(files)
        if (
            beat["state"] in ACTIVE
            and not process.is_mine(beat)
            and process.outlives(beat, lambda: _latest(files, beat))
        ):
            raise in_use(files)
        yield


def _latest(files: Files, known: dict[str, Any]) -> dict[str, Any]:
    """Read the last beat again. If it has expired, return the `known` one, so that this is not taken for a new beat."""
    return beat if "time" in (beat := last_beat(files)) else known


def cancel(files: Files) -> bool:
    """Ask the driver to stop, wherever it is, and wait until it has. Return False if there is none."""
    if (beat := last_beat(files))["state"] not in ACTIVE:
        return False
    files.put(_CANCEL, beat["attempt"].encode())
    deadline = time.monotonic() + process.SILENCE
    while last_beat(files).get("attempt") == beat["attempt"]:
        if time.monotonic() > deadline:
            raise UserError(f"The driver of {files} does not answer. It will stop as soon as it reads the request.")
        time.sleep(0.1)
    # The driver lets go of the lock just after it says that it has stopped.
    while process.is_here(beat) and process.is_alive(beat) and time.monotonic() < deadline and _locked(files):
        time.sleep(0.1)
    files.delete(_CANCEL)
    return True


def _locked(files: Files) -> bool:
    with suppress(UserError), files.lock():
        return False
    return True


@dataclass
class Heartbeat:
    """Writes the driver's state and log every few seconds, from a thread of its own."""

    files: Files
    state: str = "running"
    seconds_left: float | None = None
    cancelled: bool = False
    _attempt: str = field(default_factory=lambda: uuid4().hex)
    _ended: threading.Event = field(default_factory=threading.Event)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def __post_init__(self) -> None:
        self.log = Log(self.files)

    def write(self, message: str | None = None) -> None:
        with self._lock:
            beat = {"state": self.state, "time": time.time(), "message": message and portable(message, self.files)}
            if self.state in ACTIVE:
                left = self.seconds_left and round(self.seconds_left)
                beat |= {**process.mark(), "attempt": self._attempt, "seconds_left": left}
            self.log.flush()
            Documents(self.files).write_document(STATE, beat)

    def enter(self, state: str, seconds_left: float | None = None) -> None:
        """Record a new state, unless the run has already ended."""
        with self._lock:
            if not self._ended.is_set():
                self.state, self.seconds_left = state, seconds_left
                self.write()

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise UserError(f"{self.files} was cancelled. To carry on, run `bigkpca resume {self.files}`.")

    @contextmanager
    def beating(self) -> Iterator["Heartbeat"]:
        """Beat until the block ends, and then record how it ended."""
        self.write()
        threading.Thread(target=self._beat, daemon=True).start()
        with on_stop(self._record_stop):
            try:
                yield self
            except BaseException as error:
                self._record_stop(error)
                raise
            self._end("finished")

    def _record_stop(self, error: BaseException | None = None) -> None:
        """Record that the run failed, was cancelled or was interrupted."""
        # If the store cannot be written, the missing beats will show that the run has stopped.
        with suppress(OSError, UserError):
            if self.cancelled or not isinstance(error, Exception):
                self._end("cancelled" if self.cancelled else "interrupted")
                return
            if not isinstance(error, UserError):
                self.log.add("".join(traceback.format_exception(error)))
            self._end("failed", str(error) or type(error).__name__)

    def _end(self, state: str, message: str | None = None) -> None:
        with self._lock:
            if not self._ended.is_set():
                self._ended.set()
                self.state = state
                self.log.add(f"{state}: {message}" if message else state)
                self.write(message)

    def _beat(self) -> None:
        for poll in count(1):
            if self._ended.wait(_POLL):
                return
            with self._lock, suppress(OSError, UserError):
                self.cancelled |= self.files.get(_CANCEL) == self._attempt.encode()
                if poll % _POLLS_PER_BEAT == 0 and not self._ended.is_set():
                    self.write()
            if self.cancelled:
                stop(_CANCELLED_STATUS)
