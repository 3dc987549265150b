"""Runs on a real scheduler: `python benchmarks/distributed_runs.py evaluations [SYLLABLES.tsv] | speedup`.

`evaluations` evaluates 300,000 generated plurals, and the syllables of a table with the columns `phones` and
`syllables`, with both kinds of output. `speedup` compares one worker with two.
"""

import sys
from pathlib import Path

from harness import bigkpca, cluster, scratch, write_job, write_table
from lexicons import nouns, pronunciations

from bigkpca.lexicon.read import Source, read_table

PLURAL = {"input": "singular", "target": "plural"}
SYLLABLES = {"input": "phones", "target": "syllables", "symbols": "spaces"}


def evaluations(syllables: str | None = None) -> None:
    columns = ["phones", "syllables"]
    spoken = read_table(Source(Path(syllables)), columns).frame if syllables else pronunciations(400_000)
    preimages = {"output": "ngrams", "kernel": "ngram(3)", "components": 500}
    with cluster(2) as (address, servers):
        for task, rows, lexicon in (("markup", spoken[columns], SYLLABLES), ("inflect", nouns(300_000), PLURAL)):
            for model in ({"output": "edits"}, preimages):
                with scratch() as folder:
                    job = write_job(folder / "job.toml", task, rows, lexicon, model=model, evaluate={"test": 0.1})
                    measured = bigkpca("run", job, "--out", folder / "run", "--scheduler", address, beside=servers)
                accuracy = next(line for line in measured.output.splitlines() if line.startswith("  model"))
                print(f"{task}, {len(rows):,} rows, {model['output']}: {measured};{accuracy}", flush=True)


def speedup() -> None:
    """Whole commands. Each worker has already loaded its code, as on a cluster that is in use."""
    with scratch() as folder:
        stored = {"components": 50, "route": "stored"}
        job = write_job(folder / "a.toml", "embed", nouns(60_000), {"input": "singular"}, model=stored)
        model = {"output": "ngrams", "components": 500, "prune": False}
        bigkpca(
            "run", write_job(folder / "b.toml", "inflect", nouns(20_000), PLURAL, model=model), "--out", folder / "b"
        )
        words = write_table(folder / "words.tsv", nouns(65_536, seed=1))
        seconds: dict[str, list[float]] = {"stored route": [], "pre-images": []}
        for workers in (1, 2):
            with cluster(workers) as (address, _):
                far = ("--scheduler", address)
                bigkpca("run", job, "--out", folder / f"warm-{workers}", "--set", "lexicon.sample=5000", *far)
                seconds["stored route"].append(bigkpca("run", job, "--out", folder / f"a-{workers}", *far).seconds)
                seconds["pre-images"].append(
                    bigkpca("predict", folder / "b", words, "--out", folder / "out.tsv", *far).seconds
                )
    for work, (one, two) in seconds.items():
        print(f"{work}: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times as fast")


if __name__ == "__main__":
    {"evaluations": evaluations, "speedup": speedup}[sys.argv[1]](*sys.argv[2:])
