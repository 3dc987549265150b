"""Reporting the answers that a model cannot make, and how each differs from one that it can."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from bigkpca.lexicon.symbols import Spelling
from bigkpca.models.base.method import Ranking
from bigkpca.schema import CHANGE, REACHABLE

COMPARED = 16
"""An unreachable answer is compared with this many of the model's best answers, to find the nearest."""


def reachability(
    owners: np.ndarray,
    count: int,
    answers: Sequence[str],
    reached: np.ndarray,
    rank: Callable[[np.ndarray], Sequence[Ranking]],
    spelling: Spelling,
) -> pl.DataFrame:
    """Make the columns `REACHABLE` and `CHANGE` for `count` rows. Answer i belongs to the row `owners[i]`.

    A row with variants is reachable if any of them is, and a row without an answer gets null. `rank` takes the numbers
    of some answers, and gives the model's own answers to the same questions.
    """
    reachable = (
        pl.repeat(None, count, dtype=pl.Boolean, eager=True).scatter(owners, False).scatter(owners[reached], True)
    )
    changes = pl.repeat(None, count, dtype=pl.String, eager=True)
    if (missed := np.flatnonzero(~np.isin(owners, owners[reached]))).size:
        pairs = zip(missed.tolist(), rank(missed), strict=True)
        changes.scatter(owners[missed], [_difference(answers[at], ranking, spelling) for at, ranking in pairs])
    return pl.DataFrame([REACHABLE.of(reachable), CHANGE.of(changes)])


def _difference(answer: str, ranking: Ranking, spelling: Spelling) -> str:
    """Name the stretch in which an answer differs from the nearest ranked one, with one symbol beside it."""
    if not ranking:
        return f'the model has no answer like "{answer}"'
    own = spelling.split_one(answer)
    nearest = min((spelling.split_one(text) for text, _ in ranking), key=lambda other: Levenshtein.distance(own, other))
    start = Prefix.similarity(own, nearest)
    tail = Postfix.similarity(own[start:], nearest[start:])
    start, tail = (start, tail - 1) if tail else (max(start - 1, 0), 0)
    new, known = (spelling.join(symbols[start : len(symbols) - tail]) for symbols in (own, nearest))
    return f'"{answer}" has "{new}" where the model\'s nearest answer has "{known}"'
