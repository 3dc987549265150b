"""Tiny tiles through a real scheduler: neither the driver's memory nor the scheduler's tasks grow with their number."""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from distributed import Client

TILE = 8
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def measure(tiles: int, client: Client, folder: Path) -> str:
    panels = math.ceil((math.sqrt(8 * tiles + 1) - 1) / 2)
    keys = {"lexicon.sample": panels * TILE, "model.tile": TILE, "model.components": 2, "model.solver": "randomized"}
    command = [sys.executable, "-m", "bigkpca", "run", "de_stored", "--out", str(folder / f"run-{tiles}")]
    command += ["--scheduler", client.scheduler.address, *(f"--set={key}={value}" for key, value in keys.items())]
    started, memory, tasks = time.monotonic(), 0, 0
    driver = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while driver.poll() is None:
        with suppress(psutil.NoSuchProcess):
            memory = max(memory, driver.memory_info().rss)
        tasks = max(tasks, client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
        time.sleep(0.1)
    if driver.returncode:
        sys.exit("The run failed.")
    return f"{panels * (panels + 1) // 2}\t{memory / 1e6:.0f}\t{tasks}\t{time.monotonic() - started:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiles", type=int, nargs="*", default=[10_000, 100_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scheduler.json")
        roles = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
        shared = [*LOOPBACK, "--scheduler-file", str(file)]
        servers = [subprocess.Popen([*DASK, *role, *shared], stderr=subprocess.DEVNULL) for role in roles]
        try:
            with Client(scheduler_file=str(file)) as client:
                client.wait_for_workers(2, timeout=120)
                print("tiles\tdriver's peak MB\tmost tasks on the scheduler\tseconds")
                for tiles in options.tiles:
                    print(measure(tiles, client, Path(folder)), flush=True)
        finally:
            for server in servers:
                server.kill()
                server.wait()


if __name__ == "__main__":
    main()
