"""Reading any source as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.errors import UserError, suggest
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.columns import Wanted, name_key
from bigkpca.lexicon.formats.choose import choose_reader
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.spool import Spool
from bigkpca.lexicon.table import Table, beside, concatenate
from bigkpca.lexicon.text import check_size

__all__ = ["Source", "blocks_of", "gather_batches", "gather_table", "read_batches", "read_table", "spool_table"]

_BYTES_PER_ROW = 24
"""Checking a spooled table holds each row's line, its weight and a few masks."""


def read_table(source: Source, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The whole source. `columns` must be there and `optional` may be; both come back spelt as asked."""
    return gather_table(source, columns, optional).settled()


def gather_table(source: Source, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Like `read_table`, but set aside the rows that cannot be read. The caller must call `Table.settled`."""
    if source.path.is_file():
        check_size(source, source.path.stat().st_size)
    blocks, size = [], 0.0
    for block in blocks_of(source, Wanted(columns, optional)):
        check_size(source, size := size + block.frame.estimated_size())
        blocks.append(block)
    table = concatenate(blocks)
    return replace(table, notes=(*table.notes, *_total_note(table))) if len(table) > 1 else table


def spool_table(source: Source, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Like `gather_table`, but keep only the wanted columns, and those of a large source in a temporary file.

    If an `optional` column is missing, all are kept, so that an error can suggest one.
    """
    spool, emptied, wanted = Spool(str(source.path), source.memory), [], list(dict.fromkeys([*columns, *optional]))
    totals: list[str] = []

    def frames() -> Iterator[pl.DataFrame]:
        rows = 0
        for block in blocks_of(source, Wanted(columns, optional, only=True)):
            rows += len(block)
            spool.require(f"checking its first {rows:,} rows", _BYTES_PER_ROW * rows)
            emptied.append(replace(block, data=pl.DataFrame(), lines=block.lines.astype(np.int32)))
            if len(block) and rows > 1:
                totals[:] = _total_note(block)
            yield block.frame[wanted] if {*wanted} <= {*block.columns} else block.frame

    blocks = Blocks.spooled(frames(), spool)
    table = concatenate(emptied)
    return replace(table, data=blocks, notes=(*table.notes, *totals))


def read_batches(source: Source, columns: Sequence[str], rows: int, optional: Sequence[str] = ()) -> Iterator[Table]:
    """The same rows, `rows` at a time, in bounded memory for text. A source without rows gives one empty batch."""
    return (table.settled() for table in gather_batches(source, columns, rows, optional))


def gather_batches(source: Source, columns: Sequence[str], rows: int, optional: Sequence[str] = ()) -> Iterator[Table]:
    """As `read_batches`, but rows that cannot be read are set aside, each in one batch."""
    held: list[Table] = []
    yielded = False
    for block in blocks_of(source, Wanted(columns, optional)):
        held.append(block)
        while sum(map(len, held)) >= rows:
            table = concatenate(held)
            above = table.blank_lines < table.lines[rows - 1]
            yield replace(table.take(slice(rows)), blank_lines=table.blank_lines[above])
            rest = replace(table.take(slice(rows, None)), notes=(), bad=(), blank_lines=table.blank_lines[~above])
            held, yielded = [rest], True
    if any(len(table) or table.bad for table in held) or not yielded:
        yield concatenate(held)


def _total_note(table: Table) -> list[str]:
    """Make a note if the last row may be a spreadsheet's sum. It is kept, since "total" is also a word."""
    if table.frame.width < 2 or (label := table.frame[-1, 0]).lower() not in ("total", "sum"):
        return []
    return [f'{table.name}:{table.lines[-1]}: the last row, "{label}", was read as an entry. Remove it if it is a sum.']


def blocks_of(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Read the rows in blocks of the reader's own size, with the wanted columns named as they were asked for."""
    aliases = {name_key(name): alias for name, alias in source.aliases}
    own = {name: aliases[name_key(name)] for name in (*wanted.columns, *wanted.optional) if name_key(name) in aliases}
    for name in (name for name, _ in source.aliases if name not in wanted):
        raise UserError(f'No column "{name}" is needed here. {suggest(name, [*wanted.columns, *wanted.optional])}')
    columns = [own.get(name, name) for name in wanted.columns] + [own[name] for name in wanted.optional if name in own]
    sought = Wanted(list(dict.fromkeys(columns)), [name for name in wanted.optional if name not in own])
    gaps = [name for name in source.gaps if name in wanted.columns and name not in own]
    required = Wanted([name for name in sought.columns if name not in gaps], [*sought.optional, *gaps], wanted.only)
    for number, block in enumerate(choose_reader(source)(source, required)):
        absent = sought.left_out(block.frame.columns, gaps)
        notes = sought.left_out_notes(block.frame.columns, absent, block.name) if number == 0 else []
        frame = block.frame.with_columns(pl.repeat("", len(block), eager=True).alias(name) for name in absent)
        frame = frame.rename(dict(zip(frame.columns, sought.rename(frame.columns, block.name), strict=True)))
        if own:
            frame = beside(frame, pl.DataFrame([frame[alias].alias(name) for name, alias in own.items()]))
        yield replace(block, data=frame, notes=(*block.notes, *notes), bad=block.bad or ())
