"""Checking that a lexicon's targets are its inputs plus marks."""

import json
import unicodedata
from collections import Counter
from collections.abc import Container

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.words import Words, offsets_of
from bigkpca.strings.phonology import is_letter

_MIN_RATIO = 4  # A mark is more than so many times as common in the targets as in the inputs.


def find_marks(table: Table, column: str, target: str, spelling: Spelling) -> list[str]:
    """Return the declared marks, or else the symbols that targets have and inputs lack, commonest first."""
    declared, added = spelling.marks, _added(_counts(table, column, spelling), _counts(table, target, spelling))
    if not (marks := [symbol for symbol in added if symbol in declared or not declared]):
        raise UserError(f'{table.name}: "{target}" has no symbol that "{column}" lacks, so there are no marks.')
    return marks


def well_marked(table: Table, column: str, target: str, spelling: Spelling) -> Table:
    """Set aside the rows whose target is not their input plus marks. That can change the marks, so it is repeated."""
    while len(checked := _checked_once(table, column, target, spelling)) < len(table):
        table = checked
    return table


def _checked_once(table: Table, column: str, target: str, spelling: Spelling) -> Table:
    """Run the checks in order, and set aside the failing rows of the first check that has any."""
    plain, marked = _counts(table, column, spelling), _counts(table, target, spelling)
    added, declared, cell = _added(plain, marked), spelling.marks, table.blocks.cell
    if any(plain[mark] for mark in declared or added):
        return without_marked_inputs(table, column, spelling, declared or added)
    marks = [symbol for symbol in added if symbol in declared or not declared]

    def differ(inputs: pl.Series, targets: pl.Series) -> np.ndarray:
        words, marked = spelling.split(inputs), spelling.split(targets)
        kept = np.array([symbol not in marks for symbol in marked.alphabet], bool)[marked.symbols]
        unmarked = Words(marked.symbols[kept], offsets_of(kept)[marked.offsets], marked.alphabet)
        return _differences(words, unmarked.over(words.alphabet))

    if (different := table.blocks.per_row(differ, column, target)).any():
        found = f"The marks are {' '.join(declared or marks)}" if declared or marks else "No symbol is a mark"
        why = "as `marks` says" if declared else "since a mark is a symbol that no input has"
        advice = f"{found}, {why}.{_accents(added)}"
        return table.set_aside(
            different, lambda row: f'"{cell(row, target)}" is not "{cell(row, column)}" with marks added. {advice}'
        )
    # A letter that hardly any target adds is more likely a typing error than a mark.
    few = min(3, len(table) / 100)
    typos = [mark for mark in marks if not declared and is_letter(mark) and marked[mark] <= few]
    advice = "Correct the row, or if this rare letter is a mark, list all marks in `marks` under [lexicon]."
    reason = '"{word}" has a "{symbol}" that its input lacks. ' + advice
    return _without_symbols(table, target, spelling, typos, reason) if typos else table


def _counts(table: Table, column: str, spelling: Spelling) -> Counter[str]:
    """Count how often each symbol occurs in a column."""
    return table.blocks.remembered(_count_symbols, column, spelling)


def _count_symbols(blocks: Blocks, column: str, spelling: Spelling) -> Counter[str]:
    return sum((Counter(spelling.split(cells).counts()) for cells in blocks.series(column)), Counter())


def _added(plain: Counter[str], marked: Counter[str]) -> list[str]:
    """List the symbols that the targets add, commonest first. One that has strayed into a few inputs still counts."""
    added = (symbol for symbol, count in marked.items() if count > _MIN_RATIO * plain[symbol])
    return sorted(added, key=lambda symbol: (-marked[symbol], symbol))


def _accents(new_symbols: list[str]) -> str:
    """Return advice if the symbols that only targets have are letters with accents."""
    accents = sorted(set(filter(unicodedata.combining, unicodedata.normalize("NFD", "".join(new_symbols)))))
    return f" If accents are the marks, set marks = {json.dumps(accents)} under [lexicon]." if accents else ""


def without_marked_inputs(table: Table, column: str, spelling: Spelling, marks: Container[str]) -> Table:
    reason = 'the input "{word}" already holds the mark "{symbol}". Remove the mark, or the row.'
    return _without_symbols(table, column, spelling, marks, reason)


def _without_symbols(table: Table, column: str, spelling: Spelling, symbols: Container[str], reason: str) -> Table:
    """Set aside the rows whose word has one of the symbols. The `reason` has places for a `word` and a `symbol`."""

    def has_any(cells: pl.Series) -> np.ndarray:
        words = spelling.split(cells)
        found = np.array([symbol in symbols for symbol in words.alphabet], bool)[words.symbols]
        return words.count_marked(found) > 0

    def explain(row: int) -> str:
        word = table.blocks.cell(row, column)
        return reason.format(word=word, symbol=next(each for each in spelling.split_one(word) if each in symbols))

    return table.set_aside(table.blocks.per_row(has_any, column), explain)


def _differences(a: Words, b: Words) -> np.ndarray:
    different = a.lengths != b.lengths
    rows = np.flatnonzero(~different)
    a, b = (a.take(rows), b.take(rows)) if different.any() else (a, b)
    different[rows[np.searchsorted(a.offsets, np.flatnonzero(a.symbols != b.symbols), side="right") - 1]] = True
    return different
