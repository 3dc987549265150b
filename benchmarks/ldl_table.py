"""LDL with its defaults on a table of your own: the plan, the time and memory, and the share of forms produced.

python benchmarks/ldl_table.py TABLE [--input form] [--meaning lemma features] [--separator ';'] [--memory 4GB]
"""

import argparse
from pathlib import Path

import polars as pl
from harness import bigkpca, scratch, write_job, write_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="TSV with a header, which may be compressed")
    parser.add_argument("--input", default="form")
    parser.add_argument("--meaning", nargs="+", default=["lemma", "features"])
    parser.add_argument("--separator", default=";")
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--every", type=int, default=41, help="hold out one row in so many, and ask as many seen ones")
    options = parser.parse_args()
    rows = pl.read_csv(options.table, separator="\t", quote_char=None, infer_schema=False).fill_null("")
    held_out = pl.int_range(pl.len()) % options.every == 0
    train, lexicon = rows.filter(~held_out), {"input": options.input, "meaning": options.meaning}
    with scratch() as folder:
        job, out = (
            write_job(folder / "job.toml", "ldl", train, lexicon, ldl={"separator": options.separator}),
            folder / "run",
        )
        print(bigkpca("plan", job, "--memory", options.memory).output, end="")
        print(f"Training on {len(train):,} rows: {bigkpca('run', job, '--out', out, '--memory', options.memory)}")
        for kind, some in (("seen", train.gather_every(options.every)), ("unseen", rows.filter(held_out))):
            predicted = bigkpca("predict", out, write_table(folder / "asked.tsv", some[options.meaning]))
            right = (predicted.table()["prediction"].fill_null("") == some[options.input]).mean()
            print(f"Producing {len(some):,} {kind} forms: {right:.1%} right, {predicted}")


if __name__ == "__main__":
    main()
