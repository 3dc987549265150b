"""A transducer in a run's store. storage/FORMAT.md describes the nodes, whose keys differ from the fields' names."""

from typing import Any

import numpy as np

from bigkpca.engine.store.arrays import Store
from bigkpca.models.transducer.actions import ActionSets
from bigkpca.models.transducer.alignment import EditCosts
from bigkpca.models.transducer.directional import DirectionalTransducer
from bigkpca.models.transducer.features import Templates
from bigkpca.models.transducer.gated_mlp import HIDDEN_UNITS
from bigkpca.models.transducer.model import DIRECTIONS, FittedTransducer, Signature

_QUANTIZED = ("table", "vectors")
_INDEX_KEYS = ("offsets", "actions", "lanes", "facts", "crossings", "own")  # `ActionSets`, and then `Templates`.
_COST_KEYS = ("passing", "stretch")


def write_transducer(store: Store, name: str, model: FittedTransducer) -> None:
    """Write the large arrays with a row for each direction, and their weights quantized to one byte."""
    document: dict[str, Any] = {"alphabet": model.alphabet, "units": {}, "bigrams": model.bigrams}
    for array in _QUANTIZED:
        if (both := np.stack([getattr(transducer, array).ravel() for transducer in model.directions])).size:
            document["units"][array] = unit = float(max(both.max(initial=1e-30), -both.min(initial=0))) / 127
            both /= unit
            store.write(f"{name}/{array}", np.rint(both, out=both).astype(np.int8), 1)
    store.write(f"{name}/costs", np.stack([each.costs.insert_replace.ravel() for each in model.directions]), 1)
    for direction, each in zip(DIRECTIONS, model.directions, strict=True):
        arrays = [values.tolist() for values in (*each.action_sets, *each.templates, *each.costs[::2])]
        document[direction] = {"growth": each.max_insertions} | dict(zip(_INDEX_KEYS + _COST_KEYS, arrays, strict=True))
    store.write_document(name, document)


def read_transducer(store: Store, name: str, signature: Signature) -> FittedTransducer:
    document = store.document(name)
    insert_replace, units, directions = store.read(f"{name}/costs"), document["units"], []
    tables, vectors = (
        store.read(f"{name}/{array}") * np.float32(units[array]) if array in units else np.zeros((2, 0), np.float32)
        for array in _QUANTIZED
    )
    for row, stored in enumerate(document[direction] for direction in DIRECTIONS):
        offsets, actions, columns, *templates = (np.array(stored[key], np.int32) for key in _INDEX_KEYS)
        delete_copy, copy_opening = (np.array(stored[key], np.float32) for key in _COST_KEYS)
        costs = EditCosts(delete_copy, insert_replace[row].reshape(-1, 2), copy_opening)
        sets = ActionSets(offsets.astype(np.int64), actions, columns)
        weights = tables[row], vectors[row].reshape(-1, HIDDEN_UNITS)
        directions.append(DirectionalTransducer(costs, sets, Templates(*templates), stored["growth"], *weights))
    return FittedTransducer(signature, tuple(document["alphabet"]), tuple(directions), document.get("bigrams", []))
