"""Parquet files."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.rows import to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE

_ROWS = 250_000


def read_parquet(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Lines are row numbers, from 1. A list of symbols becomes one cell, with spaces between them."""
    try:
        # An absolute path without globbing names just this file, whatever characters it has.
        scan = pl.scan_parquet(source.path.absolute(), glob=False)
        texts, notes = [], []
        for i, (name, kind) in enumerate(scan.collect_schema().items()):
            if isinstance(kind, pl.List | pl.Array) and not kind.inner.is_nested():
                texts.append(pl.nth(i).cast(pl.List(pl.String)).list.join(" "))
            elif kind.is_nested() or kind in (pl.Binary, pl.Duration):
                notes.append(f'{source.path}: left out the column "{name}", which holds neither text nor numbers.')
            else:
                texts.append(pl.nth(i))
        if not texts:
            raise UserError(f"{source.path}: no column holds text or numbers.")
        rows = scan.select(texts).with_row_index(LINE, 1)
        for start in range(0, max(scan.select(pl.len()).collect().item(), 1), _ROWS):
            table = to_table(source.path, rows.slice(start, _ROWS).collect(), () if start else notes)
            yield replace(table, typed=True)
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{source.path}: not a readable Parquet file ({cause}). Export it again.") from None
