"""LDL on a large generated lexicon: kill the run, resume it, and report its time and peak memory.

python benchmarks/large_ldl.py [--words 300000] [--dimensions 300] [--memory 4GB] [--vectors]
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from harness import bigkpca, scratch, write_job
from lexicons import paradigms

from bigkpca.job.file import parse_size


def generated_job(folder: Path, words: int, dimensions: int, vectors: bool) -> Path:
    rows = paradigms(words).rename({"form": "word"})
    if vectors:
        write_vectors(folder / "words.vec", rows["word"].unique(maintain_order=True), dimensions)
        lexicon, keys = {"input": "word"}, {"meanings": "vectors", "path": "words.vec"}
    else:
        lexicon, keys = {"input": "word", "meaning": ["lexeme", "cell"]}, {"dimensions": dimensions}
    return write_job(folder / "job.toml", "ldl", rows, lexicon, ldl=keys)


def write_vectors(path: Path, words: pl.Series, dimensions: int) -> None:
    """Random vectors, which cost what real ones do but cannot be learnt."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for some in words.to_frame().iter_slices(10_000):
            values = pl.DataFrame(random.standard_normal((len(some), dimensions), np.float32))
            some.hstack(values).write_csv(file, separator=" ", include_header=False, float_precision=3)


def stages_done(out: Path) -> list[str]:
    status = json.loads(bigkpca("status", out, "--json").output)
    return [stage["name"] for stage in status["stages"] if stage["done"] == stage["total"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=300_000)
    parser.add_argument("--dimensions", type=int, default=300)
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--vectors", action="store_true", help="load a vector for each word from a text file")
    options = parser.parse_args()
    with scratch() as folder:
        job, out = generated_job(folder, options.words, options.dimensions, options.vectors), folder / "run"
        command = ["run", job, "--out", out, "--memory", options.memory]
        killed = bigkpca(*command, until=(out / "control/receipts/comprehension/0/0").exists)
        if "evaluate" in (done := stages_done(out)):
            sys.exit("The run ended before it could be killed. Use more words.")
        print(f"Killed after the stages {', '.join(done)}: {killed}", flush=True)
        resumed = bigkpca(*command)
        print(f"{resumed.output}Resumed to the end: {resumed}\n{bigkpca('verify', out).output}", end="")
    if max(killed.peak, resumed.peak) > parse_size(options.memory):
        sys.exit(f"The run passed {options.memory}.")


if __name__ == "__main__":
    main()
