"""Sparing deep calls a cost of CPython's stack of frames."""

from collections.abc import Callable

_SLOTS = 1 << 15


def call_with_room(function: Callable[[], object]) -> None:
    """Call a function with 256 kB of room for the frames below it.

    CPython maps that room in blocks of 16 kB, and frees a block as soon as it is empty. A loop that calls across the
    end of one pays a page fault for each call, which can be a fifth of the time of imports. A frame that declares a
    large stack gets a block of twice its size.
    """

    def call() -> None:
        function()

    call.__code__ = call.__code__.replace(co_stacksize=_SLOTS)
    call()
