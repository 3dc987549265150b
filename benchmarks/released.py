"""This checkout against a released command, side by side: `python benchmarks/released.py PATH/TO/bin/bigkpca`.

Run it on a quiet machine. To add a case, write a function from a `Side` to a `Measured`, and list it in `CASES`.
"""

import argparse
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from harness import BIGKPCA, Measured, measure, scratch, write_job, write_table
from lexicons import inflections, nouns

from bigkpca.lexicon.datasets import dataset_source
from bigkpca.lexicon.read import read_table


@dataclass(frozen=True)
class Side:
    command: tuple[str, ...]
    folder: Path
    """Empty at the start of each measurement."""
    cache: Path
    """Of compiled code. It lasts from one measurement to the next."""
    table: Path | None

    def bigkpca(self, *arguments: object, **options: Any) -> Measured:
        return measure("env", "-u", "PYTHONPATH", f"BIGKPCA_CACHE={self.cache}", *self.command, *arguments, **options)

    def run(self, task: str, rows: pl.DataFrame, lexicon: dict[str, Any], **tables: dict[str, Any]) -> Measured:
        """Leaves the run in `folder / "run"`."""
        job = write_job(self.folder / "job.toml", task, rows, lexicon, **tables)
        return self.bigkpca("run", job, "--out", self.folder / "run")


def plurals(side: Side) -> Measured:
    rows = read_table(dataset_source("de_nouns"), []).frame.sample(1500, seed=0)
    return side.run("inflect", rows, {"input": "singular", "target": "plural"})


def first_run(side: Side) -> Measured:
    shutil.rmtree(side.cache, ignore_errors=True)
    return plurals(side)


def one_word(side: Side) -> Measured:
    plurals(side)
    word = write_table(side.folder / "word.tsv", pl.DataFrame({"singular": ["haus"]}))
    side.bigkpca("predict", side.folder / "run", word)
    return side.bigkpca("predict", side.folder / "run", word)


def stored(side: Side) -> Measured:
    return side.run("embed", nouns(100_000), {"input": "singular"}, model={"components": 50, "route": "stored"})


def stored_regression(side: Side) -> Measured:
    return side.run("classify", nouns(30_000), {"input": "singular", "target": "gender"}, model={"route": "stored"})


def de_plural(side: Side) -> Measured:
    plurals(side)
    return side.bigkpca("run", "de_plural", "--out", side.folder / "bundled")


def table(side: Side) -> Measured:
    if side.table is None:
        raise SystemExit("Give --table, or leave out the case `table` with --only.")
    plurals(side)
    shutil.rmtree(side.folder / "run")
    return side.run("inflect", inflections(side.table), {"input": "lemma", "target": "form", "given": ["features"]})


CASES: dict[str, tuple[str, Callable[[Side], Measured]]] = {
    "first-run": ("A first `inflect` run on 1,500 words, with its compiling", first_run),
    "one-word": ("`predict` of one word", one_word),
    "stored": ("Top 50 components of 100,000 words, stored", stored),
    "stored-squared": ("`classify` by least squares on 30,000 words, stored", stored_regression),
    "de-plural": ("`bigkpca run de_plural`", de_plural),
    "table": ("`inflect` on the given table", table),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", help="the released `bigkpca` command")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    parser.add_argument("--repeats", type=int, default=3, help="of each side, in turn. The quickest counts.")
    parser.add_argument("--table", type=Path, help="with the columns lemma, form and features")
    options = parser.parse_args()
    print("| Work | Released | Now | Ratio |\n|---|---|---|---|")
    with scratch() as caches:
        for work, case in (CASES[name] for name in options.only):
            taken: dict[tuple[str, ...], list[Measured]] = {(options.released,): [], BIGKPCA: []}
            for _ in range(options.repeats):
                for number, (command, times) in enumerate(taken.items()):
                    with scratch() as folder:
                        times.append(case(Side(command, folder, caches / str(number), options.table)))
            before, now = (min(times, key=lambda measured: measured.seconds) for times in taken.values())
            print(f"| {work} | {before} | {now} | {before.seconds / now.seconds:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
