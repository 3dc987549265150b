"""The peak memory of `predict --out`: `python benchmarks/large_predict.py [WORDS]`, by default two million."""

import sys

from harness import bigkpca, scratch, write_table
from lexicons import nouns


def main(count: int = 2_000_000) -> None:
    with scratch() as folder:
        bigkpca("run", "de_plural", "--out", folder / "run", "--set", "evaluate=")
        words = write_table(folder / "words.tsv", nouns(count).drop("plural"))
        measured = bigkpca("predict", folder / "run", words, "--out", folder / "plurals.tsv")
        with (folder / "plurals.tsv").open("rb") as lines:
            print(f"{sum(1 for _ in lines) - 1:,} plurals: {measured}")
    if measured.peak > 1e9:
        sys.exit("That is more than 1 GB.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
