"""Dividing a lexicon into folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.errors import KeyProblem
from bigkpca.job.keys import EvaluateKeys
from bigkpca.lexicon.table import Table, split_parts
from bigkpca.preprocessing.columns import FOLD, NEVER, WEIGHT, identities

_MIN_HEAD, _MIN_MODIFIER, _MAX_HEAD = 4, 3, 60


def with_folds(table: Table, keys: EvaluateKeys, identity: Sequence[str], given: Sequence[str] = ()) -> Table:
    """Add the column `FOLD`. Rows that agree in the `identity` columns, the word first, stay together.

    They are separated only by those of the `given` columns that name the cells of a paradigm.
    """
    if keys.column:
        table, folds = _by_column(table, keys.column)
    else:
        folds = at_random(groups_of(table.frame, keys, identity, given), keys)
    weights = table.frame[WEIGHT].to_numpy()
    for fold in range(folds.max() + 1):
        if not weights[folds != fold].any():
            raise KeyProblem("evaluate", "the split leaves no word to train on")
    return replace(table, data=table.frame.with_columns(pl.Series(FOLD, folds, pl.Int32)))


def split_line(lexicon: pl.DataFrame, keys: EvaluateKeys, word: str) -> str:
    """Say what was held out together. The column `word` names a word with all its cells."""
    tested = (lexicon[FOLD] != NEVER).to_numpy()
    separated = lexicon.select((pl.col(FOLD).min() < pl.col(FOLD).max()).over(word)).to_series().to_numpy()[tested]
    if separated.any():
        advice = "" if keys.column else f' To hold out whole words, set group = "{word}".'
        shared = f'for {separated.mean():.1%} of them, training has the same "{word}"'
        return f"Single cells are held out: {shared}.{advice}"
    together = [f'"{column}"' for column in dict.fromkeys([word, keys.group]) if column] + ["head"] * keys.heads
    return f"Whole words are held out, with all rows of the same {' or '.join(together)}."


def _by_column(table: Table, column: str) -> tuple[Table, np.ndarray]:
    """Read each row's fold from a column, which says "train", "dev" or "test", or else names folds."""
    values = table.frame[column].str.to_lowercase()
    training, development, test = (part.to_numpy() for part in split_parts(values))
    # If all rows say test1, test2 and so on, those are folds.
    if (tested := test if test.any() else development).any() and not tested.all():
        advice = "(lexicon.where can leave them out)"
        table = table.noting(
            development & ~tested, f'Development rows that train, since "test" rows are tested {advice}'
        )
        others = ~(training | development | test) & (values != "").to_numpy() & training.any()
        table = table.noting(others, f'Rows that train, though "{column}" does not say so {advice}', column)
        return table, np.where(tested, 0, NEVER)
    tested = ~training & (values != "").to_numpy() if training.any() else ~training
    if not (1 if training.any() else 2) <= values.filter(tested).n_unique() <= 1000:
        raise KeyProblem(
            "evaluate.column", f'"{column}" must say "test" or "dev" in some rows, or name 2 to 1,000 folds'
        )
    folds = np.full(len(values), NEVER)
    folds[tested] = identities(values.filter(tested).to_frame(), [column])
    if folds.max() == 1:
        advice = 'To test only one, name them "train" and "test".'
        table = replace(table, notes=(*table.notes, f'The two parts of "{column}" are tested in turn. {advice}'))
    return table, folds


def at_random(groups: np.ndarray, keys: EvaluateKeys) -> np.ndarray:
    """Assign rows to folds of about equal size, (n_rows,), and keep each of the `groups` whole."""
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


def groups_of(
    frame: pl.DataFrame, keys: EvaluateKeys | None, identity: Sequence[str], given: Sequence[str] = ()
) -> np.ndarray:
    """Number the sets of rows that must stay together, from 0: (n_rows,)."""
    groups = _cells(identities(frame, identity), frame[list(given)])
    links = []
    if keys and keys.group:
        # An empty cell names no group.
        alone = pl.when(pl.col(keys.group) == "").then(pl.int_range(pl.len())).otherwise(-1)
        links.append(identities(frame.select(group=keys.group, alone=alone), ["group", "alone"]))
    if keys and keys.heads:
        links.append(identities(_heads(frame[identity[0]]).to_frame("head"), ["head"]))
    return linked(groups, links) if links else groups


def linked(groups: np.ndarray, links: Sequence[np.ndarray]) -> np.ndarray:
    """Join the groups whose rows share a number in any of the `links`. All are (n_rows,), with numbers below n_rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(groups)
    others = np.concatenate([link + size * number for number, link in enumerate(links, 1)])
    shape = (size * (len(links) + 1),) * 2
    graph = coo_array((np.ones(len(others)), (np.tile(groups, len(links)), others)), shape)
    return np.unique(connected_components(graph, directed=False)[1][groups], return_inverse=True)[1]


def _cells(words: np.ndarray, given: pl.DataFrame) -> np.ndarray:
    """Separate the rows of each word by the columns that make the table one of paradigms, if any do.

    A column that separates the rows of only a few words, as gender does with homographs, is passed over. The numbers
    depend only on which rows are together, so such a column, or another way to name the cells, changes nothing.
    """
    if given.is_empty() or np.mean(np.bincount(words)[words] > 1) <= 0.5:
        return words
    codes = sorted((column.rank("dense") for column in given), key=lambda code: -code.n_unique())
    frame = pl.DataFrame([pl.Series("#word", words), *codes]).with_row_index("#row")

    def firsts(columns: list[pl.Series]) -> np.ndarray:
        return frame.select(pl.first("#row").over("#word", *(c.name for c in columns))).to_series().to_numpy()

    cells = finest = firsts(codes)
    for code in list(codes):
        fewer = [other for other in codes if other is not code]
        coarser = firsts(fewer)
        if np.mean(np.bincount(words, coarser != finest)[words] > 0) <= 0.5:
            codes, cells = fewer, coarser
    return np.unique(words * len(words) + cells, return_inverse=True)[1]


def shares_head_with_training(lexicon: pl.DataFrame, word: str) -> pl.Series:
    """Say for each row whether a row that trains the model of its fold has the same head, (n_rows,)."""
    rows = lexicon.select(FOLD, WEIGHT, head=_heads(lexicon[word]))
    folds = pl.when(pl.col(WEIGHT) > 0).then(FOLD)
    elsewhere = (folds.min().over("head") != pl.col(FOLD)) | (folds.max().over("head") != pl.col(FOLD))
    return rows.select(elsewhere.fill_null(False)).to_series()


def _heads(words: pl.Series) -> pl.Series:
    """Find each word's head: the shortest listed word that ends it after a modifier, or else the word itself."""
    words = words.str.to_lowercase()
    lengths = words.str.len_chars().to_numpy()
    head_lengths, open_rows = lengths.astype(np.int64), np.arange(len(words))
    for length in range(_MIN_HEAD, _MAX_HEAD + 1):
        open_rows = open_rows[lengths[open_rows] >= length + _MIN_MODIFIER]
        if not len(open_rows):
            break
        found = words.gather(open_rows).str.tail(length).is_in(words.filter(lengths == length).implode()).to_numpy()
        head_lengths[open_rows[found]], open_rows = length, open_rows[~found]
    return words.str.tail(pl.Series(head_lengths))
