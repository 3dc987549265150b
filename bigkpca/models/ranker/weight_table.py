"""A matrix of weights, features by parts, that starts empty and grows where it is written.

Most features are rare and meet few parts, so each has a list of (part, weight) pairs. A list that fills moves to
a larger block of the arena, or becomes a dense row once that costs little more. Blocks that lists leave are reused.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled, inner
from bigkpca.kernels.sparse import Sparse

_DENSE = -1
_FIRST_ROOM = 4
_LAST_LINK = 2**32 - 1


class WeightTable(NamedTuple):
    """`heads` (n_features, 2) has each feature's place in the arena and its list's length, or `_DENSE`.

    `weights` and `parts` are the arena, seen as float32 and as uint32. `used` (1,) is how much of it is taken.
    `vacant[room]` is 1 + the place of a vacant block for so many pairs, or 0. Its first entry names the next likewise.
    """

    heads: np.ndarray
    weights: np.ndarray
    parts: np.ndarray
    used: np.ndarray
    vacant: np.ndarray
    width: int

    @classmethod
    def of(cls, heads: np.ndarray, arena: np.ndarray, width: int, room: int) -> "WeightTable":
        """A table with these contents and so much more room. Room takes no memory until it is used."""
        parts = np.zeros(len(arena) + room, np.uint32)
        parts[: len(arena)] = arena
        return cls(heads, parts.view(np.float32), parts, np.array([len(arena)]), np.zeros(width, np.int64), width)

    @property
    def arena(self) -> np.ndarray:
        return self.parts[: self.used[0]]

    def enlarged(self) -> "WeightTable":
        parts = np.zeros(2 * len(self.parts), np.uint32)
        parts[: self.used[0]] = self.arena
        return self._replace(weights=parts.view(np.float32), parts=parts)

    def sparse(self, least: float = 0) -> Sparse:
        """(n_features, width), without the weights of size `least` or less."""
        offsets = np.zeros(len(self.heads) + 1, np.int64)
        _gather(self, least, Sparse(offsets, np.empty(0, np.uint32), np.empty(0, np.float32), self.width))
        matrix = Sparse(offsets, np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], np.float32), self.width)
        _gather(self, least, matrix)
        return matrix


@inner
def add_loadings(table: WeightTable, features: Sparse, row: int, loadings: np.ndarray) -> None:
    """loadings (width,) += the row of `features` times the table."""
    heads, weights, parts, _, _, width = table
    for entry in range(features.offsets[row], features.offsets[row + 1]):
        feature, value = features.columns[entry], features.values[entry]
        start, length = np.uint64(heads[feature, 0]), heads[feature, 1]
        if length == _DENSE:
            for part in range(width):
                loadings[np.uint64(part)] += value * weights[start + np.uint64(part)]
        for pair in range(length):
            at = start + np.uint64(2 * pair)
            loadings[parts[at]] += value * weights[at + np.uint64(1)]


@inner
def add_outer(
    table: WeightTable, features: Sparse, row: int, changed: np.ndarray, steps: np.ndarray, met_by: np.ndarray
) -> None:
    """Add the row of `features` times `steps` (width,), which is nonzero exactly at the parts `changed`.

    `met_by` (width,) is room to work in.
    """
    heads, weights, parts, _, _, _ = table
    for part in changed:
        met_by[part] = -1
    for entry in range(features.offsets[row], features.offsets[row + 1]):
        feature, value, missing = features.columns[entry], features.values[entry], len(changed)
        for pair in range(heads[feature, 1]):
            at = np.uint64(heads[feature, 0] + 2 * pair)
            if steps[parts[at]] != 0:
                weights[at + np.uint64(1)] += value * steps[parts[at]]
                met_by[parts[at]] = entry
                missing -= 1
                if not missing:
                    break
        if not missing:
            continue
        if heads[feature, 1] != _DENSE and heads[feature, 1] + missing > _room(heads[feature, 1]):
            _move(table, feature, _room(heads[feature, 1] + missing))
        start, length = heads[feature, 0], heads[feature, 1]
        for part in changed:
            if met_by[part] == entry:
                continue
            if length == _DENSE:
                weights[start + part] += value * steps[part]
            else:
                parts[start + 2 * length], weights[start + 2 * length + 1] = part, value * steps[part]
                length += 1
        heads[feature, 1] = length


@inner
def has_room(table: WeightTable, features: Sparse, row: int) -> bool:
    """Whether the arena could take any change to the row's features."""
    count = features.offsets[row + 1] - features.offsets[row]
    return table.used[0] + count * table.width <= len(table.parts)


@inner
def _room(length: int) -> int:
    room = _FIRST_ROOM if length else 0
    while room < length:
        room *= 2
    return room


@inner
def _move(table: WeightTable, feature: int, room: int) -> None:
    heads, weights, parts, used, vacant, width = table
    old, length, new = heads[feature, 0], heads[feature, 1], used[0]
    if 4 * room >= width:
        for at in range(old, old + 2 * length, 2):
            weights[new + parts[at]] = weights[at + 1]
        heads[feature, 1], used[0] = _DENSE, new + width
    else:
        if vacant[room]:
            new = vacant[room] - 1
            vacant[room] = parts[new]
        else:
            used[0] = new + 2 * room
        for at in range(2 * length):
            parts[new + at] = parts[old + at]
    heads[feature, 0] = new
    if length and old < _LAST_LINK:
        parts[old], vacant[_room(length)] = vacant[_room(length)], old + 1


@compiled
def _gather(table: WeightTable, least: float, matrix: Sparse) -> None:
    """Fill the matrix, or only its offsets if it has no room for entries."""
    count = 0
    for feature in range(len(table.heads)):
        start, length = table.heads[feature, 0], table.heads[feature, 1]
        for place in range(table.width if length == _DENSE else length):
            weight = table.weights[start + (place if length == _DENSE else 2 * place + 1)]
            if abs(weight) > least:
                if len(matrix.values):
                    matrix.columns[count] = place if length == _DENSE else table.parts[start + 2 * place]
                    matrix.values[count] = weight
                count += 1
        matrix.offsets[feature + 1] = count
