"""How well each model of `grammar` tells held-out words from the same words with their symbols shuffled.

python benchmarks/wordlikeness.py [KERNEL]

A kernel replaces the plane's default. For speakers' ratings, use `bigkpca score RUN FILE --against COLUMN`.
"""

import sys
import time

import numpy as np

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import Memory
from bigkpca.job.file import parse_job
from bigkpca.lexicon.datasets import dataset_source
from bigkpca.lexicon.read import read_table
from bigkpca.prediction.rows import as_table
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.control import driver
from bigkpca.runs.planning.checked_job import CheckedJob

HELD_OUT = 2000


def main() -> None:
    random = np.random.default_rng(1)
    words = random.permutation(read_table(dataset_source("de_nouns"), []).frame["singular"].unique().sort()).tolist()
    shuffled = ["".join(random.permutation(list(word))) for word in words[:HELD_OUT]]
    rows = {
        "word": shuffled + words,
        "real": ["no"] * HELD_OUT + ["yes"] * len(words),
        "split": ["test"] * 2 * HELD_OUT + ["train"] * (len(words) - HELD_OUT),
    }
    tables = {"lexicon": {"input": "word", "target": "real"}, "evaluate": {"column": "split"}}
    for model, kernel in (("ngrams", None), ("plane", next(iter(sys.argv[1:]), None))):
        job = parse_job({"task": "grammar", "grammar": {"model": model}, "model": {"kernel": kernel}, **tables})
        started = time.process_time()
        run = driver.run(CheckedJob.of(job, Inputs(table=as_table(rows, ["word"]))), Memory(), Threads(1))
        print(run.summary())
        print(f"Both fits and the evaluation took {time.process_time() - started:.1f} CPU seconds.")
        print(*run.score(["schlunge", "blick", "bnick", "xqzt"]).iter_rows(), sep="\n")
        print(*run.generate(20)["word"], end="\n\n")


if __name__ == "__main__":
    main()
