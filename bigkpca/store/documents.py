"""Checked JSON, kept as the attributes of Zarr nodes. Nothing heavy is imported, so that `status` is quick."""

import json
import zlib
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bigkpca.errors import DamageError
from bigkpca.store.files import Files

GROUP = {"zarr_format": 3, "node_type": "group"}
ROOT = "zarr.json"
SPARE = "control/manifest.json"
"""A copy of the root's metadata, which is the one file that cannot be computed again."""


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


@dataclass(frozen=True)
class Documents:
    """The nodes below `prefix`, which is empty or ends in a slash."""

    files: Files
    prefix: str = ""
    written: dict[str, int] | None = field(default=None, compare=False)
    """If present, it collects the checksum of each file written, by key."""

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
        self.files.delete(self.prefix + name)

    def _metadata_key(self, name: str) -> str:
        return f"{self.prefix}{name}/zarr.json" if name else f"{self.prefix}zarr.json"

    def _node(self, name: str) -> dict[str, Any]:
        key = self._metadata_key(name)
        if (node := unseal(self.files.get(key))) is None:
            raise DamageError(str(self.files), key)
        return node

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
