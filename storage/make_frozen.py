"""Freeze a small run in the current format version: `python storage/make_frozen.py`.

Tests open every frozen run, so that later code keeps reading it. That of a released version is never made again.
"""

import json
import sys
from pathlib import Path

from bigkpca.runs.draft import Draft
from bigkpca.tasks.intake import Inputs

from bigkpca.cluster.workers import Threads
from bigkpca.job.file import parse_job
from bigkpca.runs import driver
from bigkpca.runs.manifest import VERSION
from bigkpca.store.files import LOCK, files_at

JOB = {
    "task": "embed",
    "lexicon": {"dataset": "de_nouns", "input": "singular", "sample": 12},
    "model": {"kernel": "ngram(2)", "components": 3, "route": "stored", "tile": 8},
}
NEW_WORDS = ["saum", "größe"]


def main() -> None:
    folder = Path(__file__).parent / "frozen" / f"v{VERSION}"
    if folder.exists():
        sys.exit(f"{folder} exists. Delete it first, and only if this version was never released.")
    run = driver.run(Draft.of(parse_job(JOB), Inputs()), files_at(folder), Threads(1))
    (folder / LOCK).unlink(missing_ok=True)
    recorded = {"eigenvalues": run.export("eigenvalues"), "predictions": run.predict(NEW_WORDS)}
    text = json.dumps({name: table.to_dict(as_series=False) for name, table in recorded.items()}, indent=1)
    folder.with_suffix(".json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
