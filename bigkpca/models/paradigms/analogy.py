"""The model of analogy: the lexicon's forms as exemplars, and the coefficients of two conditional logits.

The first treats a question's votes as its options, and is fitted to maximise the total probability of the votes for a
right form. The second chooses among the forms that were voted for and the option that none of them is right.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.store.arrays import Store
from bigkpca.lexicon.words import Words, take_runs
from bigkpca.models.paradigms.candidates import Candidates, find_candidates, spell
from bigkpca.models.paradigms.exemplars import FormIndex
from bigkpca.models.paradigms.features import Weights
from bigkpca.models.paradigms.forms import Forms
from bigkpca.models.paradigms.proportions import Workspace
from bigkpca.models.paradigms.votes import SearchLimits, VoteBuffer, cast_votes
from bigkpca.optim.conditional_logit import fit_conditional_logit

FULL_SEARCH = SearchLimits()
KNOWN_CELL_COUNTS = np.array([1, 2, 4, 8, 16])
"""A form is predicted from so many of its lexeme's other cells, in fitting and in evaluation."""
_TRAINING_QUESTIONS = 1500  # So many are asked with one known cell, and as many again with several.
_QUESTIONS_PER_BATCH = 4096
_PRIOR_PRECISION = 3.0
_STORED_FIELDS = "symbols", "offsets", "cells", "lexemes"


class Shortlist(NamedTuple):
    """The fields of `Candidates`, with the forms' `probabilities` (n, k) in place of their features.

    What a question's probabilities leave of 1 is the probability that no candidate is right.
    """

    hashes: np.ndarray
    origins: np.ndarray
    probabilities: np.ndarray
    source_cells: np.ndarray
    source_shares: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """The hashes of the likeliest forms, (n, 1)."""
        return np.take_along_axis(self.hashes, self.probabilities.argmax(axis=1)[:, None], 1)


@dataclass(frozen=True, eq=False)
class Analogy:
    """A fitted model, which threads may share. `votes.py` says what `known` forms and `questions` are."""

    alphabet: tuple[str, ...]
    exemplars: Forms
    index: FormIndex
    weights: Weights

    @classmethod
    def fit(
        cls,
        alphabet: tuple[str, ...],
        exemplars: Forms,
        related: np.ndarray,
        prior: Weights,
        progress: Callable[[float], None],
    ) -> "Analogy":
        """Fit the weights by predicting a sample of forms from other cells, each with its own lexeme held out."""
        weights = Weights(prior.votes.copy(), prior.forms.copy())
        model = cls(alphabet, exemplars, FormIndex.of(exemplars, related, progress), weights)
        random = np.random.default_rng(0)
        testable = np.flatnonzero(np.diff(exemplars.starts)[exemplars.lexemes] > 1)
        for several, counts in enumerate((KNOWN_CELL_COUNTS[:1], KNOWN_CELL_COUNTS[1:])):
            targets = random.permutation(testable)[:_TRAINING_QUESTIONS]
            forms, owners = sample_other_cells(exemplars, targets, random.choice(counts, len(targets)), related, random)
            known = exemplars.regrouped(forms, owners, len(targets))
            questions = np.column_stack([np.arange(len(targets)), exemplars.cells[targets], exemplars.lexemes[targets]])
            # The forms' features depend on the first logit, so it is fitted first. `several` is a row of `Weights`.
            weights.votes[several] = model._fit_votes(known, questions, several, prior.votes[several])
            weights.forms[several] = model._fit_forms(known, questions, several, prior.forms[several])
        return model

    def _fit_votes(self, known: Forms, questions: np.ndarray, several: int, prior: np.ndarray) -> np.ndarray:
        buffer, features, right = VoteBuffer.of(self.exemplars, known, FULL_SEARCH), [], []
        for question in questions:
            n_votes, n_sources = cast_votes(self.exemplars, self.index, known, question, FULL_SEARCH, buffer)
            if int(n_sources > 1) == several:
                features.append(buffer.features[:n_votes].copy())
                right.append(self.exemplars.contain(buffer.hashes[None, :n_votes], question[2:], question[1:2])[0])
        if not features:
            return prior
        sizes = np.array(list(map(len, right)))
        return fit_conditional_logit(np.concatenate(features), sizes, np.concatenate(right), prior, _PRIOR_PRECISION)

    def _fit_forms(self, known: Forms, questions: np.ndarray, several: int, prior: np.ndarray) -> np.ndarray:
        found = self._candidates(known, questions, FULL_SEARCH)
        right = self.exemplars.contain(found.hashes, questions[:, 2], questions[:, 1])
        right = np.column_stack([right, ~right.any(axis=1)])
        used = found.present & (found.weight_rows == several)[:, None]
        return fit_conditional_logit(found.features[used], used.sum(axis=1), right[used], prior, _PRIOR_PRECISION)

    def _candidates(self, known: Forms, questions: np.ndarray, limits: SearchLimits) -> Candidates:
        buffer, found = VoteBuffer.of(self.exemplars, known, limits), Candidates.empty(len(questions), limits)
        weights, questions = self.weights.votes.astype(np.float32, "C"), np.ascontiguousarray(questions, np.int64)
        find_candidates(self.exemplars, self.index, known, questions, limits, buffer, weights, found)
        return found

    def shortlist(self, known: Forms, questions: np.ndarray, limits: SearchLimits = FULL_SEARCH) -> Shortlist:
        """Answer the `questions` (n, 3) with candidate forms and their probabilities."""
        batches = []
        for start in range(0, max(len(questions), 1), _QUESTIONS_PER_BATCH):
            stop_if_abandoned()
            found = self._candidates(known, questions[start : start + _QUESTIONS_PER_BATCH], limits)
            scores = np.einsum("qof,qf->qo", found.features, self.weights.forms[found.weight_rows])
            scores[~found.present] = -np.inf
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            probabilities = odds[:, :-1] / odds.sum(axis=1, keepdims=True)
            batches.append((found.hashes, found.origins, probabilities, found.source_cells, found.source_shares))
        return Shortlist(*map(np.concatenate, zip(*batches, strict=True)))

    def votes(self, known: Forms, question: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the origins of one question's votes, and each one's share of their weight."""
        buffer, question = VoteBuffer.of(self.exemplars, known, FULL_SEARCH), question.astype(np.int64)
        n_votes, n_sources = cast_votes(self.exemplars, self.index, known, question, FULL_SEARCH, buffer)
        weights = np.exp(buffer.features[:n_votes] @ self.weights.votes[int(n_sources > 1)])
        return buffer.origins[:n_votes], weights / weights.sum()

    def spell(self, known: Forms, alphabet: tuple[str, ...], origins: np.ndarray) -> Words:
        """Spell the forms with these `origins` (n, 4), in the `alphabet` of `known`."""
        workspace = Workspace.of(self.exemplars, known)
        return Words(*spell(self.exemplars, known, np.ascontiguousarray(origins), workspace), alphabet)

    def write(self, store: Store, name: str) -> None:
        weights = {"vote weights": self.weights.votes.tolist(), "form weights": self.weights.forms.tolist()}
        store.write_document(name, {"alphabet": self.alphabet, "lexemes": len(self.exemplars.starts) - 1} | weights)
        for field in _STORED_FIELDS:
            store.write(f"{name}/{field}", getattr(self.exemplars, field))
        for field, values in self.index._asdict().items():
            store.write(f"{name}/{field}", values)

    @classmethod
    def read(cls, store: Store, name: str) -> "Analogy":
        document = store.document(name)
        symbols, offsets, cells, lexemes = (store.read(f"{name}/{field}") for field in _STORED_FIELDS)
        words = Words(symbols, offsets, tuple(document["alphabet"]))
        index = FormIndex(*(store.read(f"{name}/{field}") for field in FormIndex._fields))
        weights = Weights(np.array(document["vote weights"]), np.array(document["form weights"]))
        return cls(words.alphabet, Forms.of(words, cells, lexemes, document["lexemes"]), index, weights)


def sample_other_cells(
    forms: Forms,
    targets: np.ndarray,
    counts: np.ndarray,
    related: np.ndarray,
    random: np.random.Generator,
    always: int = -1,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw up to `counts[i]` other cells of the lexeme of the form `targets[i]`, starting with the cell `always`.

    The result is the forms in the drawn cells, and each one's i.
    """
    rows, offsets = take_runs(forms.starts, forms.lexemes[targets])
    owners = np.repeat(np.arange(len(targets)), np.diff(offsets))
    cells, wanted = forms.cells[rows], forms.cells[targets][owners]
    usable = related[wanted, cells] & (cells != wanted)
    rows, owners, cells = rows[usable], owners[usable], cells[usable]
    # A cell may have several forms, so only the first of each draws a random rank among its target's cells.
    first = (np.diff(owners, prepend=-1) != 0) | (np.diff(cells, prepend=-1) != 0)
    order = np.lexsort((random.random(first.sum()) - (cells[first] == always), owners[first]))
    ranks = np.argsort(order) - np.searchsorted(owners[first], owners[first])
    kept = ranks[np.cumsum(first) - 1] < counts[owners]
    return rows[kept], owners[kept]
