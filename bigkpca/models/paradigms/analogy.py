"""Analogy as a model: the known paradigms, and the weights of votes that predict them best from each other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.store.arrays import Store
from bigkpca.lexicon.words import Words, take_runs
from bigkpca.models.paradigms.exemplars import FormIndex, slate_for
from bigkpca.models.paradigms.forms import Forms
from bigkpca.models.paradigms.votes import FORM_FEATURES, VOTE_FEATURES, Ballot, Reach, cast, shortlist, spell
from bigkpca.optim.conditional_logit import fit_conditional_logit

USUAL_REACH = Reach()
KNOWN_CELLS = np.array([1, 2, 4, 8, 16])
"""A form is predicted from so many of its lexeme's other cells, in fitting and in evaluation."""
_FORMS = 12
_QUESTIONS = 1500
_AT_ONCE = 4096

# Fits start from these and are drawn towards them, which a handful of paradigms needs. Rows are as in `shortlist`.
_VOTE_WEIGHTS = np.concatenate(
    [
        [-0.4, -0.4, -0.7, 0.0, 1.3, 0.1, 0.8, 0.1, 0.4, 1.5, 0.9, 1.0, 1.1, 0.9, 0.3, 0.6],
        [0.3, 0.4, 0.9, 1.0, 0.1, 0.5, 0.4, 4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.1],
        [-0.1, -0.3, -0.4, 0.4, 0.4, 0.1, 1.0, 0.5, 0.4, 0.4, 0.2, 0.0, 0.6, 0.5, 0.3, 0.3],
        [0.0, 0.2, 0.6, 0.6, 0.4, 0.4, 0.3, 4.0, 2.4, 0.0, -1.6, -0.3, -1.5, 0.4, 0.1],
    ]
).reshape(2, VOTE_FEATURES)
_FORM_WEIGHTS = np.array(
    [
        [0.5, 0.5, -1.6, 0.5, -0.4, -0.2, -0.5, -0.7, -0.8, 0.3],
        [0.9, 0.0, 0.0, 0.5, -0.7, -0.5, 0.3, -0.7, -0.7, 0.1],
    ]
)
_PULL = 3.0


class FormShortlist(NamedTuple):
    """The forms for n questions: `keys` and `probabilities` (n, k), which are 0 where there is none, and `origins`.

    `cells` (n, n_sources) are those that were consulted, or -1, and `shares` their shares of the votes.
    """

    keys: np.ndarray
    probabilities: np.ndarray
    origins: np.ndarray
    cells: np.ndarray
    shares: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """The keys of the likeliest forms, (n, 1)."""
        return np.take_along_axis(self.keys, self.probabilities.argmax(axis=1)[:, None], 1)


@dataclass(frozen=True, eq=False)
class Analogy:
    """See `votes` for what `asked` and `questions` are. Threads may share it."""

    alphabet: tuple[str, ...]
    known: Forms
    index: FormIndex
    vote_weights: np.ndarray
    form_weights: np.ndarray

    @classmethod
    def fit(
        cls, alphabet: tuple[str, ...], known: Forms, related: np.ndarray, progress: Callable[[float], None]
    ) -> "Analogy":
        """Each of a sample of forms is predicted from some other cells, with its own lexeme barred."""
        model = cls(alphabet, known, FormIndex.of(known, related, progress), _VOTE_WEIGHTS, _FORM_WEIGHTS)
        random = np.random.default_rng(0)
        paired = np.flatnonzero(np.diff(known.starts)[known.lexemes] > 1)
        vote_weights, form_weights = _VOTE_WEIGHTS.copy(), _FORM_WEIGHTS.copy()
        for row, choices in enumerate((KNOWN_CELLS[:1], KNOWN_CELLS[1:])):
            targets = random.permutation(paired)[:_QUESTIONS]
            rows, owners = some_others(known, targets, random.choice(choices, len(targets)), related, random)
            asked = known.regrouped(rows, owners, len(targets))
            questions = np.column_stack([np.arange(len(targets)), known.cells[targets], known.lexemes[targets]])
            vote_weights[row] = model._fit_votes(asked, questions, row)
            form_weights[row] = replace(model, vote_weights=vote_weights)._fit_forms(asked, questions, row)
        return replace(model, vote_weights=vote_weights, form_weights=form_weights)

    def _fit_votes(self, asked: Forms, questions: np.ndarray, row: int) -> np.ndarray:
        ballot, features, right = Ballot.of(self.known, asked, USUAL_REACH), [], []
        for question in questions:
            votes, sources = cast(self.known, self.index, asked, question, USUAL_REACH, ballot)
            if (sources > 1) == row:
                features.append(ballot.features[:votes].copy())
                right.append(self.known.are_in(ballot.keys[None, :votes], question[2:], question[1:2])[0])
        if not features:
            return _VOTE_WEIGHTS[row]
        sizes = np.array(list(map(len, right)))
        return fit_conditional_logit(np.concatenate(features), sizes, np.concatenate(right), _VOTE_WEIGHTS[row], _PULL)

    def _fit_forms(self, asked: Forms, questions: np.ndarray, row: int) -> np.ndarray:
        keys, _, features, cells, _ = self._found(asked, questions, USUAL_REACH)
        right = self.known.are_in(keys, questions[:, 2], questions[:, 1])
        right = np.column_stack([right, ~right.any(axis=1)])
        listed = _listed(keys) & (_several(cells) == row)[:, None]
        return fit_conditional_logit(features[listed], listed.sum(axis=1), right[listed], _FORM_WEIGHTS[row], _PULL)

    def _found(self, asked: Forms, questions: np.ndarray, reach: Reach) -> tuple[np.ndarray, ...]:
        count, ballot = len(questions), Ballot.of(self.known, asked, reach)
        keys, origins = np.zeros((count, _FORMS), np.uint64), np.zeros((count, _FORMS, 4), np.int64)
        sources = np.full((count, reach.sources), -1, np.int32), np.zeros((count, reach.sources), np.float32)
        found = keys, origins, np.zeros((count, _FORMS + 1, FORM_FEATURES)), *sources
        weights, questions = self.vote_weights.astype(np.float32), np.ascontiguousarray(questions, np.int64)
        shortlist(self.known, self.index, asked, questions, reach, ballot, weights, found)
        return found

    def shortlist(self, asked: Forms, questions: np.ndarray, reach: Reach = USUAL_REACH) -> FormShortlist:
        """What a question's chances leave of 1 is the chance that no analogy is right."""
        pieces = []
        for start in range(0, max(len(questions), 1), _AT_ONCE):
            stop_if_abandoned()
            keys, origins, features, cells, shares = self._found(asked, questions[start : start + _AT_ONCE], reach)
            scores = np.einsum("qof,qf->qo", features, self.form_weights[_several(cells).astype(int)])
            scores[~_listed(keys)] = -np.inf
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            pieces.append((keys, odds[:, :-1] / odds.sum(axis=1, keepdims=True), origins, cells, shares))
        return FormShortlist(*map(np.concatenate, zip(*pieces, strict=True)))

    def votes(self, asked: Forms, question: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The origins of one question's votes, and each one's share of their weight."""
        ballot = Ballot.of(self.known, asked, USUAL_REACH)
        votes, sources = cast(self.known, self.index, asked, question.astype(np.int64), USUAL_REACH, ballot)
        weights = np.exp(ballot.features[:votes] @ self.vote_weights[int(sources > 1)])
        return ballot.origins[:votes], weights / weights.sum()

    def spelt(self, asked: Forms, alphabet: tuple[str, ...], origins: np.ndarray) -> Words:
        """The forms with these `origins` (n, 4). `alphabet` is that of `asked`."""
        symbols, offsets = spell(self.known, asked, np.ascontiguousarray(origins), slate_for(self.known, asked))
        return Words(symbols, offsets, alphabet)

    def write(self, store: Store, name: str) -> None:
        weights = {"vote weights": self.vote_weights.tolist(), "form weights": self.form_weights.tolist()}
        store.write_document(name, {"alphabet": self.alphabet, "lexemes": len(self.known.starts) - 1} | weights)
        for field in Forms._fields[:4]:
            store.write(f"{name}/{field}", getattr(self.known, field))
        for field, values in self.index._asdict().items():
            store.write(f"{name}/{field}", values)

    @classmethod
    def read(cls, store: Store, name: str) -> "Analogy":
        facts = store.document(name)
        symbols, offsets, cells, lexemes = (store.read(f"{name}/{field}") for field in Forms._fields[:4])
        words = Words(symbols, offsets, tuple(facts["alphabet"]))
        index = FormIndex(*(store.read(f"{name}/{field}") for field in FormIndex._fields))
        weights = np.array(facts["vote weights"]), np.array(facts["form weights"])
        return cls(words.alphabet, Forms.of(words, cells, lexemes, facts["lexemes"]), index, *weights)


def _several(cells: np.ndarray) -> np.ndarray:
    return (cells >= 0).sum(axis=1) > 1


def _listed(keys: np.ndarray) -> np.ndarray:
    return np.pad(keys != 0, ((0, 0), (0, 1)), constant_values=True)


def some_others(
    forms: Forms,
    targets: np.ndarray,
    counts: np.ndarray,
    related: np.ndarray,
    random: np.random.Generator,
    first: int = -1,
) -> tuple[np.ndarray, np.ndarray]:
    """The forms in up to `counts[i]` random other cells of the lexeme of `targets[i]`, and each one's i.

    The cell `first` is always among them.
    """
    rows, offsets = take_runs(forms.starts, forms.lexemes[targets])
    owners = np.repeat(np.arange(len(targets)), np.diff(offsets))
    cells, wanted = forms.cells[rows], forms.cells[targets][owners]
    usable = related[wanted, cells] & (cells != wanted)
    rows, owners, cells = rows[usable], owners[usable], cells[usable]
    new = (np.diff(owners, prepend=-1) != 0) | (np.diff(cells, prepend=-1) != 0)
    order = np.lexsort((random.random(new.sum()) - (cells[new] == first), owners[new]))
    ranks = np.argsort(order) - np.searchsorted(owners[new], owners[new])
    kept = ranks[np.cumsum(new) - 1] < counts[owners]
    return rows[kept], owners[kept]
