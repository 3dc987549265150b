"""The cores and memory that this process is allowed, by its machine, its control groups and its Slurm job.

Dask's `system` modules are slow to import, and read only the top control group's memory. A job's group lies below it.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups("cpu"):
        with suppress(ValueError):
            quota, period = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            limits.append(math.ceil(quota / period))
    limits.append(_slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE"))
    return min(filter(None, limits))


def usable_memory() -> int:
    """Give the bytes that this process may use, which is three quarters of the tightest limit."""
    limits = [
        psutil.virtual_memory().total,
        _slurm("MEM_PER_NODE") << 20,
        _slurm("MEM_PER_CPU") * (_slurm("CPUS_ON_NODE") or _slurm("CPUS_PER_TASK") or 1) << 20,
        _slurm("MEM_PER_GPU") * _slurm("GPUS_ON_NODE") << 20,
    ]
    for group in _groups("memory"):
        limits += _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")
    if hasattr(psutil, "RLIMIT_RSS"):
        limits += psutil.Process().rlimit(psutil.RLIMIT_RSS)
    return min(limit for limit in limits if limit > 0) * 3 // 4


def _slurm(name: str) -> int:
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control groups and of those above them, in version 1 or 2."""
    with suppress(OSError):
        for line in os.fsdecode(_MEMBERSHIPS.read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top, group = _GROUPS / (controllers and controller), Path(path.lstrip("/"))
                yield from (top / level for level in (group, *group.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """Read the limits in those of the files that exist. `max` and -1 stand for no limit."""
    words = []
    for file in files:
        with suppress(OSError):
            words += (group / file).read_bytes().split()
    return [int(word) for word in words if word.isdigit()]
