"""Tuning the C library's heap, in the command's process and in a cluster's workers."""

import ctypes
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def share_one_heap() -> None:
    """By default glibc gives each thread a heap, and each keeps its freed arrays, which `--memory` cannot foresee.

    The one heap keeps room for a few tiles, so that their pages are not given back and cleared again for each.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # Other C libraries may lack the function.
            tune = ctypes.CDLL(None).mallopt
            tune(_M_ARENA_MAX, 1)
            tune(_M_MMAP_THRESHOLD, 32 << 20)
            tune(_M_TRIM_THRESHOLD, 96 << 20)
