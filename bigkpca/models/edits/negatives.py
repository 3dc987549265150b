"""The edits that each training row's own edit must outscore."""

from collections.abc import Callable

import numpy as np

from bigkpca.jit import compiled
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import offsets_of
from bigkpca.models.edits.changes import applicable
from bigkpca.models.edits.coding import Stems
from bigkpca.models.edits.outputs import edit_key
from bigkpca.models.edits.pools import commonest_edits
from bigkpca.models.edits.search import Inventory
from bigkpca.models.ranker.ranking import RankingProblem

MAX_NEGATIVES = 250
"""The most negatives of each of the two kinds that one row has."""
_ROWS_PER_BLOCK = 1024


def ranking_problem_of(
    inventory: Inventory,
    width: int,
    stems: Stems,
    groups: np.ndarray,
    edits: np.ndarray,
    progress: Callable[[float], None],
) -> RankingProblem:
    """List each row's negatives, and number the distinct edits among them as candidates.

    The negatives are the row's edit with one option swapped, and the other edits of its group that fit its word.
    """
    attested, numbering = commonest_edits(groups, edits, len(inventory.pools.offsets) - 1), Vocabulary()
    capacity = _ROWS_PER_BLOCK * (2 * MAX_NEGATIVES + 1)
    listed, keys = np.empty((capacity, 3), np.int64), np.empty(capacity, np.uint64)
    found, fits_row = np.zeros((2, len(inventory.options.slots)), np.int64)
    counts, numbers, distinct = np.zeros(len(edits), np.int64), [], []
    for start in range(0, len(edits), _ROWS_PER_BLOCK):
        progress(start / len(edits))
        rows, known = np.arange(start, min(start + _ROWS_PER_BLOCK, len(edits))), len(numbering)
        size = _list_negatives(
            inventory, attested, stems, groups, edits, rows, (found, fits_row), (counts, listed, keys)
        )
        numbers.append(numbering.columns(keys[:size], add=True))
        new = np.flatnonzero(numbers[-1] >= known)
        distinct.append(np.empty((len(numbering) - known, 3), np.int64))
        distinct[-1][numbers[-1][new] - known] = listed[new]
    offsets, negatives = offsets_of(counts), np.concatenate(numbers)
    spans = np.column_stack([offsets[:-1], offsets[1:]])
    return RankingProblem(
        inventory.outputs.matrix(np.concatenate(distinct), width), negatives[offsets[:-1]], spans, negatives
    )


@compiled
def _list_negatives(
    inventory: Inventory,
    attested: tuple,
    stems: Stems,
    groups: np.ndarray,
    edits: np.ndarray,
    rows: np.ndarray,
    workspace: tuple,
    out: tuple,
) -> int:
    """List each row's own edit and then its negatives, and return how many there are in all."""
    (options, pools, _), (offsets, others), (counts, listed, keys) = inventory, attested, out
    # `fits_row` has 1 + the latest row that each option fitted, or 0.
    (found, fits_row), size = workspace, 0
    for row in rows:
        group, first = groups[row], size
        own = edits[row, 0], edits[row, 1], edits[row, 2]
        listed[size, 0], listed[size, 1], listed[size, 2] = own
        size += 1
        pool = pools.options[pools.offsets[group] : pools.offsets[group + 1]]
        for option in found[: applicable(options, pool, stems, row, found)]:
            fits_row[option] = row + 1
            if option != own[options.slots[option]] and size - first <= MAX_NEGATIVES:
                listed[size, 0], listed[size, 1], listed[size, 2] = own
                listed[size, options.slots[option]] = option
                size += 1
        limit = size + MAX_NEGATIVES
        for other in range(offsets[group], offsets[group + 1]):
            fitting, differing = 0, 0
            for slot in range(3):
                fitting += fits_row[others[other, slot]] == row + 1
                differing += others[other, slot] != edits[row, slot]
            if fitting == 3 and differing > 1 and size < limit:
                listed[size, 0], listed[size, 1], listed[size, 2] = others[other, 0], others[other, 1], others[other, 2]
                size += 1
        counts[row] = size - first
    for at in range(size):
        keys[at] = edit_key((listed[at, 0], listed[at, 1], listed[at, 2]))
    return size
