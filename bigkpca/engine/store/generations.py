"""Where each generation of a run lives. `extend` adds one, and generation 0 is the run's root."""

from dataclasses import replace
from typing import TypeVar

from bigkpca.engine.store.documents import Documents

GENERATIONS = "generations"

Nodes = TypeVar("Nodes", bound=Documents)


def prefix_of(generation: int) -> str:
    return f"{GENERATIONS}/{generation}/" if generation else ""


def in_generation(store: Nodes, generation: int) -> Nodes:
    return replace(store, prefix=prefix_of(generation))


def before(store: Nodes) -> Nodes | None:
    """The generation that this one extends, if any. Its results are dropped once this one is published."""
    if not store.prefix.startswith(f"{GENERATIONS}/"):
        return None
    return in_generation(store, int(store.prefix.split("/")[1]) - 1)
