"""A matrix of weights, features by outputs, that starts empty and grows where it is written.

Most features are rare and meet few outputs, so each has a list of (output, weight) pairs. A list that fills moves to
a larger block of the arena, one flat array, or becomes a dense row once that costs little more.
Blocks that lists leave are reused.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled, inner
from bigkpca.kernels.sparse import Sparse

_DENSE = -1
_FIRST_CAPACITY = 4
_LAST_LINK = 2**32 - 1


class WeightTable(NamedTuple):
    """`heads` (n_features, 2) has each feature's place in the arena and its list's length, or `_DENSE`.

    `weights` and `outputs` are the arena, seen as float32 and as uint32. `used` (1,) is how much of it is taken.
    `vacant[capacity]` is 1 + the place of a vacant block for so many pairs, or 0. Each vacant block's first entry
    links to the next in the same way.
    """

    heads: np.ndarray
    weights: np.ndarray
    outputs: np.ndarray
    used: np.ndarray
    vacant: np.ndarray
    width: int

    @classmethod
    def of(cls, heads: np.ndarray, arena: np.ndarray, width: int, capacity: int) -> "WeightTable":
        """Make a table with these contents and so much spare `capacity`, which takes no memory until it is used."""
        outputs = np.zeros(len(arena) + capacity, np.uint32)
        outputs[: len(arena)] = arena
        return cls(heads, outputs.view(np.float32), outputs, np.array([len(arena)]), np.zeros(width, np.int64), width)

    @property
    def arena(self) -> np.ndarray:
        return self.outputs[: self.used[0]]

    def enlarged(self) -> "WeightTable":
        outputs = np.zeros(2 * len(self.outputs), np.uint32)
        outputs[: self.used[0]] = self.arena
        return self._replace(weights=outputs.view(np.float32), outputs=outputs)

    def sparse(self, least: float = 0) -> Sparse:
        """Return the matrix (n_features, width), without the weights of size `least` or less."""
        offsets = np.zeros(len(self.heads) + 1, np.int64)
        _gather(self, least, Sparse(offsets, np.empty(0, np.uint32), np.empty(0, np.float32), self.width))
        matrix = Sparse(offsets, np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], np.float32), self.width)
        _gather(self, least, matrix)
        return matrix


@inner
def add_scores(table: WeightTable, features: Sparse, row: int, scores: np.ndarray, wanted: np.ndarray) -> None:
    """Add the row of `features` times the table to `scores` (width,). If any outputs are `wanted`, only they count."""
    heads, weights, outputs, _, _, width = table
    for entry in range(features.offsets[row], features.offsets[row + 1]):
        feature, value = features.columns[entry], features.values[entry]
        start, length = np.uint64(heads[feature, 0]), heads[feature, 1]
        if length == _DENSE:
            for output in wanted:
                scores[np.uint64(output)] += value * weights[start + np.uint64(output)]
            for output in range(0 if len(wanted) else width):
                scores[np.uint64(output)] += value * weights[start + np.uint64(output)]
        for pair in range(length):
            at = start + np.uint64(2 * pair)
            scores[outputs[at]] += value * weights[at + np.uint64(1)]


@inner
def add_outer(
    table: WeightTable, features: Sparse, row: int, changed: np.ndarray, steps: np.ndarray, updated_by: np.ndarray
) -> None:
    """Add the row of `features` times `steps` (width,), which is nonzero exactly at the outputs `changed`.

    `updated_by` (width,) is a buffer for the last entry of the row whose list held each output.
    """
    heads, weights, outputs, _, _, _ = table
    for output in changed:
        updated_by[output] = -1
    for entry in range(features.offsets[row], features.offsets[row + 1]):
        feature, value, missing = features.columns[entry], features.values[entry], len(changed)
        for pair in range(heads[feature, 1]):
            at = np.uint64(heads[feature, 0] + 2 * pair)
            if steps[outputs[at]] != 0:
                weights[at + np.uint64(1)] += value * steps[outputs[at]]
                updated_by[outputs[at]] = entry
                missing -= 1
                if not missing:
                    break
        if not missing:
            continue
        if heads[feature, 1] != _DENSE and heads[feature, 1] + missing > _capacity(heads[feature, 1]):
            _move(table, feature, _capacity(heads[feature, 1] + missing))
        start, length = heads[feature, 0], heads[feature, 1]
        for output in changed:
            if updated_by[output] == entry:
                continue
            if length == _DENSE:
                weights[start + output] += value * steps[output]
            else:
                outputs[start + 2 * length], weights[start + 2 * length + 1] = output, value * steps[output]
                length += 1
        heads[feature, 1] = length


@inner
def has_capacity(table: WeightTable, features: Sparse, row: int) -> bool:
    """Say whether the arena could take any change to the row's features."""
    count = features.offsets[row + 1] - features.offsets[row]
    return table.used[0] + count * table.width <= len(table.outputs)


@inner
def _capacity(length: int) -> int:
    capacity = _FIRST_CAPACITY if length else 0
    while capacity < length:
        capacity *= 2
    return capacity


@inner
def _move(table: WeightTable, feature: int, capacity: int) -> None:
    """Move a feature's list to a block for so many pairs, or to a dense row, and mark its old block as vacant."""
    heads, weights, outputs, used, vacant, width = table
    old, length, new = heads[feature, 0], heads[feature, 1], used[0]
    if 4 * capacity >= width:
        for at in range(old, old + 2 * length, 2):
            weights[new + outputs[at]] = weights[at + 1]
        heads[feature, 1], used[0] = _DENSE, new + width
    else:
        if vacant[capacity]:
            new = vacant[capacity] - 1
            vacant[capacity] = outputs[new]
        else:
            used[0] = new + 2 * capacity
        for at in range(2 * length):
            outputs[new + at] = outputs[old + at]
    heads[feature, 0] = new
    if length and old < _LAST_LINK:
        outputs[old], vacant[_capacity(length)] = vacant[_capacity(length)], old + 1


@compiled
def _gather(table: WeightTable, least: float, matrix: Sparse) -> None:
    """Fill the matrix, or only its offsets if its other arrays are empty."""
    count = 0
    for feature in range(len(table.heads)):
        start, length = table.heads[feature, 0], table.heads[feature, 1]
        for place in range(table.width if length == _DENSE else length):
            weight = table.weights[start + (place if length == _DENSE else 2 * place + 1)]
            if abs(weight) > least:
                if len(matrix.values):
                    matrix.columns[count] = place if length == _DENSE else table.outputs[start + 2 * place]
                    matrix.values[count] = weight
                count += 1
        matrix.offsets[feature + 1] = count
