"""`inflect` on a large table: `python benchmarks/large_inflect.py TABLE memory|workers|shards`."""

import sys
from pathlib import Path

import polars as pl
from harness import bigkpca, cluster, scratch, write_job
from lexicons import inflections, prefixed

LEXICON = {"input": "lemma", "target": "form", "given": ["features"]}


def memory(rows: pl.DataFrame, folder: Path) -> None:
    job = write_job(folder / "job.toml", "inflect", rows := prefixed(rows, 12), LEXICON)
    print(f"{len(rows):,} rows: {bigkpca('run', job, '--out', folder / 'run', '--memory', '2GB')}")


def workers(rows: pl.DataFrame, folder: Path) -> None:
    """Each worker has already loaded its code, as on a cluster that is in use."""
    job, seconds = write_job(folder / "job.toml", "inflect", rows := prefixed(rows, 4), LEXICON), []
    for count in (1, 2):
        with cluster(count) as (address, _):
            far = ("run", job, "--scheduler", address, "--out")
            bigkpca(*far, folder / f"warm-{count}", "--set", "lexicon.sample=2000")
            seconds.append(bigkpca(*far, folder / str(count)).seconds)
    one, two = seconds
    print(f"{len(rows):,} rows: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times as fast")


def shards(rows: pl.DataFrame, folder: Path) -> None:
    """What the shards cost in accuracy, on a fifth of the lemmas."""
    job = write_job(folder / "job.toml", "inflect", rows, LEXICON, evaluate={"test": 0.2, "group": "lemma"})
    bigkpca("run", job, "--out", folder / "whole", "--set", "model.shards=1")
    bigkpca("run", job, "--out", folder / "shards")
    print(bigkpca("compare", folder / "whole", folder / "shards").table().row(0, named=True))


if __name__ == "__main__":
    with scratch() as place:
        {"memory": memory, "workers": workers, "shards": shards}[sys.argv[2]](inflections(Path(sys.argv[1])), place)
