"""Telling whether the process that left a mark in a run is still there, without storing a host's name."""

import os
import socket
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

SILENCE = 60.0
"""After so many seconds without a new mark, a process on another machine is taken for dead."""


def mark() -> dict[str, Any]:
    """Make a record that identifies this process and the present time."""
    return {"machine": _machine(), "pid": os.getpid(), "started": psutil.Process().create_time(), "time": time.time()}


def is_here(left: dict[str, Any]) -> bool:
    return left["machine"] == _machine()


def is_mine(left: dict[str, Any]) -> bool:
    return is_here(left) and left["pid"] == os.getpid()


def is_alive(left: dict[str, Any]) -> bool:
    if not is_here(left):
        return time.time() - left["time"] < SILENCE
    try:
        process = psutil.Process(left["pid"])
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - left["started"]) < 2
    except psutil.Error:
        return False


def outlives(left: dict[str, Any], latest: Callable[[], object]) -> bool:
    """Whether the process is surely alive. One elsewhere is watched until `latest()` changes or it falls silent."""
    while is_alive(left):
        if is_here(left) or latest() != left:
            return True
        time.sleep(0.5)
    return False


def _machine() -> int:
    # Containers may share a host's name and yet not see its processes.
    namespace = Path("/proc/self/ns/pid")
    return zlib.crc32(f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else 0}".encode())
