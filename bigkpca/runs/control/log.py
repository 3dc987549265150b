"""A run's log, which is kept in the run. Runs get shared, so it names no host and no absolute path."""

import re
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from bigkpca.engine.store.documents import Documents
from bigkpca.engine.store.files import Files
from bigkpca.errors import DamageError
from bigkpca.runs.sizes_and_times import time_text

if TYPE_CHECKING:
    from bigkpca.engine.stages.stage import Stage

LOG = "control/log"
_LINES_KEPT = 2000
_SECONDS_PER_LINE = 15

_ADDRESS = re.compile(r"\b\w+://\S*[^\s.,:)'\"]|\b\d{1,3}(\.\d{1,3}){3}\b")
_FOLDERS = re.compile(r"(?<![\w./])(?:[A-Za-z]:\\|~?/)(?:[^/\\\n\"':]*[^/\\\s\"':][/\\])*(?=\S)")


def portable(text: str, files: Files) -> str:
    """Remove whatever tells where the run was made. Of a path, only the last name stays."""
    if "/" in str(files) or "\\" in str(files):  # A bare name, such as `run`, may also be an ordinary word.
        text = re.sub(rf"(?<![\w/.-]){re.escape(str(files))}(?![\w-])", "RUN", text)
    text = _FOLDERS.sub("", _ADDRESS.sub("ADDRESS", text))
    return re.sub(rf"\b{re.escape(socket.gethostname())}\b", "HOST", text)


def read_log(files: Files) -> tuple[int, list[str]]:
    """Return the number of old lines that were dropped, and the lines that remain."""
    with suppress(DamageError):
        log = Documents(files).document(LOG)
        return log.get("dropped", 0), log.get("lines", [])
    return 0, []


class Log:
    """A buffer of log lines, to which any thread may add. S3 cannot append, so `flush` rewrites the whole log."""

    def __init__(self, files: Files) -> None:
        self._files, self._new = files, list[str]()

    def add(self, text: str) -> None:
        stamp = time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime())
        self._new.extend([f"{stamp} {line}" for line in portable(text, self._files).splitlines()])

    def flush(self) -> None:
        if new := self._new[:]:
            dropped, lines = read_log(self._files)
            lines += new
            content = {"dropped": dropped + max(0, len(lines) - _LINES_KEPT), "lines": lines[-_LINES_KEPT:]}
            Documents(self._files).write_document(LOG, content)
            del self._new[: len(new)]


def show(text: str, end: str = "\n") -> None:
    """Print to standard error, and ignore a closed stream, which must not make a run fail."""
    with suppress(OSError):
        print(text, end=end, file=sys.stderr, flush=True)


class ProgressLines:
    """Turns progress into a line now and then, and one at the end of each stage."""

    def __init__(self, say: Callable[[str], None] = show) -> None:
        self._say, self._lock = say, threading.Lock()
        self._stage, self._started, self._said, self._ended = "", 0.0, 0.0, False

    def __call__(self, stage: "Stage", done: float, seconds_left: float) -> None:
        with self._lock:
            now, share = time.monotonic(), done / stage.parts
            if stage.name != self._stage:
                self._stage, self._started, self._said, self._ended = stage.name, now, now, False
            if share >= 1 and not self._ended:
                self._ended = True
                self._say(f"{stage.name}: done in {time_text(now - self._started)}")
            elif share < 1 and now - self._said > _SECONDS_PER_LINE:
                self._said = now
                self._say(f"{stage.name}: {share:.0%}, {time_text(seconds_left)} left")
