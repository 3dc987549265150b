"""Reading any source as a table."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.delimited import read_delimited
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table

__all__ = ["Source", "read_batches", "read_table"]


def read_table(source: Source, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The whole source. `columns` must be there and `optional` may be; both come back spelt as asked."""
    return _concatenate(list(_blocks(source, Wanted(columns, optional))))


def read_batches(source: Source, columns: Sequence[str], rows: int, optional: Sequence[str] = ()) -> Iterator[Table]:
    """The same rows, `rows` at a time, in bounded memory for text. A source without rows gives one empty batch."""
    held: list[Table] = []
    yielded = False
    for block in _blocks(source, Wanted(columns, optional)):
        held.append(block)
        while sum(map(len, held)) >= rows:
            table = _concatenate(held)
            yield table.take(slice(rows))
            held, yielded = [Table(table.name, table.frame[rows:], table.lines[rows:])], True
    if any(held) or not yielded:
        yield _concatenate(held)


def _blocks(source: Source, wanted: Wanted) -> Iterator[Table]:
    return read_delimited(source, wanted)


def _concatenate(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    frame = pl.concat([table.frame for table in tables], rechunk=True)
    notes = tuple(note for table in tables for note in table.notes)
    return Table(tables[0].name, frame, np.concatenate([table.lines for table in tables]), notes)
