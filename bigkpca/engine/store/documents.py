"""Checked JSON, kept as the attributes of Zarr nodes. Nothing heavy is imported, so that `status` is quick."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bigkpca.engine.store.files import Files
from bigkpca.engine.store.ownership import METADATA, SPARE, array_of, is_leftover, outside_other_runs
from bigkpca.errors import DamageError

GROUP = {"zarr_format": 3, "node_type": "group"}
ROOT = METADATA
FORMAT = "bigkpca run"


def checksum(data: bytes) -> int:
    return zlib.crc32(data)


def seal(node: dict[str, Any]) -> bytes:
    """A node's metadata, with a checksum of all the rest among its attributes."""
    node = {**node, "attributes": node.get("attributes", {})}
    sealed = {**node, "attributes": {**node["attributes"], "checksum": checksum(json.dumps(node).encode())}}
    return json.dumps(sealed, indent=1).encode()


def unseal(data: bytes | None) -> dict[str, Any] | None:
    """What `seal` was given, or None for anything missing or altered."""
    try:
        node = json.loads(data or b"")
        return node if node["attributes"].pop("checksum") == checksum(json.dumps(node).encode()) else None
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def has_checksum(data: bytes | None, expected: int) -> bool:
    """An array's metadata counts with or without its `dimension_names`, since parts may have written either."""
    if checksum(data or b"") == expected:
        return True
    node = unseal(data) if data and data.startswith(b"{") else None
    return node is not None and checksum(seal({k: v for k, v in node.items() if k != "dimension_names"})) == expected


@dataclass(frozen=True)
class Documents:
    """The nodes below `prefix`, which is empty or ends in a slash."""

    files: Files
    prefix: str = ""
    written: dict[str, int] | None = field(default=None, compare=False)
    """If present, it collects the checksum of each file written, by key."""
    check: Callable[[Files, str, bytes], bool] | None = field(default=None, compare=False)
    """If present, it says whether the bytes that were read are those that belong under their key."""

    def within(self, group: str) -> Self:
        return replace(self, prefix=f"{self.prefix}{group}/")

    def recording(self) -> Self:
        return replace(self, written={})

    def has(self, name: str) -> bool:
        return self.files.get(self._metadata_key(name)) is not None

    def document(self, name: str) -> dict[str, Any]:
        return self._node(name)["attributes"]

    def write_document(self, name: str, content: dict[str, Any]) -> None:
        self._write_node(name, {**GROUP, "attributes": content})

    def delete(self, name: str) -> None:
        """Delete a node and those below it. Its seal shows that a node is ours, and any other file stays."""
        keys = outside_other_runs(self.files.keys((self.prefix + name).rstrip("/")))
        nodes = {key for key in keys if key.endswith(f"/{METADATA}") and self.is_sealed(key)}
        self.files.delete(*(key for key in keys if f"{array_of(key)}/{METADATA}" in nodes or is_leftover(key)))
        # These go last, so that chunks are still known as ours if this is interrupted.
        self.files.delete(*sorted(nodes))

    def is_sealed(self, key: str) -> bool:
        return unseal(self.files.get(key)) is not None

    def _metadata_key(self, name: str) -> str:
        return f"{self.prefix}{name}/zarr.json" if name else f"{self.prefix}zarr.json"

    def _node(self, name: str) -> dict[str, Any]:
        key = self._metadata_key(name)
        if (node := unseal(self._get(key))) is None:
            raise DamageError(str(self.files), key)
        return node

    def _get(self, key: str) -> bytes | None:
        """A file that fails the `check` counts as missing."""
        data = self.files.get(key)
        return data if data and (self.check is None or self.check(self.files, key, data)) else None

    def _write_node(self, name: str, node: dict[str, Any]) -> None:
        """Many parts may write one array's metadata, so the same bytes are not written twice."""
        key, data = self._metadata_key(name), seal(node)
        if self.files.get(key) != data:
            groups = key.split("/")[:-2]
            for depth in range(1, len(groups) + 1):
                if self.files.get(parent := "/".join([*groups[:depth], "zarr.json"])) is None:
                    self.files.put(parent, seal(GROUP))
            self.files.put(key, data)
        if key == ROOT:
            self.files.put(SPARE, data)
        self._record(key, data)

    def _record(self, key: str, data: bytes) -> None:
        if self.written is not None:
            self.written[key] = checksum(data)


def holds_run(files: Files) -> bool:
    """Say whether the root's document or its spare names the format, even if it is otherwise damaged."""
    return any(FORMAT.encode() in (files.get(key) or b"") for key in (ROOT, SPARE))
