"""Compiled code on disk, safe between processes.

Numba's own cache can pair one signature with another's code when two processes fill it at once, and it misses a change
in another file. Here each entry is one checked file, named after all that went into it, so it is right without a lock.
Any trouble, whether from the disk or from Numba's private API, only means compiling again.
"""

import os
import pickle
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from llvmlite.binding import add_symbol, address_of_symbol
from platformdirs import user_cache_path

from bigkpca.jit.fingerprint import fingerprint

_PATIENCE = 20.0  # Seconds to wait for another process that is compiling the same entry.

chores: list[Callable[[], bool]] = []
"""To call in place of that wait, for as long as they return True."""


def cache_folder() -> Path:
    return Path(os.environ.get("BIGKPCA_CACHE") or user_cache_path("bigkpca"))


class DiskCache:
    """Stands in for a dispatcher's cache. Numba calls it under the compiler's lock."""

    def __init__(self, dispatcher: Any, replaced: Any) -> None:
        self._dispatcher, self._replaced = dispatcher, replaced
        self._turns = ExitStack()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._replaced, name)

    def load_overload(self, *arguments: Any, **others: Any) -> Any:
        with suppress(Exception):
            signature, context = arguments
            entry = self._entry(signature, context)
            if not entry.exists():
                self._await_turn(entry)
            result = _load(entry, context)
            self._turns.close()
            return result
        return None

    def save_overload(self, *arguments: Any, **others: Any) -> None:
        with suppress(Exception), self._turns:
            signature, result = arguments
            _save(self._entry(signature, result.target_context), result)

    def is_open(self, signature: Any) -> bool:
        """Whether the code is neither in the cache nor on its way there."""
        entry = self._entry(signature, self._dispatcher.targetctx)
        return not entry.exists() and not _is_taken(entry)

    def _entry(self, signature: Any, context: Any) -> Path:
        name = fingerprint(self._dispatcher, signature, context.codegen().magic_tuple())
        return cache_folder() / f"{self._dispatcher.__name__}-{name}"

    def _await_turn(self, entry: Path) -> None:
        while _is_taken(entry) and any(chore() for chore in chores):
            pass
        with suppress(OSError, NotImplementedError):
            self._turns.enter_context(_lock(entry, _PATIENCE))


def _lock(entry: Path, timeout: float) -> Any:
    """The lock only spares work. It is never a marker file, which a killed process would leave behind."""
    from filelock import FileLock

    entry.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(f"{entry}.lock", timeout=timeout, fallback_to_soft=False)


def _is_taken(entry: Path) -> bool:
    try:
        with _lock(entry, 0):
            return False
    except (OSError, NotImplementedError) as error:
        return isinstance(error, TimeoutError)


def _load(entry: Path, context: Any) -> Any:
    from numba.core.compiler import CompileResult
    from numba.core.runtime import _nrt_python  # type: ignore[attr-defined]

    # The checksum keeps damaged machine code from running.
    needed, state = pickle.loads(zlib.decompress(entry.read_bytes()))
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
    # Readying the whole compiler takes longer than a short command, and few functions need what it defines.
    if not all(map(address_of_symbol, needed)):
        context.refresh()
    return CompileResult._rebuild(context, *state)


class _WithoutGlobals:
    """A callee's environment. Machine code never reads its globals, and loading them would import much of Numba."""

    def __init__(self, environment: Any) -> None:
        self.rebuild, (_, *self.rest) = environment.__reduce__()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.rebuild, ("builtins", *self.rest)


def _save(entry: Path, result: Any) -> None:
    from numba.core.serialize import dumps

    if result.lifted or result.library.has_dynamic_globals:
        return  # The code holds addresses in this process.
    module = result.library._final_module
    declared = [symbol.name for symbol in (*module.functions, *module.global_variables) if symbol.is_declaration]
    needed = [name for name in declared if not name.startswith("llvm.")]
    *state, environments = result._reduce()
    state.append(tuple(map(_WithoutGlobals, environments)))
    partial = entry.with_name(f"{uuid4().hex}.partial")
    try:
        partial.write_bytes(zlib.compress(dumps((needed, state)), 1))
        partial.replace(entry)
    finally:
        partial.unlink(missing_ok=True)
