"""What `plan` predicts beside what a run takes: `python benchmarks/forecasts.py [NAME...] [--table FILE]`.

It fails if a time is off by more than a factor of two, or if a run takes more memory than was planned. The table has
the columns lemma, form and features, and adds four jobs. `huge-stored` needs 30 GB of disk, and runs only if named.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import lexicons as made
import polars as pl
from harness import bigkpca, scratch, write_job

SPOKEN, WORD, NOUN = {"input": "phones", "symbols": "spaces"}, {"input": "word"}, {"input": "singular"}
INFLECT = {"input": "lemma", "target": "form", "given": ["features"]}
UNITS = {"s": 1, "min": 60, "h": 3600, "days": 86_400, "kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}


@dataclass(frozen=True)
class Case:
    task: str
    rows: Callable[..., pl.DataFrame]
    """Takes the user's table if the case is one of `TABLE_CASES`."""
    lexicon: dict[str, Any]
    model: dict[str, Any] = field(default_factory=dict)
    memory: str | None = None


def spellings(count: int) -> pl.DataFrame:
    return made.bundled("en_syllables").unique("word", maintain_order=True).sample(count, seed=0)


def real_nouns(count: int) -> pl.DataFrame:
    return made.bundled("de_nouns").sample(count, seed=0)


CASES = {
    "stored": Case("embed", partial(spellings, 100_000), WORD, {"components": 50, "route": "stored"}),
    "normalized": Case(
        "embed", partial(spellings, 30_000), WORD, {"kernel": "normalized(ngram(5))", "route": "stored"}
    ),
    "factored": Case("embed", partial(made.pronunciations, 300_000), SPOKEN, {"components": 200}),
    "subsequences": Case("embed", partial(spellings, 100_000), WORD, {"kernel": "subsequence(3)", "components": 50}),
    "soft": Case("embed", partial(spellings, 100_000), WORD, {"kernel": "soft(ngram(3))", "components": 50}),
    "markup": Case("markup", partial(made.pronunciations, 250_000), SPOKEN | {"target": "stress"}),
    "classes": Case("classify", partial(made.many_classes, 40_000), NOUN | {"target": "class"}, memory="750MB"),
    "bundles": Case("inflect", partial(made.many_bundles, 30_000), INFLECT),
    "long-words": Case("inflect", partial(made.nouns, 50_000, 6), NOUN | {"target": "plural"}),
    "transduce": Case("transduce", partial(spellings, 40_000), WORD | {"target": "phones", "target_symbols": "spaces"}),
    "ndl": Case("ndl", partial(real_nouns, 3000), NOUN, {"kernel": "binary(ngram(3))"}, "600MB"),
    "ldl": Case("ldl", partial(made.paradigms, 3000), {"input": "form", "meaning": ["lexeme", "cell"]}, memory="700MB"),
}
TABLE_CASES = {
    "table": Case("inflect", lambda rows: rows, INFLECT),
    "table-12-times": Case("inflect", partial(made.prefixed, times=12), INFLECT, memory="2GB"),
    "table-ldl": Case("ldl", lambda rows: rows, {"input": "form", "meaning": ["lemma", "features"]}, memory="4GB"),
    "table-paradigms": Case("paradigms", lambda rows: rows, {"input": "form", "lexeme": "lemma", "cell": "features"}),
}
HUGE = {"huge-stored": Case("embed", partial(made.nouns, 300_000), NOUN, {"components": 100, "route": "stored"}, "4GB")}


def holds(name: str, case: Case, rows: pl.DataFrame) -> bool:
    """Print the case's row, and say whether its plan held."""
    limit = ("--memory", case.memory) if case.memory else ()
    with scratch() as folder:
        job, run = write_job(folder / "job.toml", case.task, rows, case.lexicon, model=case.model), folder / "run"
        bigkpca("run", job, "--out", folder / "compiling", "--set", "lexicon.sample=2000")
        words = bigkpca("plan", job, *limit).output.splitlines()[-1].split()[1:]
        taken = bigkpca("run", job, "--out", run, *limit)
        written = sum(path.stat().st_size for path in run.rglob("*") if path.is_file())
    seconds, memory, disk = (float(words[at].replace(",", "")) * UNITS[words[at + 1]] for at in (0, 2, 4))
    print(
        f"| {name} | {case.memory or ''} | {seconds:.1f}, {taken.seconds:.1f} | {memory / 1e9:.2f}, "
        f"{taken.peak / 1e9:.2f} | {disk / 1e6:,.0f}, {written / 1e6:,.0f} |",
        flush=True,
    )
    return 0.5 <= seconds / taken.seconds <= 2 and taken.peak <= memory


def main() -> None:
    cases = CASES | TABLE_CASES | HUGE
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(cases))
    parser.add_argument("--table", type=Path)
    options, missed = parser.parse_args(), []
    print("| Job | `--memory` | Seconds: planned, taken | Memory in GB | Disk in MB |\n|---|---|---|---|---|")
    for name in options.names or [*CASES, *(TABLE_CASES if options.table else ())]:
        rows = cases[name].rows(made.inflections(options.table)) if name in TABLE_CASES else cases[name].rows()
        missed += [] if holds(name, cases[name], rows) else [name]
    if missed:
        sys.exit(f"The plan did not hold for {', '.join(missed)}.")


if __name__ == "__main__":
    main()
