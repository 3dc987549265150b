"""Kill runs and workers at random moments, and compare every export with an undisturbed run's."""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

from harness import cluster
from polars.testing import assert_frame_equal

from bigkpca import UserError, open_run
from bigkpca.engine.store.documents import holds_run
from bigkpca.engine.store.files import files_at
from bigkpca.runs.control.status import status
from bigkpca.runs.damage import inspect

NOUNS = 'lexicon = {dataset = "de_nouns", input = "singular", sample = 3000%s}\n'
PLURAL, GENDER = NOUNS % ', target = "plural"', NOUNS % ', target = "gender"'
PHONES = (
    'lexicon = {dataset = "en_syllables", input = "phones", target = "syllables", symbols = "spaces", sample = 2000}\n'
)
FOLDS = "evaluate = {folds = 3}\n"
JOBS = {
    "stored": ("embed", NOUNS % "" + 'model = {components = 30, route = "stored", tile = 128}'),
    "streamed": ("embed", NOUNS % "" + 'model = {components = 30, route = "streamed", tile = 512}'),
    "landmarks": (
        "embed",
        NOUNS % "" + 'model = {components = 30, route = "streamed", solver = "incremental", refine = false}',
    ),
    "soft": ("embed", NOUNS % "" + 'model = {kernel = "soft(ngram(3))", components = 30, route = "factored"}'),
    "spread": (
        "embed",
        'lexicon = {dataset = "de_nouns", input = "singular", sample = 40000}\n'
        'model = {kernel = "subsequence(3, decay=0.5)", components = 30, route = "factored"}',
    ),
    "squared": ("classify", GENDER + 'model = {route = "stored", solver = "randomized", tile = 512}'),
    "classify": ("classify", GENDER + FOLDS),
    "edits": ("inflect", PLURAL + FOLDS),
    "shards": ("inflect", PLURAL + "model = {shards = 4}"),
    "preimages": ("inflect", PLURAL + FOLDS + 'model = {output = "ngrams", components = 100}'),
    "transduce": ("transduce", PLURAL),
    "paradigms": ("paradigms", 'lexicon = {dataset = "de_nouns", cells = ["singular", "plural"], sample = 3000}'),
    "markup": ("markup", PHONES + FOLDS),
    "grammar": ("grammar", NOUNS % "" + "model = {components = 30}"),
    "ndl": ("ndl", GENDER),
    "ldl": (
        "ldl",
        'lexicon = {dataset = "de_nouns", input = "plural", meaning = ["singular", "gender"], sample = 500}',
    ),
}
"""A task and the rest of its job file, by name. A new line here is a new job."""
ON_A_CLUSTER = {"spread"}
"""In these jobs the workers are killed, and not the driver."""


def start(job: Path, run: str, *options: str) -> subprocess.Popen:
    """Return once the driver has written to the run, since a kill during its imports would show little."""
    files, state = files_at(run), "control/state/zarr.json"
    before = files.get(state)
    driver = subprocess.Popen(
        [sys.executable, "-m", "bigkpca", "run", job, "--out", run, *options],
        env=os.environ | {"BIGKPCA_CHECKPOINT_SECONDS": "0.05"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    while driver.poll() is None and not (holds_run(files) if before is None else files.get(state) != before):
        time.sleep(0.002)
    return driver


def ended(driver: subprocess.Popen, seconds: float | None = None) -> bool:
    """Whether the driver finished in time. If not, it is killed."""
    try:
        said = driver.communicate(timeout=seconds)[1]
    except subprocess.TimeoutExpired:
        driver.kill()
        driver.communicate()
        return False
    if driver.returncode:
        sys.exit(f"{driver.args} failed: {said}")
    return True


def kill_workers(job: Path, run: str, count: int, chance: random.Random) -> int:
    """Run a job on a cluster, and kill up to `count` workers, each during a pass. Return how many were killed."""
    with cluster(count + 1) as (address, (_, *workers)):
        driver, passes, killed = start(job, run, "--scheduler", address), set[str](), 0
        for worker in chance.sample(workers, count):
            awaited = len(passes) + chance.randint(2, 4)
            while driver.poll() is None and len(passes) < awaited:
                # Each pass has a group of its own in the scratch store, for as long as it lasts.
                passes.update(re.findall(r"pass-[^/]*", " ".join(files_at(run).keys("scratch"))))
                time.sleep(0.005)
            if driver.poll() is None:
                worker.kill()
                killed += 1
        ended(driver)
    return killed


def compare(run: str, calm: str) -> None:
    if damage := inspect(files_at(run)):
        sys.exit(f"{run} is damaged: {damage}")
    ours, theirs = open_run(run), open_run(calm)
    for name in theirs.exports:
        try:
            expected = theirs.export(name)
        except UserError:  # Not every route has every table.
            continue
        assert_frame_equal(ours.export(name), expected, check_exact=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--store", metavar="s3://BUCKET/NAME", help="Keep the disturbed runs here.")
    options = parser.parse_args()
    chance, kills, seconds = random.Random(options.seed), Counter[str](), dict[str, float]()
    share = max(1, options.kills // len(options.jobs) // 2)
    with tempfile.TemporaryDirectory() as folder:
        for number, name in enumerate(cycle(options.jobs)):
            if kills.total() >= options.kills:
                break
            job, calm = Path(folder, f"{name}.toml"), f"{folder}/{name}-calm"
            run = f"{options.store or folder}/{name}-{number}"
            if name not in seconds:
                job.write_text('task = "{}"\n{}\n'.format(*JOBS[name]), encoding="utf-8")
                # The driver's own linear algebra rounds alike only with as many threads as a cluster's worker has.
                driver, started = start(job, calm, *["--workers", "1"] * (name in ON_A_CLUSTER)), time.monotonic()
                ended(driver)
                seconds[name] = time.monotonic() - started
            wanted = min(share, options.kills - kills.total())
            if name in ON_A_CLUSTER:
                kills[f"{name}: a worker in a factored pass"] += kill_workers(job, run, min(wanted, 2), chance)
            for _ in range(0 if name in ON_A_CLUSTER else wanted):
                if ended(start(job, run), chance.uniform(0, 0.7 * seconds[name])):
                    # The undisturbed run may have spent its time compiling.
                    seconds[name] *= 0.7
                    break
                waiting = [s["name"] for s in status(files_at(run))["stages"] if s["done"] < s["total"]]
                if not waiting:
                    break
                kills[f"{name}: {waiting[0]}"] += 1
            if name not in ON_A_CLUSTER:
                ended(start(job, run))
            compare(run, calm)
            print(f"{name}: the same after {kills.total()} kills in all", flush=True)
    print("Kills by job and stage:", *(f"  {place}: {count}" for place, count in sorted(kills.items())), sep="\n")


if __name__ == "__main__":
    main()
