"""LDL on a large generated lexicon: kill the run, resume it, and report its time and peak memory.

python benchmarks/large_ldl.py [--words 300000] [--dimensions 300] [--memory 4GB] [--vectors]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from bigkpca.cli.options import parse_memory
from bigkpca.lexicon.datasets import dataset_source
from bigkpca.lexicon.read import read_table

COMMAND = [sys.executable, "-m", "bigkpca"]
ENDINGS = ["", "a", "em", "is", "ot", "una", "arum", "ibel", "esko", "untis"]


def write_job(folder: Path, words: int, dimensions: int, vectors: bool) -> Path:
    """German nouns serve as stems, which gives a realistic number of cues, and take invented endings."""
    nouns = read_table(dataset_source("de_nouns"), ["singular"]).frame["singular"].unique(maintain_order=True)
    stems = nouns.sample(words // len(ENDINGS), seed=0).alias("lexeme").to_frame()
    cells = pl.DataFrame({"ending": ENDINGS, "cell": [f"c{number}" for number in range(len(ENDINGS))]})
    rows = stems.join(cells, how="cross").select("lexeme", "cell", word=pl.col("lexeme") + pl.col("ending"))
    rows.write_csv(folder / "lexicon.tsv", separator="\t", quote_style="never")
    job = 'task = "ldl"\n[lexicon]\npath = "lexicon.tsv"\ninput = "word"\n'
    if vectors:
        write_vectors(folder / "words.vec", rows["word"].unique(maintain_order=True), dimensions)
        job += '[ldl]\nmeanings = "vectors"\npath = "words.vec"\n'
    else:
        job += f'meaning = ["lexeme", "cell"]\n[ldl]\ndimensions = {dimensions}\n'
    (folder / "job.toml").write_text(job, encoding="utf-8")
    return folder / "job.toml"


def write_vectors(path: Path, words: pl.Series, dimensions: int) -> None:
    """Random vectors, which cost what real ones do but cannot be learnt."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for some in words.to_frame().iter_slices(10_000):
            values = pl.DataFrame(random.standard_normal((len(some), dimensions), np.float32))
            some.hstack(values).write_csv(file, separator=" ", include_header=False, float_precision=3)


def stages_done(out: Path) -> list[str]:
    status = subprocess.run([*COMMAND, "status", out, "--json"], capture_output=True, check=True).stdout
    return [stage["name"] for stage in json.loads(status)["stages"] if stage["done"] == stage["total"]]


def watch(command: list, kill_when: Path | None = None) -> tuple[float, float, int]:
    """Run the command to its end, or kill it once a file exists. Returns seconds, CPU seconds and peak bytes."""
    started, process, cpu, peak = time.monotonic(), psutil.Popen(command), 0.0, 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            cpu, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
        if kill_when and kill_when.exists():
            process.kill()
        time.sleep(0.05)
    if (process.returncode == 0) == bool(kill_when):
        sys.exit("The run ended before it could be killed." if kill_when else "The run failed.")
    return time.monotonic() - started, cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=300_000)
    parser.add_argument("--dimensions", type=int, default=300)
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--vectors", action="store_true", help="load a vector for each word from a text file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        job, out = write_job(Path(name), options.words, options.dimensions, options.vectors), Path(name) / "run"
        command = [*COMMAND, "run", job, "--out", out, "--memory", options.memory]
        killed = watch(command, out / "control/receipts/comprehension/0/0")
        print(f"Killed after the stages: {', '.join(stages_done(out))}", flush=True)
        resumed = watch(command)
        subprocess.run([*COMMAND, "verify", out], check=True)
    for label, (seconds, cpu, peak) in (("Until the kill", killed), ("After it", resumed)):
        print(f"{label}: {seconds:.0f} s, {cpu:.0f} CPU s, peak memory {peak / 1e9:.2f} GB")
    if max(killed[2], resumed[2]) > parse_memory(options.memory):
        sys.exit(f"The run passed {options.memory}.")


if __name__ == "__main__":
    main()
