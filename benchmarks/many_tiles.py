"""Tiny tiles through a real scheduler: `python benchmarks/many_tiles.py [TILES]...`.

Neither the driver's memory nor the scheduler's tasks should grow with their number.
"""

import math
import sys

from distributed import Client
from harness import bigkpca, cluster, scratch

TILE = 8


def measure(tiles: int, address: str) -> str:
    panels, tasks = math.ceil((math.sqrt(8 * tiles + 1) - 1) / 2), [0]
    keys = {"lexicon.sample": panels * TILE, "model.tile": TILE, "model.components": 2, "model.solver": "randomized"}
    settings = [f"--set={key}={value}" for key, value in keys.items()]
    with scratch() as folder, Client(address) as client:

        def count_tasks() -> None:
            tasks.append(client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))

        driver = bigkpca("run", "de_stored", "--out", folder, "--scheduler", address, *settings, until=count_tasks)
    return f"{panels * (panels + 1) // 2:,} tiles: driver {driver}; at most {max(tasks)} tasks on the scheduler"


if __name__ == "__main__":
    with cluster(2) as (scheduler, _):
        for count in map(int, sys.argv[1:] or ["5000", "100000"]):
            print(measure(count, scheduler), flush=True)
