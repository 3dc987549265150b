"""Cells that stand where a word is missing, such as Paralex's `#DEF#`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.formats.aligner_lines import are_placeholders
from bigkpca.lexicon.table import Table

DEFECTIVE = "#DEF#"
"""Paralex's mark of a form that does not exist."""
MISSING = ("#MISSING#", "#N/A", "#NAME?", "#VALUE!", "#REF!", "#NULL!", "#DIV/0!", "#NUM!", "#SPILL!", "<NA>")
"""Paralex's mark of a form that is not known, and what spreadsheets and data frames write for one."""
NEVER_WORDS = tuple(spelt for mark in (DEFECTIVE, *MISSING) for spelt in (mark, mark.lower()))
MISSING_OR_WORDS = ("NA", "N/A", "n/a", "NaN", "NULL", "\\N", "?")
"""Marks of a missing form that some lexicons list as words."""
DASHES = r"^[-‐‑‒–—―−]+$"
GAP_SIGNS = rf"{DASHES}|^(\?+|_+|\*+|\.+|…|/)$"
"""The signs with which people fill the cell of a form that is missing."""

_MIN_REPEATS = 3


def without_placeholders(table: Table, words: Sequence[str], target: str | None) -> Table:
    """Leave out and count the rows with a placeholder for a word or for their answer.

    `words` names the columns that hold words, with the input first. The `target` is among them unless it holds classes,
    for which a dash or `NA` is as good a name as any.
    """
    for column in dict.fromkeys(filter(None, [*words, target])):
        blocks = table.blocks
        if column in words[1:] and column != words[0]:
            found = _missing_words(blocks, column, words[0])
        else:
            marks = [*NEVER_WORDS, *(_input_marks(blocks, column) if column == words[0] else ())]
            found = blocks.per_row(partial(pl.Series.is_in, other=marks), column)
        if found.all():
            example = blocks.cell(0, column)
            raise UserError(f'{table.name}: the column "{column}" holds only placeholders, such as "{example}".')
        if found.any():
            what = f'Rows left out because "{column}" holds a placeholder'
            table = table.noting(found, what, column).take(~found)
    return table


def without_non_speech(table: Table, phones: str, word: str | None) -> Table:
    """Leave out and count a dictionary's rows for silence, noise and unknown words, such as `<unk> spn`."""
    if word:
        found = table.blocks.per_row(lambda words, cells: are_placeholders(words + "\t" + cells), word, phones)
    else:
        found = table.blocks.per_row(lambda cells: are_placeholders("word\t" + cells), phones)
    if not found.any() or found.all():
        return table
    return table.noting(found, "Rows left out for silence, noise or unknown words", word or phones).take(~found)


def _is_doubtful(cells: pl.Series) -> pl.Series:
    return cells.is_in(MISSING_OR_WORDS) | cells.str.contains(DASHES)


def _missing_words(blocks: Blocks, column: str, inputs: str) -> np.ndarray:
    """Signs are no placeholders in a column that is written in signs, as metre and Morse code are."""
    signs = blocks.per_row(lambda cells: cells.str.contains(GAP_SIGNS), column)
    if signs.any():
        lettered = blocks.per_row(lambda cells: cells.str.contains(r"[\p{L}\p{N}]"), column)[~signs]
        signs &= 2 * lettered.sum() >= len(lettered)
    doubtful = signs | blocks.per_row(partial(pl.Series.is_in, other=MISSING_OR_WORDS), column)
    if doubtful.any():
        # A mark that answers itself is a word, such as a dash among the tokens of a corpus.
        doubtful &= blocks.per_row(lambda a, b: a.str.to_lowercase() != b.str.to_lowercase(), column, inputs)
    return doubtful | blocks.per_row(partial(pl.Series.is_in, other=NEVER_WORDS), column)


def _input_marks(blocks: Blocks, column: str) -> list[str]:
    """A doubtful mark is a placeholder if it recurs, and the column has no words that are spelt like it."""
    blocks = blocks.select(column)
    if not (doubtful := blocks.per_row(_is_doubtful, column)).any():
        return []
    others = blocks.filter(~doubtful).where(lambda cells: ~cells.is_in([*NEVER_WORDS, ""]), column)
    has_punctuation = others.any(lambda cells: ~cells.str.contains(r"[\p{L}\p{N}]"), column)
    in_capitals = 2 * others.count(lambda cells: cells.str.contains(r"^\P{Ll}*\p{Lu}\P{Ll}*$"), column) > len(others)
    marks = []
    for mark, count in blocks.filter(doubtful).counts(column).iter_rows():
        like_words = in_capitals and mark.isupper() if mark[0].isalpha() else has_punctuation
        if count >= _MIN_REPEATS and len(others) and not like_words:
            marks.append(mark)
    return marks
