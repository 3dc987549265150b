"""Starting and measuring whole processes."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import psutil

BIGKPCA = (str(Path(sys.executable).with_name("bigkpca")),)
"""The installed command, as users start it."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak: int
    """The most resident bytes that the watched processes held together."""
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 1 else 1}f} s, {self.peak / 1e9:.2f} GB"

    def table(self) -> pl.DataFrame:
        return pl.read_csv(self.output.encode(), separator="\t", quote_char=None, infer_schema=False)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bigkpca-benchmark-") as folder:
        yield Path(folder)


def write_table(path: Path, rows: pl.DataFrame) -> Path:
    rows.write_csv(path, separator="\t", quote_style="never")
    return path


def write_job(path: Path, task: str, rows: pl.DataFrame, lexicon: dict[str, Any], **tables: dict[str, Any]) -> Path:
    """Write a job file, and its lexicon beside it."""
    lines = [f'task = "{task}"']
    for name, keys in {
        "lexicon": {"path": write_table(path.with_suffix(".tsv"), rows).name} | lexicon,
        **tables,
    }.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def measure(*command: object, beside: list[psutil.Popen] | None = None, until: Any = None) -> Measured:
    """Run a command to its end, or kill it once `until()` holds. The memory of the processes `beside` it counts too."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start, peak, asked = time.perf_counter(), 0, 0.0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *(beside or ()))))
            if until and time.perf_counter() - asked > 2:
                asked = time.perf_counter()
                if until():
                    process.kill()
                    process.wait()
                    return Measured(time.perf_counter() - start, peak)
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed: {errors.read().decode()[-2000:]}")
        return Measured(seconds, peak, output.read().decode())


def bigkpca(*arguments: object, **options: Any) -> Measured:
    return measure(*BIGKPCA, *arguments, **options)


@contextmanager
def cluster(workers: int, memory: str = "auto") -> Iterator[tuple[str, list[psutil.Popen]]]:
    """A real scheduler and single-threaded workers on loopback: its address, and their processes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, loopback = f"tcp://127.0.0.1:{port}", "--host 127.0.0.1 --dashboard-address 127.0.0.1:0"
    worker = f"worker {address} --nthreads 1 --no-nanny --memory-limit {memory} {loopback}"
    commands = [f"scheduler --port {port} {loopback}", *[worker] * workers]
    processes = [psutil.Popen([sys.executable, "-m", "dask", *c.split()], stderr=subprocess.DEVNULL) for c in commands]
    try:
        from distributed import Client

        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
