"""A run's state and progress. Nothing heavy is imported, so that asking is quick."""

from typing import Any

from bigkpca.engine.stages.receipts import Receipts
from bigkpca.engine.store.documents import Documents
from bigkpca.engine.store.files import Files
from bigkpca.runs.control.heartbeat import last_beat
from bigkpca.runs.manifest import Manifest


def status(files: Files) -> dict[str, Any]:
    """Return the `state`, each stage's `name`, `done` and `total`, and during a run the `seconds_left`.

    If `extending` is there, these describe an unfinished extension, and the result before it can still be used.
    """
    manifest = Manifest.read(files)
    store, beat = Documents(files, manifest.prefix), last_beat(files)
    stages = [
        {"name": stage["name"], "done": sum(1 for _ in Receipts(store, stage["name"]).done()), "total": stage["total"]}
        for stage in manifest.stages
    ]
    state = beat["state"]
    needed = (s for s, planned in zip(stages, manifest.stages, strict=True) if not planned["disposable"])
    if state == "finished" and any(stage["done"] < stage["total"] for stage in needed):
        state = "interrupted"
    details = {key: beat[key] for key in ("seconds_left", "message") if beat.get(key) is not None}
    if manifest.generation > Manifest.published(files).generation:
        details["extending"] = True
    return {"state": state, "stages": stages, **details}
