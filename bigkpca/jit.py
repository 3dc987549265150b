"""Numba compilation with a disk cache that is safe between processes.

Numba's own cache has two faults. Two processes that fill it at once can pair one signature with another's code, and
it misses a change to a called function in another file. So every load and save holds a file lock, and the cache's
folder is named after all the source that a function can reach.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
_njit: Any = partial(numba.njit, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


def inner(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, _njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """Like `inner`, for a few lines in a hot loop."""
    return cast(Function, _njit(inline="always")(function))


def compiled(function: Function) -> Function:
    """Compile a serial, GIL-free function at its first call with each signature, and keep the code on disk."""
    dispatcher = _njit(no_cfunc_wrapper=True)(function)
    plain_compile = dispatcher.compile

    def compile_under_lock(signature: Any) -> Any:
        # The compiler's lock comes first in every thread, so the two locks cannot deadlock.
        with global_compiler_lock:
            folder = _cache_folder(function.__module__)
            if folder is None:
                return plain_compile(signature)
            with FileLock(folder / "lock", is_singleton=True):
                numba.config.reload_config()
                default, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
                try:
                    dispatcher.enable_caching()
                finally:
                    numba.config.CACHE_DIR = default  # type: ignore[attr-defined]
                return plain_compile(signature)

    dispatcher.compile = compile_under_lock
    return cast(Function, dispatcher)


@cache
def _cache_folder(module: str) -> Path | None:
    """The writable folder for a module's compiled code, or None. Numba itself keys entries by processor."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {np.__version__}".encode())
    for name in sorted(_reachable_modules(module, {__name__})):
        source = Path(str(sys.modules[name].__file__))
        digest.update(source.read_bytes() + str(source.stat().st_mtime_ns).encode())
    folder = Path(os.environ.get("BIGKPCA_CACHE") or user_cache_path("bigkpca")) / digest.hexdigest()[:20]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _reachable_modules(module: str, seen: set[str]) -> set[str]:
    seen.add(module)
    for value in vars(sys.modules[module]).values():
        if isinstance(value, Dispatcher) and value.py_func.__module__ not in seen:
            _reachable_modules(value.py_func.__module__, seen)
    return seen
