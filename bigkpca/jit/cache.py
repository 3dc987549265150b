"""Compiled code on disk, safe between processes.

Numba's own cache can pair one signature with another's code when two processes fill it at once, and it misses a change
in another file. Here each entry is one checked file, named after all that went into it, so it is right without a lock.
Any trouble, whether from the disk or from Numba's private API, only means compiling again.
"""

import os
import pickle
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from platformdirs import user_cache_path

from bigkpca.jit.fingerprint import fingerprint

_LOCK_TIMEOUT = 20.0  # This many seconds are spent waiting for another process that is compiling the same entry.


def cache_folder() -> Path:
    return Path(os.environ.get("BIGKPCA_CACHE") or user_cache_path("bigkpca"))


class DiskCache:
    """Stands in for a dispatcher's cache. Numba calls it under the compiler's lock."""

    def __init__(self, dispatcher: Any, replaced: Any) -> None:
        self._dispatcher, self._replaced = dispatcher, replaced
        self._locks = ExitStack()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._replaced, name)

    def load_overload(self, *arguments: Any, **others: Any) -> Any:
        with suppress(Exception):
            signature, context = arguments
            entry = self.entry(signature, context)
            if not entry.exists():
                self._lock(entry)
            result = _load(entry, context)
            self._locks.close()
            return result
        return None

    def save_overload(self, *arguments: Any, **others: Any) -> None:
        with suppress(Exception), self._locks:
            signature, result = arguments
            _save(self.entry(signature, result.target_context), result)

    def entry(self, signature: Any, context: Any) -> Path:
        """Return the file that holds, or would hold, the code for this signature."""
        name = fingerprint(self._dispatcher, signature, context.codegen().magic_tuple())
        return cache_folder() / f"{self._dispatcher.__name__}-{name}.numba"

    def _lock(self, entry: Path) -> None:
        """Wait for any process that is compiling the entry, and make later ones wait. This only spares work."""
        from filelock import FileLock

        with suppress(OSError, NotImplementedError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            # A soft lock is a marker file, which a killed process would leave behind.
            self._locks.enter_context(FileLock(f"{entry}.lock", timeout=_LOCK_TIMEOUT, fallback_to_soft=False))


def _load(entry: Path, context: Any) -> Any:
    from numba.core.compiler import CompileResult

    # The checksum of zlib keeps damaged machine code from running.
    state = pickle.loads(zlib.decompress(entry.read_bytes()))
    context.refresh()
    return CompileResult._rebuild(context, *state)


def _save(entry: Path, result: Any) -> None:
    from numba.core.serialize import dumps

    if result.lifted or result.library.has_dynamic_globals:
        return  # The code holds addresses in this process.
    partial = entry.with_name(f"{uuid4().hex}.partial")
    try:
        partial.write_bytes(zlib.compress(dumps(result._reduce()), 1))
        partial.replace(entry)
    finally:
        partial.unlink(missing_ok=True)
