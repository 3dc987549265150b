"""Reading the manifest of an earlier format version as one of today's. This is the only place that knows of them.

A run's arrays are never converted. Where today's code would treat them differently, a step writes into the manifest
what the earlier release did: a key of the job, or a fact.
"""

import hashlib
from collections.abc import Callable
from copy import deepcopy
from typing import Any

VERSION = 2

Stored = dict[str, Any]
"""A manifest's members, as JSON."""


def _list_attachments(manifest: Stored) -> None:
    """Version 1 had a column of the lexicon for each, named after its stage."""
    columns = {stage["name"]: f"#{stage['name']}" for stage in manifest["stages"]}

    def taken_from(digests: dict[str, str]) -> dict[str, str]:
        return {name: digests.pop(column) for name, column in columns.items() if column in digests}

    manifest["attachments"] = taken_from(manifest["digests"])
    for step in manifest["history"]:
        step["attachments"] = taken_from(step["digests"])
        taken_from(step["added"])


def same_attachment(recorded: str | None, digest: str, rows: int) -> bool:
    """Version 1 recorded the digest of a column that had the attachment's own in the first of its `rows` cells."""
    return recorded in (digest, hashlib.sha256(digest.encode() + bytes(rows - 1)).hexdigest()[:32])


_STEPS: dict[int, list[Callable[[Stored], None]]] = {
    1: [
        _list_attachments,
    ],
}
"""For each version, the changes that make its manifest one of the next."""


def migrated(manifest: Stored, version: int) -> Stored:
    manifest = deepcopy(manifest)
    for earlier in range(version, VERSION):
        for step in _STEPS[earlier]:
            step(manifest)
    return manifest
