"""Settling how a lexicon's feature bundles are written, so that each cell has one spelling."""

from dataclasses import replace
from functools import partial

import polars as pl

from bigkpca.errors import KeyProblem, suggest
from bigkpca.job.keys import Job, Separators
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.columns import WRITTEN
from bigkpca.lexicon.table import Table
from bigkpca.preprocessing.lexicon import notations_of
from bigkpca.preprocessing.normalizer import category_columns
from bigkpca.preprocessing.paradigms import roles
from bigkpca.preprocessing.traits import Traits
from bigkpca.strings.tags import Notation, separator_of


def settled_separators(job: Job, traits: Traits, lexicon: Blocks) -> Separators:
    """Give each column of categories the separator that the job names, or else the one that its values show."""
    keys = job.lexicon
    if keys.tags == "flat":
        return keys.tags
    named = category_columns(job, traits, (text for _, text in job.kernels))
    for column in keys.tags.keys() - named.keys():
        advice = suggest(column, list(named)) if named else ""
        raise KeyProblem("lexicon.tags", f'the model reads no tags from a column "{column}". {advice}'.strip())
    distinct = {column: lexicon.counts(column)["value"] for column in named if column in lexicon.columns}
    found = {column: named[column] or separator_of(values) for column, values in distinct.items()}
    if separator := traits.meaning_separator:
        # Words have full stops too, so among the meaning columns a full stop cuts only those that hold bundles.
        cut = [column for column in keys.meaning if separator == "." == found.get(column)] or keys.meaning
        found |= {column: separator if column in cut else "" for column in keys.meaning if not named.get(column)}
    return found | keys.tags


def with_one_order(job: Job, traits: Traits, lexicon: Table) -> Table:
    """Respell each bundle as the commonest with the same tags. A column that changes is also kept as it was written."""
    keys, blocks = job.lexicon, lexicon.blocks
    if keys.tags == "flat" or keys.cells:
        return lexicon
    for column in (column for column, separator in keys.tags.items() if separator and column in blocks.columns):
        if respelt := _respellings(job, traits, blocks, column, notations_of(keys)[column]):
            respell = partial(pl.Series.replace, old=respelt)
            blocks = blocks.aliased({WRITTEN + column: column}).with_column(column, respell, column)
    return replace(lexicon, data=blocks)


def _respellings(job: Job, traits: Traits, blocks: Blocks, column: str, notation: Notation) -> dict[str, str]:
    """Map each bundle to the commonest one with the same tags, unless their order is a contrast."""
    firsts: dict[tuple[str, ...], str] = {}
    counts = blocks.counts(column)
    values = counts.sort("count", "value", descending=[True, False])["value"]
    bundles = values.filter(values.str.contains_any([notation.separator, "(", "="])).to_list()
    respelt = {each: first for each in bundles if (first := firsts.setdefault(notation.key(each), each)) != each}
    contrasting = _contrasting(job, traits, blocks, column, respelt) if respelt else ()
    return {bundle: first for bundle, first in respelt.items() if first not in contrasting}


def _contrasting(job: Job, traits: Traits, blocks: Blocks, column: str, respelt: dict[str, str]) -> set[str]:
    """Find the bundles whose order is a contrast, as that of subject and object is in `1sg.3pl` and `3pl.1sg`.

    The order is a contrast if most of the words that are listed under several orders, and at least two, have
    different forms under them.
    """
    keys = job.lexicon
    word, form = roles(keys)[::2] if traits.by_lexeme else (keys.input, keys.target)
    if form is None:
        return set()
    frame = (
        blocks.select(word, form, column).where(lambda cells: cells.is_in([*respelt, *respelt.values()]), column).whole
    )
    rows = frame.select(word=word, form=form, bundle=column, first=pl.col(column).replace(respelt))
    forms = rows.group_by("first", "word", "bundle").agg(pl.col("form").unique().sort().str.join("\t"))
    words = forms.group_by("first", "word").agg(pl.len(), differs=pl.n_unique("form") > 1).filter(pl.col("len") > 1)
    contrasts = words.group_by("first").agg(contrast=(pl.mean("differs") > 0.5) & (pl.sum("differs") > 1))
    return set(contrasts.filter("contrast")["first"])
