"""One distribution for a cell, from analogy and from inflection."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words, take_runs
from bigkpca.models.base.method import Predictor, Ranking
from bigkpca.models.edits.coding import split
from bigkpca.models.paradigms.analogy import Analogy, FormShortlist
from bigkpca.models.paradigms.cells import Cells, in_order
from bigkpca.models.paradigms.forms import Forms
from bigkpca.strings.tags import Notations

_INFLECTED = 6
_SURE = 0.99  # Where analogy is so sure, inflection is not asked for its forms.
_MIN_SHARE = 1e-6
_SHARE_FROM_BASE = 0.7  # Of the base's votes. From that cell alone, inflection does better than analogy.


class KnownForms(NamedTuple):
    """Some lexemes' forms, over an alphabet that begins with the model's."""

    forms: Forms
    alphabet: tuple[str, ...]

    def regrouped(self, rows: np.ndarray, lexemes: np.ndarray, count: int) -> "KnownForms":
        return KnownForms(self.forms.regrouped(rows, lexemes, count), self.alphabet)

    def texts(self, rows: np.ndarray, spelling: Spelling) -> list[str]:
        return list(map(spelling.join, Words(self.forms.symbols, self.forms.offsets, self.alphabet).take(rows)))


class Answer(NamedTuple):
    """The likeliest forms. All others share `rest`, as inflection from `base` would have it."""

    ranking: Ranking
    rest: float
    base: str


@dataclass(frozen=True, eq=False)
class Completer:
    """Questions are the numbers of `lexemes`, and the names of the cells that are `wanted`. Threads may share it."""

    analogy: Analogy
    inflector: Predictor
    coverage: float
    """The share of the lexicon that the inflector has learnt."""
    cells: Cells
    spelling: Spelling

    def known(self, forms: pl.DataFrame, count: int, stand_ins: bool = True) -> KnownForms:
        """From the number of each `lexeme` of `count`, and each `cell` and `form`.

        With `stand_ins`, a cell that training never saw counts as the one most like it, if its lexeme has no other.
        """
        numbers = self.cells.numbers(forms["cell"])
        seen, lexemes = np.isin(numbers, self._seen), forms["lexeme"].to_numpy()
        numbers, alone = np.where(seen, numbers, -1), ~np.isin(lexemes, lexemes[seen]) & stand_ins
        numbers[alone] = self.cells.likest(forms["cell"].filter(alone).to_list(), self._seen)
        forms = in_order(forms.with_columns(cell=numbers).filter(numbers >= 0))
        words = split(forms["form"].to_list(), self.spelling).over(self.analogy.alphabet)
        return KnownForms(Forms.of(words, forms["cell"].to_numpy(), forms["lexeme"].to_numpy(), count), words.alphabet)

    def answers(
        self, known: KnownForms, lexemes: np.ndarray, wanted: pl.Series, barred: np.ndarray | None = None
    ) -> list[Answer]:
        """`barred` has the known lexeme that may not vote on each question."""
        barred = np.full(len(lexemes), -1) if barred is None else barred
        questions = np.column_stack([lexemes, self.cells.numbers(wanted), barred])
        found, shares = self._analogies(known, questions)
        bases, shares = self._bases(known, questions, wanted), shares * self.coverage * _SHARE_FROM_BASE
        unsure = [row for row, forms in enumerate(found) if bases[row] and max(forms.values(), default=0) < _SURE]
        items = self._items([bases[row] for row in unsure], wanted.gather(unsure))
        inflected = dict(zip(unsure, map(dict, self.inflector.rank(items, _INFLECTED)), strict=True)) if unsure else {}
        return [
            _mixed(forms, inflected.get(row, {}), float(shares[row]) * (row in inflected), bases[row])
            for row, forms in enumerate(found)
        ]

    def probabilities(self, answers: Sequence[Answer], wanted: pl.Series, forms: Sequence[str]) -> np.ndarray:
        """The probability of each question's own form."""
        listed = [dict(answer.ranking).get(form) for answer, form in zip(answers, forms, strict=True)]
        probabilities = np.array([probability or 0.0 for probability in listed])
        if rows := [row for row, probability in enumerate(listed) if probability is None and answers[row].base]:
            items = self._items([answers[row].base for row in rows], wanted.gather(rows))
            shares = self.inflector.score(items, [forms[row] for row in rows])
            probabilities[rows] = shares * [answers[row].rest for row in rows]
        return probabilities

    def reaches(self, answers: Sequence[Answer], wanted: pl.Series, forms: Sequence[str]) -> np.ndarray:
        """Whether an analogy or the inflection of its base makes each question's own form."""
        reached = np.array([form in dict(answer.ranking) for answer, form in zip(answers, forms, strict=True)], bool)
        if rows := [row for row in np.flatnonzero(~reached).tolist() if answers[row].base]:
            items = self._items([answers[row].base for row in rows], wanted.gather(rows))
            reached[rows] = self.inflector.reaches(items, [forms[row] for row in rows])
        return reached

    def spelt(self, known: KnownForms, origins: np.ndarray) -> list[str]:
        return list(map(self.spelling.join, self.analogy.spelt(known.forms, known.alphabet, origins)))

    @cached_property
    def _seen(self) -> np.ndarray:
        return np.flatnonzero(self.analogy.index.reliability.any(axis=0))

    def _items(self, bases: list[str], wanted: pl.Series) -> Items:
        frame, notation = pl.DataFrame({"base": pl.Series(bases, dtype=pl.String), "cell": wanted}), self.cells.notation
        return Items(frame, "base", self.spelling, notations=Notations((("cell", notation.separator),), notation.flat))

    def _analogies(self, known: KnownForms, questions: np.ndarray) -> tuple[list[dict[str, float]], np.ndarray]:
        """Each question's forms with their chances, and the share of its votes that came from its cell's base."""
        rows = np.flatnonzero(questions[:, 1] >= 0)
        found: FormShortlist = self.analogy.shortlist(known.forms, questions[rows])
        forms, shares, listed = (
            [dict[str, float]() for _ in questions],
            np.zeros(len(questions)),
            found.probabilities > 1e-6,
        )
        bases = np.array(self.cells.bases)[questions[rows, 1]]
        shares[rows] = np.minimum((found.shares * (found.cells == bases[:, None])).sum(axis=1), 1)
        owners, texts = rows[np.nonzero(listed)[0]].tolist(), self.spelt(known, found.origins[listed])
        for row, text, probability in zip(owners, texts, found.probabilities[listed].tolist(), strict=True):
            forms[row][text] = forms[row].get(text, 0) + probability
        return forms, shares

    def _bases(self, known: KnownForms, questions: np.ndarray, wanted: pl.Series) -> list[str]:
        """The forms to inflect. Those that are not given come by analogy, and are "" if no cell is of use."""
        lexemes, cells, barred = questions.T
        all_bases, forms = np.array(self.cells.bases), known.forms
        cells, new = cells.copy(), ~np.isin(cells, self._seen)
        inflected = np.setdiff1d(self._seen, all_bases[all_bases[all_bases] != np.arange(len(all_bases))])
        cells[new] = self.cells.likest(wanted.filter(new).to_list(), inflected if len(inflected) else self._seen)
        bases = np.where(cells >= 0, all_bases[cells], np.bincount(all_bases[self._seen].clip(0), minlength=1).argmax())
        given = forms.firsts(lexemes, bases)
        texts = np.full(len(questions), "", object)
        texts[given >= 0] = known.texts(given[given >= 0], self.spelling)
        if (lacking := np.flatnonzero((given < 0) & (bases >= 0))).size:
            # A form that is being scored must not help to find its own base.
            hidden = np.where(forms.firsts(lexemes, questions[:, 1]) >= 0, questions[:, 1], -1)
            asked = np.column_stack([lexemes, bases, barred, hidden])[lacking]
            asked, places = np.unique(asked, axis=0, return_inverse=True)
            texts[lacking] = np.array(self._inferred(known, asked), object)[places]
        return texts.tolist()

    def _inferred(self, known: KnownForms, asked: np.ndarray) -> list[str]:
        """For questions with a fourth column, the cell that is hidden."""
        rows, offsets = take_runs(known.forms.starts, asked[:, 0])
        owners = np.repeat(np.arange(len(asked)), np.diff(offsets))
        trust = self.analogy.index.reliability[asked[owners, 1], known.forms.cells[rows]]
        usable = (known.forms.cells[rows] != asked[owners, 3]) & (trust > 0)
        rows, owners, trust = rows[usable], owners[usable], trust[usable]
        questions = np.column_stack([np.arange(len(asked)), asked[:, 1:3]])
        found, _ = self._analogies(known.regrouped(rows, owners, len(asked)), questions)
        order = np.lexsort((-trust, owners))
        answered, firsts = np.unique(owners[order], return_index=True)
        plain = dict(zip(answered.tolist(), known.texts(rows[order[firsts]], self.spelling), strict=True))
        return [max(forms, key=forms.__getitem__, default=plain.get(row, "")) for row, forms in enumerate(found)]


def _mixed(analogies: dict[str, float], inflected: dict[str, float], share: float, base: str) -> Answer:
    """Inflection gets its `share`, and the chance that no analogy is right."""
    probabilities = {form: (1 - max(share, _MIN_SHARE)) * probability for form, probability in analogies.items()}
    rest = 1 - sum(probabilities.values())
    for form, probability in inflected.items():
        probabilities[form] = probabilities.get(form, 0) + rest * probability
    return Answer(sorted(probabilities.items(), key=lambda entry: (-entry[1], entry[0])), rest, base)
