"""Finding a lexicon's marks, and judging where they were put."""

import json
import unicodedata
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.words import Words, offsets_of
from bigkpca.models.tagger.labels import Marked
from bigkpca.models.tagger.speller import Speller
from bigkpca.strings.phonology import is_letter

_STRAYS = 4

Placed = tuple[tuple[int, str], ...]
"""A word's marks in order, each with the number of symbols that follow it."""


def find_marks(table: Table, items: Items, target: str) -> list[str]:
    """The declared marks, or else the symbols that targets have and inputs lack, commonest first."""
    declared, added = items.spelling.marks, _added(items.words, items.on(target).words)
    if not (marks := [symbol for symbol in added if symbol in declared or not declared]):
        raise UserError(f'{table.name}: "{target}" has no symbol that "{items.input}" lacks, so there are no marks.')
    return marks


def well_marked(table: Table, column: str, target: str, spelling: Spelling) -> Table:
    """Set aside the rows whose target is not their input plus marks. What is a mark depends on the rows that stay."""
    while len(checked := _checked_once(table, Items(table.frame, column, spelling), target)) < len(table):
        table = checked
    return table


def _checked_once(table: Table, items: Items, target: str) -> Table:
    """Without the rows that fail the first check that any fails."""
    words, targets, declared = items.words, items.on(target).words, items.spelling.marks
    added, inputs, answers = _added(words, targets), table.frame[items.input], table.frame[target]
    if len(checked := without_marked_inputs(table, items, declared or added)) < len(table):
        return checked
    marks = [symbol for symbol in added if symbol in declared or not declared]
    if (different := _differences(words, Marked.of(targets, marks).words.over(words.alphabet))).any():
        found = f"The marks are {' '.join(declared or marks)}" if declared or marks else "No symbol is a mark"
        why = "as `marks` says" if declared else "since a mark is a symbol that no input has"
        advice = f"{found}, {why}.{_accents(added)}"
        return table.set_aside(
            different, lambda row: f'"{answers[row]}" is not "{inputs[row]}" with marks added. {advice}'
        )
    # A letter that hardly any target adds is more likely a slip than a mark.
    counts, few = targets.counts(), min(3, len(targets) / 100)
    slips = _first_of(targets, [mark for mark in marks if not declared and is_letter(mark) and counts[mark] <= few])
    advice = "Correct the row, or if this rare letter is a mark, list all marks in `marks` under [lexicon]."
    return table.set_aside(
        slips >= 0,
        lambda row: f'"{answers[row]}" has a "{targets.alphabet[slips[row]]}" that its input lacks. {advice}',
    )


def _added(words: Words, targets: Words) -> list[str]:
    """A symbol that targets have far more often is a mark too, which has strayed into some input."""
    plain, marked = words.counts(), Counter(targets.counts())
    return [symbol for symbol, count in marked.most_common() if count > _STRAYS * plain.get(symbol, 0)]


def _accents(new_symbols: list[str]) -> str:
    """Advice, if the symbols that only targets have are letters with accents."""
    accents = sorted(set(filter(unicodedata.combining, unicodedata.normalize("NFD", "".join(new_symbols)))))
    return f" If accents are the marks, set marks = {json.dumps(accents)} under [lexicon]." if accents else ""


def without_marked_inputs(table: Table, items: Items, marks: Container[str]) -> Table:
    held, words, alphabet = _first_of(items.words, marks), table.frame[items.input], items.words.alphabet
    advice = "Remove the mark, or the row."
    return table.set_aside(
        held >= 0, lambda row: f'the input "{words[row]}" already holds the mark "{alphabet[held[row]]}". {advice}'
    )


def _first_of(words: Words, symbols: Container[str]) -> np.ndarray:
    """The id of the first of these symbols in each word, or -1: (n_words,)."""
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


@dataclass(frozen=True)
class Placements:
    """Marks as rules, counted from the word's end."""

    marks: frozenset[str]
    speller: Speller

    def of(self, word: str, answer: str) -> Placed:
        return self._placed(self.speller.spelling.split_one(answer))

    def apply(self, rule: Placed, word: str) -> str | None:
        symbols = self.speller.spelling.split_one(word)
        length = len(symbols)
        if rule and rule[0][0] > length:
            return None
        for following, mark in reversed(rule):
            symbols.insert(length - following, mark)
        return self.speller.spell(symbols)

    def label(self, rule: Placed) -> str:
        return " ".join(f"{mark}{following}" for following, mark in rule) or "none"

    def counts(self, answers: list[str], predictions: list[str]) -> pl.DataFrame:
        """For each word: the marks that are `wanted`, those that were `found`, and those that the two have `shared`."""
        wanted, found = self._all_placed(answers), self._all_placed(predictions)
        marks = {"wanted": wanted, "found": found, "shared": wanted.join(found, on=wanted.columns, how="semi")}
        return pl.DataFrame({name: np.bincount(some["row"], minlength=len(answers)) for name, some in marks.items()})

    def _all_placed(self, texts: list[str]) -> pl.DataFrame:
        """A row for each distinct mark at each place."""
        words = self.speller.spelling.split(texts).over(sorted(self.marks))
        is_mark = words.symbols < len(self.marks)
        places, plain_before = np.flatnonzero(is_mark), offsets_of(~is_mark)
        rows = np.searchsorted(words.offsets, places, side="right") - 1
        following = plain_before[words.offsets[rows + 1]] - plain_before[places]
        return pl.DataFrame({"row": rows, "following": following, "mark": words.symbols[places]}).unique()

    def _placed(self, symbols: list[str]) -> Placed:
        places = [at for at, symbol in enumerate(symbols) if symbol in self.marks]
        return tuple((len(symbols) - at - len(places) + n, symbols[at]) for n, at in enumerate(places))
