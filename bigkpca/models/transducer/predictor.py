"""One distribution over all strings, from a transducer and perhaps the edits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.kernels.items import Items
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.base.method import Predictor, Ranking
from bigkpca.models.transducer.explanation import explain_choice
from bigkpca.models.transducer.model import FittedTransducer
from bigkpca.optim.mixture import MIN_REST, Mixture

_ALL = 64  # No shortlist is longer.
_ROWS_AT_ONCE = 2048
_FAINTEST_EDIT = 0.003  # An edit that is less likely counts as no edit.
MIN_CHANCE = 1e-300


@dataclass(frozen=True)
class Shortlists:
    """Answer i is for the item `rows[i]`. Its `opinions` (n_answers, 4) are log chances: by each reader, by the edits
    if they learnt the item's `given` values, and by the edits if they did not. The other of these two is 0."""

    rows: np.ndarray
    texts: list[str]
    opinions: np.ndarray

    @classmethod
    def of(
        cls, model: FittedTransducer, items: Items, edits: Sequence[Ranking] | None, bundles: np.ndarray
    ) -> "Shortlists":
        """`bundles` has the keys of the `given` values that the edits learnt."""
        coded = model.code(items)
        offered = [{text: p for text, p in ranking if p > _FAINTEST_EDIT} for ranking in edits or [[]] * len(items)]
        pairs = zip(offered, model.propose(coded), strict=True)
        lists = [list(filter(None, dict.fromkeys([*some, *more]))) for some, more in pairs]
        rows, texts = np.repeat(np.arange(len(items)), list(map(len, lists))), list(chain.from_iterable(lists))
        probabilities = [offered[row].get(text, _FAINTEST_EDIT) for row, text in zip(rows.tolist(), texts, strict=True)]
        by_edits = np.log(probabilities) if edits else np.zeros(len(texts))
        by_readers, reached = model.log_chances(coded, rows, texts)
        # An edit may copy symbols that a reader cannot write. If the edits are sure, that has no grounds to object.
        best = np.full((len(items), 2), -np.inf)
        np.maximum.at(best, rows, np.where(reached, by_readers, -np.inf))
        excused = ~reached & (np.array(probabilities) > 0.5)[:, None]
        by_readers = np.where(excused, np.nan_to_num(best[rows], neginf=0), by_readers)
        learnt = np.isin(coded.tags.whole, bundles)[rows]
        return cls(rows, texts, np.column_stack([by_readers, by_edits * learnt, by_edits * ~learnt]))

    def right(self, answers: Sequence[str]) -> np.ndarray:
        return np.array([text == answers[row] for row, text in zip(self.rows.tolist(), self.texts, strict=True)], bool)


@dataclass(frozen=True)
class Mixed(Predictor):
    """A word's shortlist takes most of its probability. The transducer shares the rest among all other strings.

    Without a `mixture`, the shortlist is that of the `edits` alone, and `model` is not even loaded to rank it.
    """

    model: Callable[[], FittedTransducer]
    mixture: Mixture | None
    edits: Predictor | None
    bundles: np.ndarray
    learnt: Callable[[], Items]
    """The training rows, for explanations."""

    def rank(self, items: Items, top: int) -> list[Ranking]:
        if self.mixture is None:
            assert self.edits
            return [[(text, (1 - MIN_REST) * p) for text, p in ranking] for ranking in self.edits.rank(items, top)]
        rankings: list[Ranking] = [[] for _ in range(len(items))]
        for start, some in _blocks(items):
            found = Shortlists.of(self.model(), some, self.edits.rank(some, _ALL) if self.edits else None, self.bundles)
            probabilities, rows = self.mixture.probabilities(found.opinions, found.rows), (start + found.rows).tolist()
            for at in np.argsort(-probabilities, kind="stable").tolist():
                rankings[rows[at]].append((found.texts[at], max(float(probabilities[at]), MIN_CHANCE)))
        return [ranking[:top] for ranking in rankings]

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        probabilities = np.zeros(len(items))
        for start, some in _blocks(items):
            lists, asked = list(map(dict, self.rank(some, _ALL))), answers[start : start + len(some)]
            found = np.array([listed.get(answer, np.nan) for listed, answer in zip(lists, asked, strict=True)])
            if rows := np.flatnonzero(np.isnan(found)).tolist():
                found[rows] = self._unlisted(
                    some.take(np.array(rows)), [asked[r] for r in rows], [lists[r] for r in rows]
                )
            probabilities[start : start + len(some)] = found
        return np.maximum(probabilities, MIN_CHANCE)

    def _unlisted(self, items: Items, answers: list[str], lists: list[dict[str, float]]) -> np.ndarray:
        model, count = self.model(), len(items)
        owners = np.repeat(np.arange(count), list(map(len, lists)))
        rows, texts = np.append(np.arange(count), owners), [*answers, *chain.from_iterable(lists)]
        probabilities = np.exp(model.log_chances(model.code(items), rows, texts)[0]).mean(axis=1)
        rests = np.array([1 - sum(listed.values()) for listed in lists])
        # The floor only lowers a share, and keeps rounding errors small.
        return rests * probabilities[:count] / np.maximum(1 - np.bincount(owners, probabilities[count:], count), 1e-3)

    def explain(self, item: Items) -> Explanation:
        """By the edits if they give the same answer, and otherwise by the transducer."""
        answers = [text for text, _ in self.rank(item, 2)[0]]
        if self.edits and [text for text, _ in self.edits.rank(item, 1)[0]] == answers[:1]:
            return self.edits.explain(item)
        return replace(explain_choice(self.model(), item, answers, self.learnt()), answer="".join(answers[:1]))

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        reached = self.edits.reaches(items, answers) if self.edits else np.zeros(len(items), bool)
        if self.mixture is None or reached is None:
            return reached
        if (rows := np.flatnonzero(~reached)).size:
            model = self.model()
            reached[rows] = model.reaches(model.code(items.take(rows)), [answers[row] for row in rows.tolist()])
        # The search may find an answer by another path than the cheapest, which is the only one tried above.
        if (rows := np.flatnonzero(~reached)).size:
            rankings = zip(rows.tolist(), self.rank(items.take(rows), _ALL), strict=True)
            reached[rows] = [answers[row] in dict(ranking) for row, ranking in rankings]
        return reached


def _blocks(items: Items) -> Iterator[tuple[int, Items]]:
    for start in range(0, len(items), _ROWS_AT_ONCE):
        stop_if_abandoned()
        yield start, items.take(slice(start, start + _ROWS_AT_ONCE))
