"""Reading any source as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.choose import choose_reader
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table, concatenate
from bigkpca.lexicon.text import check_size

__all__ = ["Source", "read_batches", "read_table"]


def read_table(source: Source, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The whole source. `columns` must be there and `optional` may be; both come back spelt as asked."""
    if source.path.is_file():
        check_size(source, source.path.stat().st_size)
    blocks, size = [], 0.0
    for block in _blocks(source, Wanted(columns, optional)):
        check_size(source, size := size + block.frame.estimated_size())
        blocks.append(block)
    return _mention_total(concatenate(blocks))


def read_batches(source: Source, columns: Sequence[str], rows: int, optional: Sequence[str] = ()) -> Iterator[Table]:
    """The same rows, `rows` at a time, in bounded memory for text. A source without rows gives one empty batch."""
    held: list[Table] = []
    yielded = False
    for block in _blocks(source, Wanted(columns, optional)):
        held.append(block)
        while sum(map(len, held)) >= rows:
            table = concatenate(held)
            yield table.take(slice(rows))
            held, yielded = [replace(table.take(slice(rows, None)), notes=())], True
    if any(held) or not yielded:
        yield concatenate(held)


def _mention_total(table: Table) -> Table:
    """A spreadsheet's last row may be a sum, but "total" is also a word, so it stays and the user is told."""
    if len(table) < 2 or table.frame.width < 2 or (label := table.frame[-1, 0]).lower() not in ("total", "sum"):
        return table
    note = f'{table.name}:{table.lines[-1]}: the last row, "{label}", was read as an entry. Remove it if it is a sum.'
    return replace(table, notes=(*table.notes, note))


def _blocks(source: Source, wanted: Wanted) -> Iterator[Table]:
    for block in choose_reader(source)(source, wanted):
        found = block.frame.columns
        yield replace(block, frame=block.frame.rename(dict(zip(found, wanted.rename(found, block.name), strict=True))))
