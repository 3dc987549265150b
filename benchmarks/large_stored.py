"""Large runs on the stored route: `python benchmarks/large_stored.py ngrams|subsequences [WORDS]`.

`ngrams` fits 300,000 words on two Dask workers, is killed while it fills tiles and again while it solves, and is
compared with the factored route. It needs about 30 GB of disk. `subsequences` fits 100,000 words within 2 GB of
memory, and needs about 20 GB.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from harness import bigkpca, cluster, scratch, write_job
from lexicons import nouns


def ngrams(size: int = 300_000) -> None:
    with scratch() as folder, cluster(2) as (address, servers):
        model, run = {"kernel": "ngram(4)", "components": 100, "route": "stored"}, folder / "stored"
        job = write_job(folder / "job.toml", "embed", nouns(size), {"input": "singular"}, model=model)
        command = ("run", job, "--out", run, "--scheduler", address, "--memory", "1.6GB")
        moments = (lambda: _share_of_tiles(run) > 0.4, lambda: any(run.glob("scratch/**/latest/zarr.json")), None)
        attempts = [bigkpca(*command, beside=servers, until=moment) for moment in moments]
        print("Attempts, with the scheduler and workers:", "; ".join(map(str, attempts)))
        print(f"In all {sum(attempt.seconds for attempt in attempts) / 60:.1f} min, {_gigabytes(run):.1f} GB of disk")
        print(attempts[-1].output)
        bigkpca("run", job, "--out", folder / "factored", "--set", "model.route=factored")
        stored, factored = (_eigenvalues(folder / route) for route in ("stored", "factored"))
        print(f"The eigenvalues differ from the factored route's by {np.abs(stored / factored - 1).max():.1e}")


def subsequences(size: int = 100_000) -> None:
    with scratch() as folder:
        model = {"kernel": "subsequence(3, decay=0.5)", "components": 50, "route": "stored"}
        job = write_job(folder / "job.toml", "embed", nouns(size), {"input": "singular"}, model=model)
        print(bigkpca("plan", job, "--memory", "2GB").output)
        measured = bigkpca("run", job, "--out", folder / "run", "--memory", "2GB")
        print(f"{measured.output}{measured}, {_gigabytes(folder / 'run'):.1f} GB of disk")


def _share_of_tiles(run: Path) -> float:
    if not (run / "zarr.json").exists():
        return 0
    time.sleep(1)
    stages = json.loads(bigkpca("status", run, "--json").output)["stages"]
    return next(stage["done"] / stage["total"] for stage in stages if stage["name"] == "gram")


def _gigabytes(run: Path) -> float:
    return sum(path.stat().st_size for path in run.rglob("*")) / 1e9


def _eigenvalues(run: Path) -> np.ndarray:
    return bigkpca("export", run, "eigenvalues").table()["eigenvalue"].cast(float).to_numpy()


if __name__ == "__main__":
    {"ngrams": ngrams, "subsequences": subsequences}[sys.argv[1]](*map(int, sys.argv[2:]))
