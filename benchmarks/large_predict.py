"""The peak memory of `predict --out`: `python benchmarks/large_predict.py [WORDS] [JOB] [EXTENSION]`.

The defaults are two million words, the bundled job `de_plural`, and `.tsv`. The words are random compounds of bundled
German nouns, so JOB must read the columns of `de_nouns`. It needs Linux or macOS.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from bigkpca.lexicon.datasets import dataset_source
from bigkpca.lexicon.read import read_table

COMMAND = [sys.executable, "-m", "bigkpca"]
LIMIT = 1e9
_WORDS_AT_ONCE = 100_000  # A child's peak starts at its parent's size, so this process stays small.


def write_compounds(path: Path, count: int) -> None:
    nouns = read_table(dataset_source("de_nouns"), ["singular"]).frame.drop("plural")
    short = nouns.filter(pl.col("singular").str.len_chars() <= 7)
    with path.open("wb") as file:
        for start in range(0, count, _WORDS_AT_ONCE):
            size = min(_WORDS_AT_ONCE, count - start)
            modifiers, heads = (short.sample(size, with_replacement=True, seed=start + side) for side in (0, 1))
            compounds = heads.with_columns(singular=modifiers["singular"] + heads["singular"])
            compounds.write_csv(file, separator="\t", quote_style="never", include_header=start == 0)


def main() -> None:
    count, job, extension = [*sys.argv[1:], *["2000000", "de_plural", ".tsv"][len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as name:
        run, words, out = (Path(name) / file for file in ("run", "words.tsv", f"predicted{extension}"))
        subprocess.run([*COMMAND, "run", job, "--out", run], check=True, stdout=subprocess.DEVNULL)
        write_compounds(words, int(count))
        started = time.monotonic()
        process = subprocess.Popen([*COMMAND, "predict", run, words, "--out", out])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The prediction failed.")
        cpu = usage.ru_utime + usage.ru_stime
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(
            f"{int(count):,} words: {time.monotonic() - started:.0f} s, {cpu:.0f} s of CPU, "
            f"a peak of {peak / 1e6:,.0f} MB, and {out.stat().st_size / 1e6:,.0f} MB written"
        )
    if peak > LIMIT:
        sys.exit("That is more than 1 GB.")


if __name__ == "__main__":
    main()
