"""Ending the command at once on Ctrl-C, SIGTERM or a cancellation.

A run survives SIGKILL at any moment, so nothing has to unwind. A `KeyboardInterrupt` would wait for compiled loops,
and be swallowed or turned into another error by imports and the compiler. Instead a thread hears the signal, does the
few last acts that were registered, and ends the process.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_GRACE = 5.0  # Seconds for the last acts, which may need a store that is gone.

_acts: list[Callable[[], object]] = []
_armed = threading.Event()
_ending = threading.Lock()


@contextmanager
def on_stop(act: Callable[[], object]) -> Iterator[None]:
    """If the command is stopped within the block, another thread calls `act`. Inner blocks go first."""
    _acts.append(act)
    try:
        yield
    finally:
        _acts.remove(act)


@contextmanager
def stopped_by_signals() -> Iterator[None]:
    """For the main thread of a command. A library leaves signals to its host."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    numbers = {number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN}
    for number in numbers:
        signal.signal(number, lambda number, frame: None)

    def listen() -> None:
        while (number := reader.recv(1)[0]) not in numbers:
            pass
        stop(128 + number)

    _armed.set()
    threading.Thread(target=listen, daemon=True).start()
    try:
        yield
    finally:
        # If a stop is under way, it has the last word. Otherwise nothing is left to protect.
        with _ending:
            for number in numbers:
                signal.signal(number, signal.SIG_DFL)


def stop(status: int) -> None:
    """End the command with this exit status. Outside `stopped_by_signals`, do nothing."""
    if _armed.is_set():
        _ending.acquire()
        acting = threading.Thread(target=_act, args=(_acts[::-1],), daemon=True)
        acting.start()
        acting.join(_GRACE)
        os._exit(status)


def _act(acts: list[Callable[[], object]]) -> None:
    for act in acts:
        with suppress(Exception):
            act()
