"""The options that words with the same `given` values may take."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from bigkpca.lexicon.words import offsets_of
from bigkpca.models.edits.changes import INNER, NO_CHANGE, SLOTS, Option

MAX_OPTIONS = 3000
"""Rarer options are left out, which bounds the work for a word."""
_MAX_EDITS = 2000
_COMMON_SHARE = 0.02


class Pools(NamedTuple):
    """Group i has `options[offsets[i]:offsets[i + 1]]`, the commonest first. The last pool serves any other group."""

    offsets: np.ndarray
    options: np.ndarray


def option_pools(options: list[Option], edits: np.ndarray, groups: np.ndarray, count: int) -> Pools:
    """Build the pools of `count` groups and a last, general one, from the rows' `edits` (n_rows, 3) and `groups`.

    Rows of the group `count` have no pool of their own.
    """
    overall = np.bincount(edits.ravel(), minlength=len(options)).tolist()
    own = [Counter[int]() for _ in range(count + 1)]
    for (group, *edit), times in _uses(groups, edits):
        own[group].update(dict.fromkeys(edit, times))
    by_frequency = sorted(range(len(options)), key=lambda option: -overall[option])
    # Every pool has the changes in stems that recur, and the affixes that are common in the whole lexicon.
    least = [1 if slot == INNER else max(1, _COMMON_SHARE * len(edits)) for slot in SLOTS]
    recurring = [option for option in by_frequency if overall[option] > least[options[option][0]]]
    pools = [[option for option, _ in counts.most_common(MAX_OPTIONS)] for counts in own[:count]]
    unchanged = range(len(NO_CHANGE))
    pools = [list(dict.fromkeys([*unchanged, *pool, *recurring]))[:MAX_OPTIONS] for pool in (*pools, by_frequency)]
    return Pools(offsets_of([len(pool) for pool in pools]), np.concatenate(pools))


def commonest_edits(groups: np.ndarray, edits: np.ndarray, count: int, least: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """List each group's distinct edits that have at least `least` uses, the commonest first.

    The result has the groups' offsets (count + 1,) and the edits (n_edits, 3).
    """
    kept: list[list[list[int]]] = [[] for _ in range(count)]
    for (group, *edit), times in _uses(groups, edits):
        if times >= least and len(kept[group]) < _MAX_EDITS:
            kept[group].append(edit)
    flat = np.array([edit for some in kept for edit in some], np.int64).reshape(-1, 3)
    return offsets_of([len(some) for some in kept]), flat


def _uses(groups: np.ndarray, edits: np.ndarray) -> list[tuple[tuple[int, ...], int]]:
    """List each distinct group and edit, with its number of rows, the commonest first."""
    return Counter(zip(groups.tolist(), *edits.T.tolist(), strict=True)).most_common()
