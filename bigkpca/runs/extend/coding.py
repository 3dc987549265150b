"""Checking that the rows that extend a run are coded as its lexicon is."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from bigkpca.errors import UserError
from bigkpca.job.keys import LexiconKeys
from bigkpca.lexicon.table import Table
from bigkpca.preprocessing.alphabet import Alphabet
from bigkpca.preprocessing.case import with_case_folded
from bigkpca.preprocessing.columns import learnt_rows
from bigkpca.preprocessing.lexicon import target_spelling_of
from bigkpca.preprocessing.normalizer import InputNormalizer
from bigkpca.preprocessing.screening import Screening
from bigkpca.preprocessing.values import Values
from bigkpca.runs.run import Run
from bigkpca.strings.tags import Notation

_ADVICE = "Recode the file. If they are really new, add them in one file with as many rows of the known kind."
_MAX_SINGLETONS = 0.1
"""If at most this share of the rows have a class of their own, a new row should seldom bring a new class."""


def coded_as_run(new: Table, old: Run, lexicon: pl.DataFrame) -> Table:
    """Respell the new rows' values and classes as the run's `lexicon` has them.

    Raises if `predict` would refuse their inputs, or if their answers are miscoded in the same way.
    """
    keys, known = old.job.lexicon, old.inference.normalizer
    known = replace(known, values={**known.values, **_closed_classes(old, lexicon)})
    _screen(new, known, keys)
    if keys.target and old.task.traits.answers == "forms":
        symbols = target_spelling_of(keys).symbols
        alphabet = Alphabet.of(learnt_rows(lexicon)[keys.target], symbols == "spaces")
        as_input = keys.model_copy(update={"input": keys.target, "target": None, "symbols": symbols})
        _screen(with_case_folded(old.job, old.task.traits, new), InputNormalizer(alphabet=alphabet), as_input)
    for column, values in known.values.items():
        new = _respelt(new, column, values)
    return new


def _closed_classes(old: Run, lexicon: pl.DataFrame) -> Mapping[str, Values]:
    """Find the columns of classes in which the lexicon has probably shown every class."""
    closed = {}
    for column, separator in old.task.class_columns.items():
        values = Values.of(lexicon[column], lexicon[old.job.lexicon.input], Notation(separator or ""))
        if values.closed or (not values.names and lexicon[column].is_unique().sum() <= _MAX_SINGLETONS * len(lexicon)):
            closed[column] = replace(values, closed=True)
    return closed


def _screen(new: Table, known: InputNormalizer, keys: LexiconKeys) -> None:
    screening = Screening(known, keys, list(dict.fromkeys([keys.input, *known.values])), blanks=False)
    screening.add(new)
    try:
        screening.notes()
    except UserError as refusal:
        raise UserError(f"{refusal} {_ADVICE}") from None


def _respelt(new: Table, column: str, values: Values) -> Table:
    """Use the run's spelling of each value that it knows, unless the new rows have that spelling as well."""
    matches = {cell: values.match(cell) for cell in new.frame[column].unique(maintain_order=True)}
    others = {cell: match.value for cell, match in matches.items() if not match.unknown and match.value not in matches}
    new = replace(new, frame=new.frame.with_columns(pl.col(column).replace(others)))
    if not values.closed:
        return new
    lost = [cell for cell, match in matches.items() if cell and match.wholly_unknown]
    # `predict` lets a short file pass with a warning, but an extension cannot be undone.
    if len(lost) == len(matches) > 1:
        raise new.error(
            0,
            f'"{column}" is "{lost[0]}", which training never saw. No row has a known value, such as '
            f'"{values.values[0]}", so "{column}" is coded otherwise than in the lexicon. {_ADVICE}',
        )
    strange = new.frame[column].is_in(lost).to_numpy()
    return new.noting(strange, f'Added rows with a value of "{column}" that is new to the run', column)
