"""Telling the files that a run wrote from those that users keep in its folder, which may be other runs."""

import re
from collections.abc import Iterable

from bigkpca.engine.store.files import Files
from bigkpca.engine.store.locking import LOCK

METADATA = "zarr.json"
SPARE = "control/manifest.json"
"""A copy of the root's metadata, which is the one file that cannot be computed again."""
_CHUNK = re.compile(r"(.*)/c(/\d+)+")
_PARTIAL = re.compile(r"(.*)\.[0-9a-f]{32}\.partial")
_CONTROL = re.compile(r"(generations/\d+/)?control/.*")


def array_of(key: str) -> str | None:
    """Name the array that a key would be a chunk of, or return None if the key is not like a chunk's."""
    return found[1] if (found := _CHUNK.fullmatch(key)) else None


def is_node_file(key: str) -> bool:
    return key.rpartition("/")[2] == METADATA or array_of(key) is not None


def half_written(key: str) -> str | None:
    """The key that a killed writer meant to write, if this is what it left."""
    return found[1] if (found := _PARTIAL.fullmatch(key)) else None


def outside_other_runs(keys: Iterable[str]) -> list[str]:
    keys = list(keys)
    others = tuple(key.removesuffix(LOCK) for key in keys if key.endswith(f"/{LOCK}"))
    others += tuple(key.removesuffix(SPARE) for key in keys if key.endswith(f"/{SPARE}"))
    return [key for key in keys if not key.startswith(others)]


def is_leftover(key: str) -> bool:
    meant = half_written(key)
    return meant is not None and (is_node_file(meant) or bool(_CONTROL.fullmatch(meant)))


def sweep(files: Files) -> None:
    """Delete the half-written files that killed writers left. The caller holds the lock."""
    files.delete(*filter(is_leftover, outside_other_runs(files.keys())))
