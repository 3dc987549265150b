"""Finding a lexicon's marks, and judging where they were put."""

import json
import unicodedata
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.decoding.sites.labels import Marked
from bigkpca.decoding.sites.speller import Speller
from bigkpca.errors import UserError
from bigkpca.kernels.items import Items
from bigkpca.kernels.phonology import is_letter
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.words import Words, offsets_of

_STRAYS = 4

Placed = tuple[tuple[int, str], ...]
"""A word's marks in order, each with the number of symbols that follow it."""


def find_marks(table: Table, items: Items, target: str) -> list[str]:
    """The declared marks, or else the symbols that targets have and inputs lack, commonest first.

    Each target must be its input plus marks.
    """
    words, targets, declared = items.words, items.on(target).words, items.spelling.marks
    plain, marked = words.counts(), Counter(targets.counts())
    # A symbol that targets have far more often is a mark too, which has strayed into some input.
    added = [symbol for symbol, count in marked.most_common() if count > _STRAYS * plain.get(symbol, 0)]
    refuse_marked_inputs(table, items, declared or added)
    marks = [symbol for symbol in added if symbol in declared or not declared]
    if (row := _first_difference(words, Marked.of(targets, marks).words.over(words.alphabet))) is not None:
        word, answer = table.frame[items.input][row], table.frame[target][row]
        found = f"The marks are {' '.join(declared or marks)}" if declared or marks else "No symbol is a mark"
        reason = "as `marks` says" if declared else "since a mark is a symbol that no input has"
        raise table.error(row, f'"{answer}" is not "{word}" with marks added. {found}, {reason}.{_accents(added)}')
    if not marks:
        raise UserError(f'{table.name}: "{target}" has no symbol that "{items.input}" lacks, so there are no marks.')
    if not declared:
        _refuse_rare_letters(table, targets, marks, target)
    return marks


def _accents(new_symbols: list[str]) -> str:
    """Advice, if the symbols that only targets have are letters with accents."""
    accents = sorted(set(filter(unicodedata.combining, unicodedata.normalize("NFD", "".join(new_symbols)))))
    return f" If accents are the marks, set marks = {json.dumps(accents)} under [lexicon]." if accents else ""


def _refuse_rare_letters(table: Table, targets: Words, marks: list[str], column: str) -> None:
    """A letter that hardly any target adds is more likely a slip than a mark."""
    counts = targets.counts()
    for mark in (mark for mark in marks if is_letter(mark) and counts[mark] <= min(3, len(targets) / 100)):
        row = _row_at(targets, int(np.argmax(targets.symbols == targets.alphabet.index(mark))))
        raise table.error(
            row,
            f'"{table.frame[column][row]}" has a "{mark}" that its input lacks. Correct the row, or if this rare '
            "letter is a mark, list all marks in `marks` under [lexicon].",
        )


def _row_at(words: Words, place: int) -> int:
    return int(np.searchsorted(words.offsets, place, side="right")) - 1


def refuse_marked_inputs(table: Table, items: Items, marks: Container[str]) -> None:
    words = items.words
    is_mark = np.array([symbol in marks for symbol in words.alphabet], bool)
    for place in np.flatnonzero(is_mark[words.symbols])[:1]:
        row, mark = _row_at(words, int(place)), words.alphabet[words.symbols[place]]
        word = table.frame[items.input][row]
        raise table.error(row, f'the input "{word}" already holds the mark "{mark}". Remove the mark, or the row.')


def _first_difference(a: Words, b: Words) -> int | None:
    longer = np.flatnonzero(a.lengths != b.lengths)[:1]
    aligned = a.offsets[longer[0]] if len(longer) else len(a.symbols)
    others = np.flatnonzero(a.symbols[:aligned] != b.symbols[:aligned])[:1]
    rows = [*(np.searchsorted(a.offsets, others, side="right") - 1), *longer]
    return int(rows[0]) if rows else None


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

    def precision_and_recall(self, answers: list[str], predictions: list[str]) -> dict[str, float]:
        actual, predicted = self._all_placed(answers), self._all_placed(predictions)
        hits = len(actual.join(predicted, on=actual.columns, how="semi"))
        return {"precision": hits / max(len(predicted), 1), "recall": hits / max(len(actual), 1)}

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
