"""Replacing one generation of a run by the next."""

from collections import defaultdict
from collections.abc import Container

from bigkpca.runs.manifest import Manifest
from bigkpca.stages.receipts import Receipts
from bigkpca.store.chunks import chunk_key
from bigkpca.store.documents import Documents
from bigkpca.store.files import Files
from bigkpca.store.generations import GENERATIONS, prefix_of


def publish(manifest: Manifest, files: Files) -> None:
    """Make a complete generation the run's result. It may be repeated."""
    if manifest.generation >= max(1, Manifest.published(files).generation):
        manifest.publish(files)
        drop_superseded(manifest, files)


def drop_superseded(manifest: Manifest, files: Files) -> None:
    """Delete the earlier generations, less the tiles that the published one reads. After `clean`, it reads none."""
    store, kept = Documents(files, manifest.prefix), defaultdict(set)
    for name in (stage["name"] for stage in manifest.stages if stage["disposable"]):
        survey = manifest.facts.get(name, {})
        for generation, size, _ in () if Receipts(store, name).cleaned() else survey.get("inherited", ()):
            kept[generation].add(name)
            partial_panel = size // survey["tile"]
            for row in range(partial_panel + 1):
                files.delete(f"{prefix_of(generation)}{name}/{chunk_key((row, partial_panel))}")
    for generation in range(manifest.generation):
        prefix = prefix_of(generation)
        files.delete(f"{prefix}control/receipts")
        if generation and generation not in kept:
            files.delete(prefix.removesuffix("/"))
        else:
            _drop_nodes(files, prefix, {GENERATIONS, "control", *kept[generation]})


def _drop_nodes(files: Files, prefix: str, kept: Container[str]) -> None:
    """Only Zarr nodes go, since users may keep files of their own in a run's folder."""
    children = defaultdict(set)
    for key in files.keys(prefix.removesuffix("/")):
        name, _, rest = key.removeprefix(prefix).partition("/")
        children[name].add(rest.partition("/")[0])
    for name, below in children.items():
        if name not in kept and "zarr.json" in below:
            # The metadata goes last, so that a node is still known as ours if this is interrupted.
            for child in below - {"zarr.json"}:
                files.delete(f"{prefix}{name}/{child}")
            files.delete(prefix + name)
