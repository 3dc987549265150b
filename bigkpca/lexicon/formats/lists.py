"""Lists with one word or sentence on each line."""

from collections.abc import Iterator

from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.rows import to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import line_blocks


def read_words(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Every line is one cell, whatever it holds. The column takes the first name asked for."""
    name = wanted.columns[0] if wanted.columns else "word"
    for block in line_blocks(source):
        yield to_table(source.path, block.rename({"text": name}))
