"""Finding a lexicon's marks, and judging where they were put."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bigkpca.errors import UserError
from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.words import Words

Placed = tuple[tuple[int, str], ...]
"""A word's marks in order, each with the number of symbols that follow it."""


def find_marks(table: Table, items: Items, target: str) -> list[str]:
    """The symbols that targets have and inputs lack, commonest first. Each target must be its input plus marks."""
    words, targets = items.words, items.on(target).words
    plain = words.counts()
    marks = [symbol for symbol, _ in Counter(targets.counts()).most_common() if symbol not in plain]
    if (row := _first_difference(words, targets.without(marks).over(words.alphabet))) is not None:
        word, answer = table.frame[items.input][row], table.frame[target][row]
        found = f"The marks are {' '.join(marks)}" if marks else "No symbol is a mark"
        raise table.error(
            row, f'"{answer}" is not "{word}" with marks added. {found}, since a mark is a symbol that no input has.'
        )
    if not marks:
        raise UserError(f'{table.name}: "{target}" has no symbol that "{items.input}" lacks, so there are no marks.')
    return marks


def _first_difference(a: Words, b: Words) -> int | None:
    longer = np.flatnonzero(a.lengths != b.lengths)[:1]
    aligned = a.offsets[longer[0]] if len(longer) else len(a.symbols)
    others = np.flatnonzero(a.symbols[:aligned] != b.symbols[:aligned])[:1]
    rows = [*(np.searchsorted(a.offsets, others, side="right") - 1), *longer]
    return int(rows[0]) if rows else None


def find_nuclei(targets: Words, marks: list[str]) -> tuple[str, list[str]]:
    """The mark that divides syllables, and their nuclei: the symbols whose count predicts the number of syllables."""
    targets = targets.take(slice(None, None, 1 + len(targets) // 20_000)).over(marks)
    counts = targets.count_table()
    symbols, syllables = counts[:, len(marks) :], counts[:, : len(marks)] + 1
    effects = np.linalg.lstsq(symbols, syllables)[0]
    best = int(np.abs(symbols @ (effects > 0.5) - syllables).mean(axis=0).argmin())
    return marks[best], [targets.alphabet[len(marks) + at] for at in np.flatnonzero(effects[:, best] > 0.5)]


@dataclass(frozen=True)
class Placements:
    """Marks as rules, counted from the word's end."""

    marks: frozenset[str]
    spelling: Spelling

    def of(self, word: str, answer: str) -> Placed:
        return self._placed(self.spelling.split_one(answer))

    def apply(self, rule: Placed, word: str) -> str | None:
        symbols = self.spelling.split_one(word)
        length = len(symbols)
        if rule and rule[0][0] > length:
            return None
        for following, mark in reversed(rule):
            symbols.insert(length - following, mark)
        return self.spelling.join(symbols)

    def label(self, rule: Placed) -> str:
        return " ".join(f"{mark}{following}" for following, mark in rule) or "none"

    def precision_and_recall(self, answers: list[str], predictions: list[str]) -> dict[str, float]:
        actual, predicted = (
            [set(self._placed(w)) for w in self.spelling.split(texts)] for texts in (answers, predictions)
        )
        hits = sum(len(a & b) for a, b in zip(actual, predicted, strict=True))
        return {
            "precision": hits / max(sum(map(len, predicted)), 1),
            "recall": hits / max(sum(map(len, actual)), 1),
        }

    def _placed(self, symbols: list[str]) -> Placed:
        places = [at for at, symbol in enumerate(symbols) if symbol in self.marks]
        return tuple((len(symbols) - at - len(places) + n, symbols[at]) for n, at in enumerate(places))
