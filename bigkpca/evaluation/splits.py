"""Dividing a lexicon into folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.errors import KeyProblem
from bigkpca.intake.columns import FOLD, NEVER, WEIGHT, identities
from bigkpca.job.keys import EvaluateKeys
from bigkpca.lexicon.table import Table

_SHORTEST_HEAD, _SHORTEST_MODIFIER, _LONGEST_HEAD = 4, 3, 60


def with_folds(table: Table, keys: EvaluateKeys, identity: Sequence[str]) -> Table:
    """Add `FOLD`. Rows that agree in the `identity` columns, the first of which is the word, stay together."""
    folds = _by_column(table, keys.column) if keys.column else _at_random(_groups(table.frame, keys, identity), keys)
    weights = table.frame[WEIGHT].to_numpy()
    for fold in range(folds.max() + 1):
        if not weights[folds != fold].any():
            raise KeyProblem("evaluate", "the split leaves no word to train on")
    return replace(table, frame=table.frame.with_columns(pl.Series(FOLD, folds, pl.Int32)))


def _by_column(table: Table, column: str) -> np.ndarray:
    values = table.frame[column].str.to_lowercase()
    if (values == "test").any():
        return np.where(values == "test", 0, NEVER)
    if not 2 <= values.n_unique() <= 1000:
        raise KeyProblem("evaluate.column", f'"{column}" must say "test" in some rows, or name 2 to 1,000 folds')
    return identities(values.to_frame(), [column])


def _at_random(groups: np.ndarray, keys: EvaluateKeys) -> np.ndarray:
    sizes = np.bincount(groups)
    wanted = keys.folds or 2
    if len(sizes) < wanted:
        key, units = "evaluate.folds" if keys.folds else "evaluate", "groups" if keys.group or keys.heads else "words"
        raise KeyProblem(key, f"{wanted} parts need as many distinct {units}, and the lexicon has {len(sizes):,}")
    order = np.random.default_rng(keys.seed).permutation(len(sizes))
    shares = np.arange(1, keys.folds) / keys.folds if keys.folds else np.array([keys.test or 0.1])
    cuts = np.searchsorted(np.cumsum(sizes[order]), shares * len(groups), side="right")
    # However large a group is, every part gets at least one.
    steps = np.arange(1, len(cuts) + 1)
    cuts = np.minimum(np.maximum.accumulate(np.maximum(cuts - steps, 0)), len(sizes) - wanted) + steps
    folds = np.searchsorted(cuts, np.argsort(order), side="right")[groups]
    return folds if keys.folds else np.where(folds == 0, 0, NEVER)


def _groups(frame: pl.DataFrame, keys: EvaluateKeys, identity: Sequence[str]) -> np.ndarray:
    groups = identities(frame, identity)
    links = []
    if keys.group:
        # An empty cell names no group.
        alone = pl.when(pl.col(keys.group) == "").then(pl.int_range(pl.len())).otherwise(-1)
        links.append(identities(frame.select(group=keys.group, alone=alone), ["group", "alone"]))
    if keys.heads:
        links.append(
            identities(pl.DataFrame({"head": _heads(frame[identity[0]].str.to_lowercase().to_list())}), ["head"])
        )
    if not links:
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(groups)
    others = np.concatenate([link + size * number for number, link in enumerate(links, 1)])
    shape = (size * (len(links) + 1),) * 2
    graph = coo_array((np.ones(len(others)), (np.tile(groups, len(links)), others)), shape)
    return np.unique(connected_components(graph, directed=False)[1][groups], return_inverse=True)[1]


def _heads(words: list[str]) -> list[str]:
    """A word's head is the shortest listed word that ends it, after a modifier. Without one, it is its own head."""
    listed = set(words)

    def head(word: str) -> str:
        lengths = range(_SHORTEST_HEAD, min(len(word) - _SHORTEST_MODIFIER, _LONGEST_HEAD) + 1)
        return next((word[-length:] for length in lengths if word[-length:] in listed), word)

    return [head(word) for word in words]
