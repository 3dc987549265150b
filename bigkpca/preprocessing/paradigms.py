"""Tables of paradigms: long or wide, as one row for each form."""

from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.job.keys import LexiconKeys
from bigkpca.lexicon.table import Table
from bigkpca.preprocessing.placeholders import GAP_SIGNS, MISSING, MISSING_OR_WORDS, NEVER_WORDS

CITATION = "#citation"
"""The lexicon's column of citation forms, as the model sees them."""
CONTEXT = "#context"
"""Marks the rows that come with a batch of questions only to say what else is known of its lexemes."""
MAX_FORMS = 10_000
"""The most rows that one lexeme may have."""
UNFILLED = ["", *MISSING, *MISSING_OR_WORDS]
"""What stands for a form that nobody has given."""


def roles(keys: LexiconKeys) -> tuple[str, str, str]:
    """Name the long table's columns of lexemes, cells and forms."""
    return keys.lexeme or "lexeme", keys.cell or "cell", keys.input


def columns_read(keys: LexiconKeys) -> tuple[str, ...]:
    """List the columns that a user's table must have."""
    named = (keys.lexeme, *keys.cells) if keys.cells else roles(keys)
    return tuple(dict.fromkeys(filter(None, (*named, keys.citation))))


def is_form(cells: pl.Series) -> pl.Series:
    """Mark the cells that hold a form, and not a blank or a placeholder."""
    return ~(cells.is_in([*UNFILLED, *NEVER_WORDS]) | cells.str.contains(GAP_SIGNS))


def lengthened(table: Table, keys: LexiconKeys) -> Table:
    """Turn a wide table into a long one, with a row for each cell. A lexeme without a name is called by its forms."""
    if not keys.cells:
        return table
    (lexeme, cell, form), wide, count = roles(keys), table.frame, len(keys.cells)
    rows, cells = np.divmod(np.arange(len(table) * count), count)
    names = wide.select(pl.concat_str(keys.cells, separator=" / ")).to_series()
    if keys.lexeme:
        names = wide[lexeme].zip_with(wide[lexeme] != "", names)
    forms = pl.concat([wide[name] for name in keys.cells]).gather(cells * len(table) + rows)
    others = wide.drop(set(keys.cells) - {keys.citation, keys.weight, *keys.keep, *keys.where})[rows]
    long = pl.DataFrame({lexeme: names.gather(rows), cell: pl.Series(keys.cells).gather(cells), form: forms})
    return replace(table, data=long.with_columns(others.drop(long.columns, strict=False)), lines=table.lines[rows])


def citations(frame: pl.DataFrame, keys: LexiconKeys) -> pl.DataFrame:
    """Make a row for each lexeme's citation form, in a cell that is named after the citation column."""
    lexeme, cell, form = roles(keys)
    if keys.citation is None:
        return frame.clear()
    cited = frame.with_columns(
        pl.lit(keys.citation).alias(cell), frame[CITATION if CITATION in frame else keys.citation].alias(form)
    )
    return cited.filter(is_form(cited[form])).unique([lexeme, form], keep="first", maintain_order=True)


def require_few_forms(table: Table, keys: LexiconKeys) -> None:
    """Raise if a lexeme has more than `MAX_FORMS` rows, which suggests that the wrong column was named."""
    names = table.frame[roles(keys)[0]]
    counts = names.to_frame().select(pl.len().over(names.name)).to_series()
    for row in ((counts > MAX_FORMS) & (names != "")).arg_true()[:1]:
        message = f'the lexeme "{names[row][:40]}" has {counts[row]:,} rows, and the limit is {MAX_FORMS:,}.'
        raise table.error(row, f'{message} Check that "{names.name}" is the column that names each paradigm.')
