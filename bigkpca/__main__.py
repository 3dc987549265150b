"""The `bigkpca` command, and `python -m bigkpca`."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bigkpca.frames import call_with_room
from bigkpca.stopping import stopped_by_signals

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def _spare_imports_from_collection() -> None:
    """Imports make objects that live to the end. Scanning them again and again takes a third of a short command."""
    usual = gc.get_threshold()

    def resume(phase: str, info: dict[str, int]) -> None:
        gc.freeze()
        gc.set_threshold(*usual)
        gc.callbacks.remove(resume)

    gc.set_threshold(200_000)
    gc.callbacks.append(resume)
    atexit.register(gc.freeze)


def _share_one_heap() -> None:
    """By default glibc gives each thread a heap, and each keeps its freed arrays, which `--memory` cannot foresee.

    The one heap keeps room for a few tiles, so that their pages are not given back and cleared again for each.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # Other C libraries may lack the function.
            tune = ctypes.CDLL(None).mallopt
            tune(_M_ARENA_MAX, 1)
            tune(_M_MMAP_THRESHOLD, 32 << 20)
            tune(_M_TRIM_THRESHOLD, 96 << 20)


@contextmanager
def _quick_exit() -> Iterator[None]:
    """After a success, and all other exit handlers, leave without freeing each object and library in turn."""

    def leave() -> None:
        with suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    atexit.register(leave)
    try:
        yield
    except BaseException as ending:
        if not isinstance(ending, SystemExit) or ending.code:
            atexit.unregister(leave)
        raise


def main() -> None:
    _share_one_heap()
    _spare_imports_from_collection()
    with _quick_exit(), stopped_by_signals():
        # Imported here, so that Ctrl-C is clean during imports too.
        from bigkpca import cli

        call_with_room(cli.main)


if __name__ == "__main__":
    main()
