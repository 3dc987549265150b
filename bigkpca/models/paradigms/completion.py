"""Mixing analogy with inflection, to give one distribution over the forms of a wanted cell.

Inflection starts from the *base*, the lexeme's form in the cell that most often occurs with the wanted one. It gets the
probability that no vote is right, and part of the rest: `_BASE_SHARE_TO_INFLECTION` × `coverage` × the base's share of
the votes. `coverage` is the share of the lexicon's inflected forms that it trained on.
"""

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
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.cells import Cells, sorted_forms
from bigkpca.models.paradigms.forms import Forms
from bigkpca.strings.tags import Notations

_INFLECTED_FORMS = 6
_CERTAIN = 0.99  # If analogy gives a form this probability, inflection is not asked, which saves time.
_MIN_PROBABILITY = 1e-6
_BASE_SHARE_TO_INFLECTION = 0.7  # From the base alone, inflection does better than analogy.


class KnownForms(NamedTuple):
    """Some lexemes' forms, over an alphabet that begins with the model's."""

    forms: Forms
    alphabet: tuple[str, ...]

    def texts(self, rows: np.ndarray, spelling: Spelling) -> list[str]:
        return list(map(spelling.join, Words(self.forms.symbols, self.forms.offsets, self.alphabet).take(rows)))


class Answer(NamedTuple):
    """The likeliest forms. Any other form has `inflection_share` times its probability by inflection of `base`."""

    ranking: Ranking
    inflection_share: float
    base: str


@dataclass(frozen=True, eq=False)
class ParadigmPredictor:
    """A run's two models in memory, which threads may share."""

    analogy: Analogy
    inflector: Predictor
    coverage: float
    cells: Cells
    spelling: Spelling

    def encode(self, forms: pl.DataFrame, count: int, stand_ins: bool = True) -> KnownForms:
        """Encode a table of `lexeme` (a number below `count`), `cell` and `form`.

        Cells that training never saw are dropped. With `stand_ins`, if a lexeme has only such cells, each counts as the
        seen cell with the most similar tags.
        """
        numbers = self.cells.numbers(forms["cell"])
        seen, lexemes = np.isin(numbers, self._seen_cells), forms["lexeme"].to_numpy()
        numbers, replaced = np.where(seen, numbers, -1), ~np.isin(lexemes, lexemes[seen]) & stand_ins
        numbers[replaced] = self.cells.closest(forms["cell"].filter(replaced).to_list(), self._seen_cells)
        forms = sorted_forms(forms.with_columns(cell=numbers).filter(numbers >= 0))
        words = split(forms["form"].to_list(), self.spelling).over(self.analogy.alphabet)
        return KnownForms(Forms.of(words, forms["cell"].to_numpy(), forms["lexeme"].to_numpy(), count), words.alphabet)

    def answers(
        self, known: KnownForms, lexemes: np.ndarray, wanted: pl.Series, held_out: np.ndarray | None = None
    ) -> list[Answer]:
        """Fill the cell named `wanted[i]` of `lexemes[i]`, without the votes of the exemplar `held_out[i]`."""
        held_out = np.full(len(lexemes), -1) if held_out is None else held_out
        questions = np.column_stack([lexemes, self.cells.numbers(wanted), held_out])
        analogies, base_shares = self._analogies(known, questions)
        bases, shares = self._bases(known, questions, wanted), base_shares * self.coverage * _BASE_SHARE_TO_INFLECTION
        rows = [row for row, forms in enumerate(analogies) if bases[row] and max(forms.values(), default=0) < _CERTAIN]
        items = self._items([bases[row] for row in rows], wanted.gather(rows))
        inflected = dict(zip(rows, self.inflector.rank(items, _INFLECTED_FORMS) if rows else [], strict=True))
        return [
            _mix(forms, inflected.get(row, []), float(shares[row]) if row in inflected else 0.0, bases[row])
            for row, forms in enumerate(analogies)
        ]

    def score(self, answers: Sequence[Answer], wanted: pl.Series, forms: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the probability of each answer's own form, and whether analogy or inflection can make it at all."""
        listed = [dict(answer.ranking).get(form) for answer, form in zip(answers, forms, strict=True)]
        probabilities = np.array([probability or 0.0 for probability in listed])
        reached = np.array([probability is not None for probability in listed], bool)
        if rows := [row for row in np.flatnonzero(~reached).tolist() if answers[row].base]:
            items = self._items([answers[row].base for row in rows], wanted.gather(rows))
            texts = [forms[row] for row in rows]
            probabilities[rows] = self.inflector.score(items, texts) * [answers[row].inflection_share for row in rows]
            reached[rows] = self.inflector.reaches(items, texts)
        return probabilities, reached

    def spell(self, known: KnownForms, origins: np.ndarray) -> list[str]:
        return list(map(self.spelling.join, self.analogy.spell(known.forms, known.alphabet, origins)))

    @cached_property
    def _seen_cells(self) -> np.ndarray:
        return np.flatnonzero(self.analogy.index.reliability.any(axis=0))

    def _items(self, bases: list[str], wanted: pl.Series) -> Items:
        frame, notation = pl.DataFrame({"base": pl.Series(bases, dtype=pl.String), "cell": wanted}), self.cells.notation
        return Items(frame, "base", self.spelling, notations=Notations((("cell", notation.separator),), notation.flat))

    def _analogies(self, known: KnownForms, questions: np.ndarray) -> tuple[list[dict[str, float]], np.ndarray]:
        """Return each question's forms with their probabilities, and the share of its votes that came from the base."""
        rows = np.flatnonzero(questions[:, 1] >= 0)
        found = self.analogy.shortlist(known.forms, questions[rows])
        bases, base_shares = np.array(self.cells.bases)[questions[rows, 1]], np.zeros(len(questions))
        base_shares[rows] = np.minimum((found.source_shares * (found.source_cells == bases[:, None])).sum(axis=1), 1)
        forms, listed = [dict[str, float]() for _ in questions], found.probabilities > _MIN_PROBABILITY
        owners, texts = rows[np.nonzero(listed)[0]].tolist(), self.spell(known, found.origins[listed])
        for row, text, probability in zip(owners, texts, found.probabilities[listed].tolist(), strict=True):
            forms[row][text] = forms[row].get(text, 0) + probability
        return forms, base_shares

    def _bases(self, known: KnownForms, questions: np.ndarray, wanted: pl.Series) -> list[str]:
        """Return each question's base form. One that is not known is inferred, and is "" if no known cell is of use."""
        lexemes, cells, held_out = questions.T
        base_cells = self._base_cells(cells, wanted)
        given = known.forms.firsts(lexemes, base_cells)
        texts = np.full(len(questions), "", object)
        texts[given >= 0] = known.texts(given[given >= 0], self.spelling)
        if (lacking := np.flatnonzero((given < 0) & (base_cells >= 0))).size:
            # A form that is being scored must not help to find its own base.
            ignored = np.where(known.forms.firsts(lexemes, cells) >= 0, cells, -1)
            asked = np.column_stack([lexemes, base_cells, held_out, ignored])[lacking]
            asked, places = np.unique(asked, axis=0, return_inverse=True)
            texts[lacking] = np.array(self._infer(known, asked[:, :3], asked[:, 3]), object)[places]
        return texts.tolist()

    def _base_cells(self, cells: np.ndarray, names: pl.Series) -> np.ndarray:
        """Return each cell's base. A new cell takes that of the seen cell with the closest tags, or the commonest."""
        bases, seen = np.array(self.cells.bases), self._seen_cells
        cells, new = cells.copy(), ~np.isin(cells, seen)
        # A base of several cells, such as the lemma, is a poor model for a new cell.
        inflected = np.setdiff1d(seen, bases[bases[bases] != np.arange(len(bases))])
        cells[new] = self.cells.closest(names.filter(new).to_list(), inflected if len(inflected) else seen)
        return np.where(cells >= 0, bases[cells], np.bincount(bases[seen].clip(0), minlength=1).argmax())

    def _infer(self, known: KnownForms, questions: np.ndarray, ignored: np.ndarray) -> list[str]:
        """Answer each question by analogy without its `ignored` cell, or else by its most reliable known form."""
        rows, offsets = take_runs(known.forms.starts, questions[:, 0])
        owners, cells = np.repeat(np.arange(len(questions)), np.diff(offsets)), known.forms.cells[rows]
        reliability = self.analogy.index.reliability[questions[owners, 1], cells]
        usable = (cells != ignored[owners]) & (reliability > 0)
        rows, owners, reliability = rows[usable], owners[usable], reliability[usable]
        regrouped = KnownForms(known.forms.regrouped(rows, owners, len(questions)), known.alphabet)
        found, _ = self._analogies(regrouped, np.column_stack([np.arange(len(questions)), questions[:, 1:]]))
        order = np.lexsort((-reliability, owners))
        answered, firsts = np.unique(owners[order], return_index=True)
        fallbacks = dict(zip(answered.tolist(), known.texts(rows[order[firsts]], self.spelling), strict=True))
        return [max(forms, key=forms.__getitem__, default=fallbacks.get(row, "")) for row, forms in enumerate(found)]


def _mix(analogies: dict[str, float], inflected: Ranking, ceded: float, base: str) -> Answer:
    """Give inflection the share `ceded` of the analogies' probability, and all that they leave of 1."""
    kept = 1 - max(ceded, _MIN_PROBABILITY)
    probabilities = {form: kept * probability for form, probability in analogies.items()}
    rest = 1 - sum(probabilities.values())
    for form, probability in inflected:
        probabilities[form] = probabilities.get(form, 0) + rest * probability
    return Answer(sorted(probabilities.items(), key=lambda entry: (-entry[1], entry[0])), rest, base)
