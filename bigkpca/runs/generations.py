"""Replacing one generation of a run by the next."""

from bigkpca.engine.stages.receipts import forget_all, written_by
from bigkpca.engine.store.documents import Documents
from bigkpca.engine.store.files import Files
from bigkpca.engine.store.generations import prefix_of
from bigkpca.engine.store.ownership import METADATA
from bigkpca.runs.manifest import Manifest


def publish(manifest: Manifest, files: Files) -> None:
    """Make a complete generation the run's result, and delete the earlier ones. It is idempotent."""
    if manifest.generation >= max(1, Manifest.published(files).generation):
        manifest.publish(files)
        drop_superseded(manifest, files)


def drop_superseded(manifest: Manifest, files: Files) -> None:
    """Delete what the receipts of earlier generations list, less the tiles that the published one has taken over."""
    for generation in range(manifest.generation):
        earlier = Documents(files, prefix_of(generation))
        if written := written_by(earlier):
            drop(files, written, kept=written_by(Documents(files, manifest.prefix)))
        forget_all(earlier)


def drop(files: Files, keys: set[str], kept: set[str]) -> None:
    """Delete these files, and the groups above them, unless they are `kept` or lead to one that is."""
    groups = groups_above(keys) - groups_above(kept) - keys
    files.delete(*sorted(keys - kept))
    files.delete(*(key for key in sorted(groups) if Documents(files).is_sealed(key)))


def drop_unpublished(published: Manifest, files: Files) -> None:
    """Delete an unfinished extension."""
    following = Documents(files, prefix_of(published.generation + 1))
    # Without its manifest, whatever is left of a generation is ignored.
    files.delete(following.prefix + METADATA)
    following.delete("")
    forget_all(following)


def groups_above(keys: set[str]) -> set[str]:
    """List the metadata files of the groups above these nodes, except the root's."""
    nodes = (key.split("/")[:-1] for key in keys if key.endswith(f"/{METADATA}"))
    return {"/".join([*names[:depth], METADATA]) for names in nodes for depth in range(1, len(names))}
