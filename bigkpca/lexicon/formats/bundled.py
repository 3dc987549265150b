"""The bundled data sets, which get their frequencies from wordfreq."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.datasets import DATASETS
from bigkpca.lexicon.formats.delimited import read_delimited
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table


def read_bundled(source: Source, wanted: Wanted) -> Iterator[Table]:
    name = source.path.name.partition(".")[0]
    for block in read_delimited(source, Wanted(())):
        frame = block.frame
        if "frequency" in wanted:
            frame = frame.with_columns(frequency=_frequencies(frame[DATASETS[name].spelling], name))
        yield replace(block, name=name, data=frame)


def _frequencies(words: pl.Series, name: str) -> pl.Series:
    """One more than each word's count in 100 million words, so that unlisted words keep a weight."""
    try:
        from wordfreq import get_frequency_dict
    except ImportError:
        raise UserError(
            f'{name}: the column "frequency" comes from the package wordfreq. '
            'Install it with `pip install wordfreq`, or install bigkpca with the extra "frequencies".'
        ) from None
    shares = get_frequency_dict(DATASETS[name].language)
    return pl.Series([1 + round(shares.get(word.casefold(), 0) * 1e8) for word in words]).cast(pl.String)
