"""What extending a run by a tenth saves against a fresh run: `python benchmarks/extend.py [WORDS] [KERNEL]...`.

The words are bundled German nouns, and the route is `stored`. Times are CPU seconds, without compiling.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.stages.stage import Stage
from bigkpca.engine.store.files import Files, files_at
from bigkpca.job.file import parse_job
from bigkpca.lexicon.datasets import dataset_source
from bigkpca.lexicon.read import read_table
from bigkpca.lexicon.table import Table
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.control import driver
from bigkpca.runs.extend.addition import Addition
from bigkpca.runs.extend.extension import extend
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.run import Run

KERNELS = ("ngram(4)", "subsequence(3, decay=0.5)")
COMPONENTS = 50


def fit(files: Files, words: Table, kernel: str, progress: driver.Progress = driver.quietly) -> Run:
    model = {"kernel": kernel, "components": COMPONENTS, "route": "stored"}
    job = parse_job({"task": "embed", "lexicon": {"input": "singular"}, "model": model})
    return driver.run(CheckedJob.of(job, Inputs(table=words)), files, Threads(), progress)


def measure(label: str, work: Callable[[driver.Progress], Run]) -> np.ndarray:
    """Print the work's times, and return its eigenvalues."""
    starts: dict[str, float] = {}

    def progress(stage: Stage, done: float, seconds_left: float) -> None:
        starts.setdefault(stage.name, time.process_time())

    started = time.process_time()
    run = work(progress)
    ended, passes = time.process_time(), run.store.document("spectrum/solver")["passes"]
    tiles, solver = starts["spectrum"] - starts["gram"], ended - starts["spectrum"]
    print(f"  {label:<8}{ended - started:8.1f} s: tiles {tiles:.1f} s, solver {solver:.1f} s in {passes} passes")
    return run.export("eigenvalues")["eigenvalue"].to_numpy()


def compare(words: Table, kernel: str, folder: Path) -> float:
    """The largest relative difference between an extended run's eigenvalues and a fresh run's."""
    known, old = round(len(words) / 1.1), files_at(folder / "extended")
    print(f"{kernel}, {COMPONENTS} components, from {known:,} to {len(words):,} words")
    fit(old, words.take(slice(known)), kernel)
    extended = measure("extend", partial(extend, old, Addition(words.take(slice(known, None))), Threads()))
    fresh = measure("fresh", partial(fit, files_at(folder / "fresh"), words, kernel))
    return float(np.abs(extended / fresh - 1).max())


def main() -> None:
    nouns = read_table(dataset_source("de_nouns"), ["singular"])
    words = nouns.take(np.random.default_rng(0).permutation(len(nouns))[: int(sys.argv[1]) if sys.argv[1:] else 33_000])
    for kernel in sys.argv[2:] or KERNELS:
        with tempfile.TemporaryDirectory() as folder:
            difference = compare(words, kernel, Path(folder))
        print(f"  The eigenvalues differ by at most {difference:.1e}.")
        if difference > 1e-4:
            sys.exit("That is more than 1e-4.")


if __name__ == "__main__":
    main()
