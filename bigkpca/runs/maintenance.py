"""Repairing a stored run, and freeing its disk space."""

from dataclasses import replace

from bigkpca.engine.cluster.workers import Workers
from bigkpca.engine.stages.execute import drop_scratch
from bigkpca.engine.stages.receipts import Receipts, written_by
from bigkpca.engine.stages.stage import Progress, quietly
from bigkpca.engine.store.documents import Documents
from bigkpca.engine.store.files import Files
from bigkpca.engine.store.ownership import METADATA, sweep
from bigkpca.errors import UserError
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.runs.control import driver
from bigkpca.runs.control.heartbeat import claim
from bigkpca.runs.control.status import status
from bigkpca.runs.damage import Damage, forget, inspect, repair_records, restore_manifest
from bigkpca.runs.generations import drop, drop_superseded
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.planning.pipeline import Pipeline, require_whole_lexicon


def repair(files: Files, workers: Workers, progress: Progress = quietly) -> list[Damage]:
    """Recompute whatever is damaged, take the run to its end, and return what was damaged."""
    if not (found := inspect(files)):
        return []
    with claim(files):
        restore_manifest(files)
        pipeline = Pipeline.stored(Manifest.read(files))
        store = pipeline.store(files)
        repair_records(found, files)
        if LEXICON in (damaged := {damage.stage for damage in found}):
            # If the copy is lost, this raises before any receipt is dropped, since the model may still predict.
            require_whole_lexicon(store)
        forget(found, pipeline.stages, store)
        # Tiles that are all gone would otherwise be taken for cleaned, and not be recomputed.
        stages = [replace(stage, disposable=False) if stage.name in damaged else stage for stage in pipeline.stages]
        driver.drive(replace(pipeline, stages=stages), files, workers, progress)
    return found


def clean(files: Files) -> int:
    """Drop a finished run's stored tiles, and return how many there were. It still predicts and exports."""
    manifest = Manifest.read(files)
    with claim(files):
        if (found := status(files))["state"] != "finished":
            raise UserError(f"{files} is {found['state']}, and needs its tiles. Run `bigkpca resume {files}` first.")
        store = Documents(files, manifest.prefix)
        disposable = [stage["name"] for stage in manifest.stages if stage["disposable"]]
        tiles = set().union(*(Receipts(store, name).written() for name in disposable))
        drop_superseded(manifest, files)
        # Readers take an array without metadata for cleaned, so that goes first.
        files.delete(*(f"{store.prefix}{name}/{METADATA}" for name in disposable if tiles))
        drop(files, tiles, kept=written_by(store) - tiles)
        for name in disposable:
            Receipts(store, name).forget()
        drop_scratch([stage["name"] for stage in manifest.stages], store)
        sweep(files)
    return sum(stage["done"] for stage in found["stages"] if stage["name"] in disposable)
