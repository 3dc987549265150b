"""The decorators that compile functions with Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba

from bigkpca.jit.cache import DiskCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
_njit: Any = partial(numba.njit, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


def inner(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, _njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(function))


def borrowing(function: Function) -> Function:
    """Like `inner`, for a function that makes no array. It counts no references, which costs an atomic step each."""
    return cast(Function, _njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """Like `inner`, for a few lines in a hot loop."""
    return cast(Function, _njit(inline="always")(function))


def compiled(function: Function) -> Function:
    """Compile a serial, GIL-free function at its first call with each signature, and keep the code on disk."""
    dispatcher = _njit(no_cfunc_wrapper=True)(function)
    # Under NUMBA_DISABLE_JIT, or a Numba that keeps its cache elsewhere, there is none to replace.
    with suppress(AttributeError):
        dispatcher._cache = DiskCache(dispatcher, dispatcher._cache)
    return cast(Function, dispatcher)
