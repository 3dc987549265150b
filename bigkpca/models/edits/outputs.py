"""Describing an edit as a set of the ranker's outputs. Rare edits gain from the outputs that they share with others.

Each option has five outputs of its own: its changes, their old text, the old text with the first new symbol (the
juncture), the last new vowel, and its band of frequency. Up to three joint outputs stand for combinations of options.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled, inner
from bigkpca.kernels.bags import chain
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary, slot_of
from bigkpca.models.edits.changes import Option

_OLD_TEXT, _JUNCTURE = 1, 2  # Columns of `Outputs.own`.
_JOINT_KINDS = 3
MAX_OUTPUTS = 3 * 5 + _JOINT_KINDS


class Outputs(NamedTuple):
    """`own` (n_options, 5) has each option's outputs. Joint outputs follow from `first_joint` on, in a hash table."""

    own: np.ndarray
    first_joint: int
    slots: np.ndarray
    keys: np.ndarray

    @classmethod
    def of(cls, own: np.ndarray, joint_keys: np.ndarray) -> "Outputs":
        return cls(own, int(own.max()) + 1, *Vocabulary(joint_keys).table)

    def matrix(self, edits: np.ndarray, width: int) -> Sparse:
        """Mark each edit's outputs: (n_edits, 3) -> (n_edits, width)."""
        offsets, columns = np.zeros(len(edits) + 1, np.int64), np.empty(len(edits) * MAX_OUTPUTS, np.uint32)
        _list_all(self, edits, offsets, columns)
        return Sparse(offsets, columns[: offsets[-1]], np.ones(offsets[-1], np.int8), width)


def number_outputs(options: Sequence[Option], edits: np.ndarray, vowels: set[str]) -> tuple[np.ndarray, np.ndarray]:
    """Number the outputs, and return the arguments of `Outputs.of`, given the training rows' `edits` (n_rows, 3)."""
    numbers: dict[Hashable, int] = {}
    rows = []
    for (slot, changes), uses in zip(options, np.bincount(edits.ravel(), minlength=len(options)).tolist(), strict=True):
        old, new = tuple(change[2] for change in changes), "".join(change[3] for change in changes)
        last_vowel = next((symbol for symbol in reversed(new) if symbol in vowels), "")
        traits = changes, old, (old, new[:1]), last_vowel, (uses + 1).bit_length()
        rows.append([numbers.setdefault((slot, kind, trait), len(numbers)) for kind, trait in enumerate(traits)])
    own, joint, keys = np.array(rows, np.uint32), Vocabulary(), np.empty(_JOINT_KINDS * len(edits), np.uint64)
    _all_joint_keys(own, edits, keys)
    joint.columns(keys, add=True)
    return own, joint.keys.copy()


@inner
def edit_key(edit: tuple) -> np.uint64:
    return chain(chain(chain(np.uint64(1), np.uint64(edit[0])), np.uint64(edit[1])), np.uint64(edit[2]))


@inner
def _joint_keys(own: np.ndarray, edit: tuple) -> tuple:
    """Hash the whole edit, its inner option with its suffix's old text, and its inner option with the juncture."""
    inside = chain(np.uint64(2), np.uint64(edit[1]))
    return (
        edit_key(edit),
        chain(inside, np.uint64(own[edit[2], _OLD_TEXT])),
        chain(inside, np.uint64(own[edit[2], _JUNCTURE])),
    )


@inner
def list_outputs(outputs: Outputs, edit: tuple, listed: np.ndarray) -> int:
    """List the edit's outputs and return their number. A joint output exists only if some training row has it."""
    count = 0
    for option in edit:
        for kind in range(outputs.own.shape[1]):
            listed[count] = outputs.own[option, kind]
            count += 1
    for key in _joint_keys(outputs.own, edit):
        number = outputs.slots[slot_of(outputs.slots, outputs.keys, key)]
        if number >= 0:
            listed[count] = outputs.first_joint + number
            count += 1
    return count


@compiled
def _all_joint_keys(own: np.ndarray, edits: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(edits)):
        for kind, key in enumerate(_joint_keys(own, (edits[row, 0], edits[row, 1], edits[row, 2]))):
            keys[_JOINT_KINDS * row + kind] = key


@compiled
def _list_all(outputs: Outputs, edits: np.ndarray, offsets: np.ndarray, columns: np.ndarray) -> None:
    for row in range(len(edits)):
        count = list_outputs(outputs, (edits[row, 0], edits[row, 1], edits[row, 2]), columns[offsets[row] :])
        offsets[row + 1] = offsets[row] + count
