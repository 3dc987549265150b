"""Treebanks of Universal Dependencies, as a lexicon of their word forms."""

from collections.abc import Iterator

import polars as pl

from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.rows import selected, to_table, without
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import read_lines

_FIELDS = {"form": 1, "lemma": 2, "pos": 3, "features": 5}


def read_conllu(source: Source, wanted: Wanted) -> Iterator[Table]:
    """One row for each distinct analysis of a form, on the line where it first occurs."""
    # Ids such as 1-2 and 1.1 belong to contractions and to elided words.
    lines = read_lines(source).filter(~pl.col("text").str.contains(r"^(#|\d+[-.]\d+\t)"))
    cells = pl.col("text").str.split("\t").list
    table = without(to_table(source.path, lines), cells.len() != 10, "a CoNLL-U line has ten fields, between tabs.")
    table = selected(table, **{name: cells.get(number) for name, number in _FIELDS.items()})
    pos, features = pl.col("pos"), pl.col("features").str.replace_all("|", ";", literal=True)
    table = selected(
        table,
        "form",
        pl.when((pl.col("lemma") != "_") | (pl.col("form") == "_")).then("lemma").otherwise(pl.lit("")),
        "pos",
        features=pl.when(features == "_").then(pos).otherwise(pos + ";" + features),
        frequency=pl.len().over(*_FIELDS).cast(pl.String),
    )
    yield table.take(table.frame.select(pl.struct(pl.all()).is_first_distinct()).to_series())
