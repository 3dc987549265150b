"""Lists with one word or sentence on each line."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted, is_usual_name
from bigkpca.lexicon.formats.rows import selected, skipped, to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import line_blocks, read_lines

_HYPHENS = r"[-‐·‧•∙=|+./~_\u00ad]"


def read_words(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Every line is one cell, whatever it holds. The column takes the first name asked for."""
    name = wanted.columns[0] if wanted.columns else "word"
    for block in line_blocks(source, blank=True):
        yield to_table(source.path, block.rename({"text": name}))


def read_hyphenated(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Each line gives its word with and without the list's mark."""
    table = to_table(source.path, read_lines(source, blank=True))
    if (mark := hyphen_of(table.frame["text"])) is None:
        raise UserError(f"{source.path}: too few lines have a mark. Write a word on each, such as hy-phen or hy·phen.")
    if is_usual_name(first := table.frame["text"][0]) and mark not in first:
        table = replace(table.take(slice(1, None)), notes=tuple(skipped(source.path, 1, f'as a header, "{first}"')))
    yield selected(table, word=pl.col("text").str.replace_all(mark, "", literal=True), hyphenated="text")


def hyphen_of(words: pl.Series) -> str | None:
    """The commonest sign that may divide words, if one word in five has it."""
    counts = words.str.extract_all(_HYPHENS).list.unique().explode().drop_nulls().alias("mark").value_counts()
    mark, count = max(counts.rows(), key=lambda row: row[::-1], default=(None, 0))
    return mark if 5 * count >= len(words) else None
