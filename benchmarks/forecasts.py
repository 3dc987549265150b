"""What `plan` predicts beside what a run takes: `python benchmarks/forecasts.py [NAME...] [--table FILE]`.

No rate was fitted to these jobs. The table has the columns lemma, form and features, and adds three of them.
"""

import argparse
from pathlib import Path

import lexicons as made
from harness import bigkpca, scratch, write_job

SPOKEN, WORD = {"input": "phones", "symbols": "spaces"}, {"input": "word"}
INFLECT = {"input": "lemma", "target": "form", "given": ["features"]}


def spellings(count: int):
    return made.bundled("en_syllables").unique("word", maintain_order=True).sample(count, seed=0)


JOBS = {
    "stored": lambda: ("embed", spellings(30_000), WORD, {"kernel": "normalized(ngram(5))", "route": "stored"}),
    "factored": lambda: ("embed", made.pronunciations(250_000), SPOKEN, {"kernel": "ngram(3)", "components": 400}),
    "subsequences": lambda: ("embed", spellings(100_000), WORD, {"kernel": "subsequence(3)", "components": 50}),
    "soft": lambda: ("embed", spellings(100_000), WORD, {"kernel": "soft(ngram(3))", "components": 50}),
    "markup": lambda: ("markup", made.pronunciations(250_000), SPOKEN | {"target": "stress"}, {}),
    "classes": lambda: ("classify", made.many_classes(40_000), {"input": "singular", "target": "class"}, {}),
    "bundles": lambda: ("inflect", made.many_bundles(30_000), INFLECT, {}),
    "long-words": lambda: ("inflect", made.nouns(50_000, 6), {"input": "singular", "target": "plural"}, {}),
    "transduce": lambda: ("transduce", spellings(40_000), WORD | {"target": "phones", "target_symbols": "spaces"}, {}),
    "ndl": lambda: ("ndl", spellings(3000), WORD, {"kernel": "binary(ngram(3))"}),
    "ldl": lambda: ("ldl", made.paradigms(3000), {"input": "form", "meaning": ["lexeme", "cell"]}, {}),
}
TABLE_JOBS = {
    "table": lambda rows: ("inflect", rows, INFLECT, {}),
    "table-ldl": lambda rows: ("ldl", rows, {"input": "form", "meaning": ["lemma", "features"]}, {}),
    "table-paradigms": lambda rows: ("paradigms", rows, {"input": "form", "lexeme": "lemma", "cell": "features"}, {}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*JOBS, *TABLE_JOBS]))
    parser.add_argument("--table", type=Path)
    options = parser.parse_args()
    print("| Job | Planned: time, memory, disk | Taken |\n|---|---|---|")
    for name in options.names or [*JOBS, *(TABLE_JOBS if options.table else ())]:
        task, rows, lexicon, model = JOBS[name]() if name in JOBS else TABLE_JOBS[name](made.inflections(options.table))
        with scratch() as folder:
            job = write_job(folder / "job.toml", task, rows, lexicon, model=model)
            bigkpca("run", job, "--out", folder / "compiling", "--set", "lexicon.sample=2000")
            words = bigkpca("plan", job).output.splitlines()[-1].split()[1:]
            measured = bigkpca("run", job, "--out", folder / "run")
            disk = sum(path.stat().st_size for path in (folder / "run").rglob("*") if path.is_file())
        planned = ", ".join(" ".join(words[at : at + 2]) for at in (0, 2, 4))
        print(f"| {name} | {planned} | {measured}, {disk / 1e6:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
