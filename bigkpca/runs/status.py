"""How a run is doing. The driver writes a heartbeat, and anyone may read it."""

import os
import socket
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import psutil

from bigkpca.errors import DamageError
from bigkpca.runs.manifest import Manifest
from bigkpca.stages.receipts import Receipts
from bigkpca.store.documents import Documents
from bigkpca.store.files import Files

_STATE = "control/state"
_BEAT = 2.0
_SILENCE = 60.0  # After this, a driver on another machine is taken for dead.


def status(files: Files) -> dict[str, Any]:
    """`state`, `stages` as `name`, `done` and `total`, and while it runs `seconds_left`."""
    manifest, store = Manifest.read(files), Documents(files)
    beat = last_beat(files)
    stages = [
        {"name": stage["name"], "done": sum(1 for _ in Receipts(store, stage["name"]).done()), "total": stage["total"]}
        for stage in manifest.stages
    ]
    state = beat["state"]
    needed = (s for s, planned in zip(stages, manifest.stages, strict=True) if not planned["disposable"])
    if state == "finished" and any(stage["done"] < stage["total"] for stage in needed):
        state = "interrupted"
    details = {key: beat[key] for key in ("seconds_left", "message") if beat.get(key) is not None}
    return {"state": state, "stages": stages, **details}


def last_beat(files: Files) -> dict[str, Any]:
    try:
        beat = Documents(files).document(_STATE)
    except DamageError:
        return {"state": "interrupted"}
    return {"state": "interrupted"} if beat["state"] in ("queued", "running") and not _alive(beat) else beat


def _machine() -> int:
    return zlib.crc32(socket.gethostname().encode())


def _alive(beat: dict[str, Any]) -> bool:
    if beat["machine"] != _machine():
        return time.time() - beat["time"] < _SILENCE
    try:
        process = psutil.Process(beat["pid"])
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - beat["started"]) < 2
    except psutil.Error:
        return False


@dataclass
class Heartbeat:
    files: Files
    state: str = "running"
    seconds_left: float | None = None
    _stop: threading.Event = field(default_factory=threading.Event)

    def write(self, message: str | None = None) -> None:
        beat = {"state": self.state, "time": time.time(), "message": message}
        if self.state in ("queued", "running"):
            process = {"machine": _machine(), "pid": os.getpid(), "started": psutil.Process().create_time()}
            beat |= {**process, "seconds_left": self.seconds_left and round(self.seconds_left)}
        Documents(self.files).write_document(_STATE, beat)

    @contextmanager
    def beating(self) -> Iterator["Heartbeat"]:
        """Beat until the block ends, and then record how it ended."""
        self.write()
        thread = threading.Thread(target=self._beat, daemon=True)
        thread.start()
        try:
            yield self
        except BaseException as error:
            self._stop.set()
            thread.join()
            self.state = "failed" if isinstance(error, Exception) else "interrupted"
            with suppress(OSError):
                self.write(str(error).replace(str(self.files), "RUN") or None)
            raise
        self._stop.set()
        thread.join()
        self.state = "finished"
        self.write()

    def _beat(self) -> None:
        while not self._stop.wait(_BEAT):
            with suppress(OSError):
                self.write()
