"""Arrays that a part gives to the workers of its passes."""

from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np

from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import unsynced


@dataclass(frozen=True)
class StoredArray:
    """An array in a part's scratch store. A slice reads those rows."""

    store: Store
    name: str

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.store.read(self.name, rows)


SharedArray = np.ndarray | StoredArray


def pass_scratch(part: Part) -> Store:
    """Give a new group for the arrays of one pass. No later attempt reads them, so they are not synced to disk."""
    scratch = part.checkpoint.store
    return replace(scratch, files=unsynced(scratch.files)).within(f"pass-{uuid4().hex}")


def share(part: Part, array: np.ndarray, chunk_rows: int | None = None, scratch: Store | None = None) -> SharedArray:
    """Make an array readable by the part's workers, until the part ends or `scratch` is deleted."""
    if part.workers.local:
        return array
    stored = StoredArray(scratch or pass_scratch(part), f"array-{uuid4().hex}")
    stored.store.write(stored.name, array, chunk_rows)
    return stored
