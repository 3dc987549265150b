"""Reading a long or wide table of paradigms as a checked lexicon with one row for each form."""

from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.errors import KeyProblem, UserError
from bigkpca.job.keys import Job, LexiconKeys
from bigkpca.lexicon.table import Table
from bigkpca.preprocessing.case import capitals_of
from bigkpca.preprocessing.columns import identities
from bigkpca.preprocessing.lexicon import Inputs, normalised, read_lexicon
from bigkpca.preprocessing.paradigms import CITATION, columns_read, is_form, lengthened, require_few_forms, roles
from bigkpca.preprocessing.traits import Traits

MAX_CELLS = 2500

_PLANNING_BYTES_PER_FORM = 400


def read_paradigms(job: Job, inputs: Inputs, split_columns: list[str]) -> Table:
    """Read the filled cells. A `sample` takes whole lexemes."""
    _check_keys(job.lexicon)
    keys = job.lexicon.model_copy(update={"sample": None})
    others = [*roles(keys), *filter(None, [keys.citation]), *split_columns]
    if keys.cells:
        columns = [*columns_read(keys), *split_columns, *filter(None, [keys.weight]), *keys.where]
        wide = inputs.read(keys, list(dict.fromkeys(columns)))
        wide.blocks.require_whole(_PLANNING_BYTES_PER_FORM * len(keys.cells))
        long = lengthened(inputs.settled(wide, keys), keys)
        inputs = replace(inputs, table=long.take(long.frame[keys.input] != ""))
    table = read_lexicon(keys, inputs, others, lambda table: _filled(table, keys))
    table.blocks.require_whole(_PLANNING_BYTES_PER_FORM)
    table = _filled(table, keys) if keys.variants else table  # One variant of a cell may be a placeholder.
    if job.lexicon.sample is None:
        return table
    lexemes = identities(table.frame, roles(keys)[:1])
    return table.take(np.random.default_rng(0).permutation(lexemes.max() + 1)[lexemes] < job.lexicon.sample)


def screen_paradigms(lexicon: Table, keys: LexiconKeys) -> Table:
    """Set aside the rows without a lexeme or a cell, and refuse a table that is beyond the limits."""
    lexeme, cell, _ = roles(keys)
    for column in (lexeme, cell):
        lexicon = lexicon.set_aside(lexicon.frame[column] == "", f'"{column}" is empty')
    if (count := lexicon.frame[cell].n_unique()) > MAX_CELLS:
        message = f'"{cell}" has {count:,} values, and the limit is {MAX_CELLS:,} cells'
        raise KeyProblem("lexicon.cell", f"{message}. Check the column, or select some rows with lexicon.where.")
    require_few_forms(lexicon, keys)
    return lexicon


def with_citations(job: Job, traits: Traits, lexicon: Table) -> Table:
    """Add any citation forms as the column `CITATION`, normalised as the other forms are."""
    keys = job.lexicon
    if not keys.citation:
        return lexicon
    cited = replace(lexicon, data=lexicon.frame.select(pl.col(keys.citation).alias(keys.input)))
    forms = capitals_of(job, traits, lexicon.blocks).recast(normalised(cited, keys).frame[keys.input])
    return replace(lexicon, data=lexicon.frame.with_columns(forms.alias(CITATION)))


def _check_keys(keys: LexiconKeys) -> None:
    for key in ("lexeme", "cell"):
        if not (keys.cells or getattr(keys, key)):
            raise KeyProblem(f"lexicon.{key}", f"name the column of each form's {key}, or list a wide table's `cells`")
    if len(set(roles(keys))) < 3 or keys.citation in roles(keys)[1:]:
        raise KeyProblem("lexicon.cell", "the forms, the cells and the lexemes need a column each")
    if len(set(keys.cells)) < len(keys.cells):
        raise KeyProblem("lexicon.cells", "a column is listed twice")


def _filled(table: Table, keys: LexiconKeys) -> Table:
    filled = is_form(table.frame[keys.input]).to_numpy()
    if not filled.any():
        raise UserError(f"{table.name}: no cell holds a form.")
    return table.noting(~filled, "Cells left out as defective or missing", keys.input).take(filled)
