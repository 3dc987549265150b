"""Finding missing or corrupt files, and marking the parts that must be done again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.stages.execute import forget_stages
from bigkpca.engine.stages.receipts import Receipts
from bigkpca.engine.stages.stage import Stage
from bigkpca.engine.store.documents import GROUP, ROOT, Documents, holds_run, seal, unseal
from bigkpca.engine.store.files import Files, Overlay
from bigkpca.engine.store.ownership import SPARE
from bigkpca.errors import UserError
from bigkpca.runs.control.heartbeat import STATE, last_beat
from bigkpca.runs.control.log import LOG
from bigkpca.runs.generations import groups_above
from bigkpca.runs.manifest import Manifest

RECORDS = ""
"""The stage that is reported for a file that no part writes, such as the manifest or a plain group."""
_SUPERSEDED = "superseded"
"""The stage that is reported for the result that an unfinished extension replaces. Finishing that is the repair."""


@dataclass(frozen=True)
class Damage:
    """The `keys` of the missing or corrupt files that one part of a stage wrote."""

    stage: str
    part: int
    keys: list[str]


def inspect(files: Files) -> list[Damage]:
    """Read and check every file of a run. Nothing is written."""
    whole = Overlay(files)
    records = restore_manifest(whole)
    manifest, published = Manifest.read(whole), Manifest.published(whole)
    store = Documents(files, manifest.prefix)
    names, finished = [stage["name"] for stage in manifest.stages], last_beat(files)["state"] == "finished"
    begun = any(next(Receipts(store, name).done(), None) is not None for name in names)
    control = [f"{name}/zarr.json" for name in ("control", STATE, LOG)] if begun else []
    written = set().union(*(Receipts(store, name).written() for name in names))
    records += _broken(files, [*control, *sorted(groups_above(written))])
    found = [*find_damage(names, store), *_lost_receipts(manifest, store, finished and manifest == published)]
    if manifest != published:
        in_use = find_damage([stage["name"] for stage in published.stages], Documents(files, published.prefix))
        found += [Damage(_SUPERSEDED, 0, damage.keys) for damage in in_use]
    return [Damage(RECORDS, 0, records)] * bool(records) + found


def restore_manifest(files: Files) -> list[str]:
    """Make the manifest and its spare agree, and return the key of the one that had to be written, if any."""
    root, spare = files.get(ROOT), files.get(SPARE)
    if not holds_run(files) or (root == spare and unseal(root)):
        return []
    for source, key in ((root, SPARE), (spare, ROOT)):
        if source and unseal(source):
            files.put(key, source)
            return [key]
    raise UserError(f"{files}: {ROOT} and its spare {SPARE} are both damaged. Run the job again into a new folder.")


def find_damage(stages: Iterable[str], store: Documents) -> list[Damage]:
    """Check every file of every done part. A file that many parts write, such as metadata, counts once."""
    parts = ((stage, part) for stage in stages for part in sorted(Receipts(store, stage).done()))
    found, seen = [], set[str]()
    for damage in Threads().map(lambda done: Damage(*done, Receipts(store, done[0]).damaged(done[1])), parts):
        if not seen.issuperset(damage.keys):
            found.append(damage)
            seen.update(damage.keys)
    return found


def _lost_receipts(manifest: Manifest, store: Documents, finished: bool) -> Iterator[Damage]:
    """Find the missing receipts of stages that were complete, since the run finished or a later stage began."""
    complete = finished
    for stage in reversed(manifest.stages):
        receipts = Receipts(store, stage["name"])
        done = set(receipts.done())
        if complete and not (stage["disposable"] and receipts.cleaned()):
            lost = (part for part in range(stage["total"]) if part not in done)
            yield from (Damage(stage["name"], part, [receipts.key(part)]) for part in lost)
        complete |= bool(done)


def _broken(files: Files, keys: Iterable[str]) -> list[str]:
    return [key for key in dict.fromkeys(keys) if unseal(files.get(key)) is None]


def repair_records(damages: Sequence[Damage], files: Files) -> None:
    """Rewrite damaged plain groups. One with attributes is repaired with its part, and the state by the driver."""
    keys = (key for damage in damages if damage.stage == RECORDS for key in damage.keys)
    for key in _broken(files, keys):
        if key != f"{STATE}/zarr.json":
            files.put(key, seal(GROUP))


def forget(damages: Sequence[Damage], stages: Sequence[Stage], store: Documents) -> None:
    """Drop the receipts of damaged parts, and first those of all later stages unless the repair is byte-exact."""
    damaged = {damage.stage for damage in damages}
    first = next((at for at, stage in enumerate(stages) if stage.name in damaged and not stage.exact), len(stages))
    forget_stages(stages[first + 1 :], store)
    for damage in damages:
        if damage.stage != RECORDS:
            Receipts(store, damage.stage).forget(damage.part)
