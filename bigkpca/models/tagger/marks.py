"""Checking that a lexicon's targets are its inputs plus marks."""

import json
import unicodedata
from collections import Counter
from collections.abc import Container

import numpy as np

from bigkpca.errors import UserError
from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.words import Words
from bigkpca.models.tagger.labels import LabelledWords
from bigkpca.strings.phonology import is_letter

_MIN_RATIO = 4  # A mark is more than so many times as common in the targets as in the inputs.


def find_marks(table: Table, items: Items, target: str) -> list[str]:
    """Return the declared marks, or else the symbols that targets have and inputs lack, commonest first."""
    declared, added = items.spelling.marks, _added(items.words, items.on(target).words)
    if not (marks := [symbol for symbol in added if symbol in declared or not declared]):
        raise UserError(f'{table.name}: "{target}" has no symbol that "{items.input}" lacks, so there are no marks.')
    return marks


def well_marked(table: Table, column: str, target: str, spelling: Spelling) -> Table:
    """Set aside the rows whose target is not their input plus marks. That can change the marks, so it is repeated."""
    while len(checked := _checked_once(table, Items(table.frame, column, spelling), target)) < len(table):
        table = checked
    return table


def _checked_once(table: Table, items: Items, target: str) -> Table:
    """Run the checks in order, and set aside the failing rows of the first check that has any."""
    words, targets, declared = items.words, items.on(target).words, items.spelling.marks
    added, inputs, answers = _added(words, targets), table.frame[items.input], table.frame[target]
    if len(checked := without_marked_inputs(table, items, declared or added)) < len(table):
        return checked
    marks = [symbol for symbol in added if symbol in declared or not declared]
    if (different := _differences(words, LabelledWords.of(targets, marks).words.over(words.alphabet))).any():
        found = f"The marks are {' '.join(declared or marks)}" if declared or marks else "No symbol is a mark"
        why = "as `marks` says" if declared else "since a mark is a symbol that no input has"
        advice = f"{found}, {why}.{_accents(added)}"
        return table.set_aside(
            different, lambda row: f'"{answers[row]}" is not "{inputs[row]}" with marks added. {advice}'
        )
    # A letter that hardly any target adds is more likely a typing error than a mark.
    counts, few = targets.counts(), min(3, len(targets) / 100)
    typos = _first_of(targets, [mark for mark in marks if not declared and is_letter(mark) and counts[mark] <= few])
    advice = "Correct the row, or if this rare letter is a mark, list all marks in `marks` under [lexicon]."
    return table.set_aside(
        typos >= 0,
        lambda row: f'"{answers[row]}" has a "{targets.alphabet[typos[row]]}" that its input lacks. {advice}',
    )


def _added(words: Words, targets: Words) -> list[str]:
    """List the symbols that the targets add. A mark that has strayed into a few inputs still counts."""
    plain, marked = words.counts(), Counter(targets.counts())
    return [symbol for symbol, count in marked.most_common() if count > _MIN_RATIO * plain.get(symbol, 0)]


def _accents(new_symbols: list[str]) -> str:
    """Return advice if the symbols that only targets have are letters with accents."""
    accents = sorted(set(filter(unicodedata.combining, unicodedata.normalize("NFD", "".join(new_symbols)))))
    return f" If accents are the marks, set marks = {json.dumps(accents)} under [lexicon]." if accents else ""


def without_marked_inputs(table: Table, items: Items, marks: Container[str]) -> Table:
    held, words, alphabet = _first_of(items.words, marks), table.frame[items.input], items.words.alphabet
    advice = "Remove the mark, or the row."
    return table.set_aside(
        held >= 0, lambda row: f'the input "{words[row]}" already holds the mark "{alphabet[held[row]]}". {advice}'
    )


def _first_of(words: Words, symbols: Container[str]) -> np.ndarray:
    """Find the id of the first of these symbols in each word, or -1: (n_words,)."""
    places = np.flatnonzero(np.array([symbol in symbols for symbol in words.alphabet], bool)[words.symbols])
    rows, firsts = np.unique(np.searchsorted(words.offsets, places, side="right") - 1, return_index=True)
    found = np.full(len(words), -1)
    found[rows] = words.symbols[places[firsts]]
    return found


def _differences(a: Words, b: Words) -> np.ndarray:
    different = a.lengths != b.lengths
    rows = np.flatnonzero(~different)
    a, b = a.take(rows), b.take(rows)
    different[rows[np.searchsorted(a.offsets, np.flatnonzero(a.symbols != b.symbols), side="right") - 1]] = True
    return different
