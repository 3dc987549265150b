"""The warning about scored answers that the model cannot make."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from bigkpca.errors import warn
from bigkpca.preprocessing.alphabet import visible
from bigkpca.schema import CHANGE, REACHABLE


class Unreachable(NamedTuple):
    """The number of unreachable answers in a batch, and a description of the first."""

    answers: int = 0
    first: str = ""

    @classmethod
    def of(cls, scores: pl.DataFrame, lines: np.ndarray) -> "Unreachable":
        """Count them in a scorer's results. `lines` has the line of each row in its file."""
        if REACHABLE.name not in scores or not len(rows := (~scores[REACHABLE.name]).arg_true()):
            return cls()
        return cls(len(rows), f"first on line {lines[rows[0]]}: {visible(scores[CHANGE.name][rows[0]])}")


Scored = tuple[pl.DataFrame, Unreachable]
"""A batch's results, with its unreachable answers."""


def with_note(batches: Iterable[Scored]) -> Iterator[pl.DataFrame]:
    """Yield the results for one file, and at its end warn about the unreachable answers."""
    count, first = 0, ""
    for frame, unreachable in batches:
        count, first = count + unreachable.answers, first or unreachable.first
        yield frame
    if count:
        warn(f"Answers that nothing learnt can make: {count:,}, {first}. Are they spelt as in the lexicon?")
