"""Reading the manifest of an earlier format version as one of today's. This is the only place that knows of them.

A run's arrays are never converted. Where today's code would treat them differently, a step writes into the manifest
what the earlier release did: a key of the job, or a fact.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

VERSION = 2

Stored = dict[str, Any]
"""A manifest's members, as JSON."""

_STEPS: dict[int, list[Callable[[Stored], None]]] = {
    1: [],
}
"""For each version, the changes that make its manifest one of the next."""


def migrated(manifest: Stored, version: int) -> Stored:
    manifest = deepcopy(manifest)
    for earlier in range(version, VERSION):
        for step in _STEPS[earlier]:
            step(manifest)
    return manifest
