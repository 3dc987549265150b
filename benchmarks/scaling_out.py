"""How much quicker a run gets on 1, 2, 4 and 8 machines: `python benchmarks/scaling_out.py [JOB...]`.

The machines are real Dask workers on loopback. They, the scheduler and the driver are each slowed to the same share of
a core, so that all fit on this machine without competing. Nothing else should run.
"""

import argparse
import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from harness import BIGKPCA, bigkpca, cluster, scratch, write_job
from lexicons import nouns, pronunciations

WORD = {"input": "singular"}
JOBS = {
    "factored": ("embed", nouns, 400_000, WORD, {"kernel": "subsequence(3, decay=0.5)", "components": 50}),
    "stored": ("embed", nouns, 60_000, WORD, {"components": 50, "route": "stored"}),
    "classify": ("classify", nouns, 2_000_000, WORD | {"target": "gender"}, {}),
    "markup": ("markup", pronunciations, 400_000, {"input": "phones", "target": "both", "symbols": "spaces"}, {}),
}
"""Each job's task, the generator and size of its lexicon, and its tables [lexicon] and [model]."""

_TICK = 0.02


@dataclass(frozen=True)
class Usage:
    """What one run took. Its wall-clock `seconds` are scaled back to machines of full speed."""

    seconds: float
    driver_seconds: float
    worker_seconds: float
    network_bytes: int


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


class Throttle:
    """Holds a process to a share of one core, by suspending it until it has paid for the time that it used."""

    def __init__(self, process: psutil.Process, share: float) -> None:
        self.process, self.share = process, share
        self.first = self.last = cpu_seconds(process)
        self.paid_at, self.suspended = time.monotonic(), False

    def tick(self) -> None:
        with suppress(psutil.NoSuchProcess):
            now, used = time.monotonic(), cpu_seconds(self.process)
            # An idle process earns credit for one reading of its clock, and no more.
            self.paid_at = max(self.paid_at, now - _TICK / self.share) + (used - self.last) / self.share
            self.last = used
            if self.suspended != (self.paid_at > now):
                self.suspended = not self.suspended
                (self.process.suspend if self.suspended else self.process.resume)()


def throttled_run(job: Path, out: Path, workers: int, share: float) -> Usage:
    with cluster(workers, "4GB") as (address, servers):
        # A small run first has each worker load its code, as on a cluster that is in use.
        bigkpca("run", job, "--out", f"{out}-warm", "--set", "lexicon.sample=40000", "--scheduler", address)
        sent, start = psutil.net_io_counters().bytes_sent, time.monotonic()
        command = [*BIGKPCA, "run", job, "--out", out, "--scheduler", address]
        driver = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        throttles = [Throttle(process, share) for process in (driver, *servers)]
        while driver.poll() is None:
            for throttle in throttles:
                throttle.tick()
            time.sleep(_TICK / 2)
        if driver.returncode:
            raise RuntimeError(f"{command} failed. See `bigkpca status {out}`.")
        of_driver, _, *of_workers = (throttle.last - throttle.first for throttle in throttles)
        seconds = (time.monotonic() - start) * share
        return Usage(seconds, of_driver, sum(of_workers), psutil.net_io_counters().bytes_sent - sent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--workers", nargs="+", type=int, default=[1, 2, 4, 8])
    options = parser.parse_args()
    print("| Job | Workers | Seconds | Against a local run | Driver's CPU | Workers' CPU | Network | Disk |")
    print("|---" * 8 + "|")
    for name in options.jobs:
        task, generate, size, lexicon, model = JOBS[name]
        with scratch() as folder:
            job = write_job(folder / "job.toml", task, generate(size), lexicon, model=model)
            bigkpca("run", job, "--out", folder / "warm", "--set", "lexicon.sample=40000")
            local = bigkpca("run", job, "--out", folder / "local", "--workers", 1).seconds
            disk = sum(path.stat().st_size for path in (folder / "local").rglob("*"))
            print(f"| {name} | local | {local:.1f} | | | | | {disk / 1e6:,.0f} MB |", flush=True)
            for workers in options.workers:
                share = min(0.9 * (os.cpu_count() or 1) / (workers + 2), 1)
                used = throttled_run(job, folder / f"on-{workers}", workers, share)
                cpu = f"{used.driver_seconds:.1f} s | {used.worker_seconds:.1f} s"
                speed = f"{used.seconds:.1f} | {local / used.seconds:.1f}×"
                print(f"| | {workers} | {speed} | {cpu} | {used.network_bytes / 1e6:,.0f} MB | |", flush=True)


if __name__ == "__main__":
    main()
