"""Classes as candidates: one class for each word, or a set of them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import Job
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.lexicon.blocks import BLOCK_ROWS
from bigkpca.lexicon.words import offsets_of
from bigkpca.models.base.trials import Trial
from bigkpca.models.ranker.answers import Answers, Shortlist, Sizes, TrainingSet
from bigkpca.models.ranker.method import CandidateRanker
from bigkpca.models.ranker.ranking import RankingProblem
from bigkpca.strings.neighbours import agreeing_neighbours

_UNCERTAIN_CLASSES = 6  # The candidate sets differ in this many classes, those whose scores are nearest to 0.


class ClassRanker(CandidateRanker):
    """The model of `classify`, for `count` classes that occur in so many distinct `answers`.

    With a `separator`, an answer is a sorted list of classes.
    """

    def __init__(self, plan: Plan, trial: Trial, count: int, answers: int) -> None:
        self.separator = plan.job.lexicon.classes
        seconds, memory = (2e-5, 6 * count * answers) if self.separator else (2e-6, 0)
        # A feature needs a weight for each class that it meets, and it meets fewer where similar words agree.
        disagreement = plan.estimate(
            "surprise", lambda table: _disagreement(table.blocks.spread(BLOCK_ROWS), plan.job), usual=0.5
        )
        met = min(count, trial.training.count) * disagreement
        sizes = Sizes(count, count, min(count / 2, 25) + met / 20, 1e-7 + 3e-9 * met, seconds, memory)
        super().__init__(plan, trial, sizes)

    def training_set(self, part: Part, items: Items, targets: list[str]) -> TrainingSet:
        distinct = {target: number for number, target in enumerate(sorted(set(targets)))}
        rows = np.array([distinct[target] for target in targets], np.int32)
        if self.separator is None:
            return OneClass(list(distinct)).training_set(rows)
        names = sorted({name for target in distinct for name in target.split(self.separator)})
        return ClassSet(names, self.separator).training_set(list(distinct), rows)

    def answers(self, store: Store, name: str) -> Answers:
        names = store.read(f"{name}/classes").tolist()
        return OneClass(names) if self.separator is None else ClassSet(names, self.separator)


def _disagreement(frame: pl.DataFrame, job: Job) -> float:
    """Measure the share of words whose class differs from their neighbour's, from the edge at which it is lower."""
    words, classes = frame[job.lexicon.input], frame[str(job.lexicon.target)]
    return 1 - max(agreeing_neighbours(words, classes, edge) for edge in ("start", "end")) / max(len(frame) - 1, 1)


class Classes(Answers):
    """Answers in which each class is one output."""

    def __init__(self, names: list[str]) -> None:
        self.names, self.width = np.array(names, object), len(names)
        self._numbers = {name: number for number, name in enumerate(names)}

    def save(self, store: Store, name: str) -> None:
        store.write(f"{name}/classes", self.names)

    def _numbered(self, names: list[str]) -> np.ndarray | None:
        numbers = [self._numbers.get(name, -1) for name in names]
        return None if -1 in numbers else np.array(numbers, np.uint32)


class OneClass(Classes):
    @property
    def class_names(self) -> list[str]:
        return self.names.tolist()

    def training_set(self, right: np.ndarray) -> TrainingSet:
        """Rank each row's class, numbered by `right` (n_rows,), above all other classes."""
        every = np.arange(self.width, dtype=np.int32)
        candidates = Sparse(np.arange(self.width + 1), every.view(np.uint32), np.ones(self.width, np.int8), self.width)
        ranking_problem = RankingProblem(candidates, right, np.tile([0, self.width], (len(right), 1)), every)
        return TrainingSet(self, candidates.take(right), ranking_problem)

    def shortlist(self, items: Items, output_scores: np.ndarray, top: int | None = None) -> Shortlist:
        order = np.argsort(-output_scores, axis=1, kind="stable")
        return Shortlist(self.names[order[:, :top]].tolist(), np.take_along_axis(output_scores, order, 1).astype(float))

    def outputs(self, items: Items, output_scores: np.ndarray, answers: Sequence[str]) -> list[np.ndarray | None]:
        return [self._numbered([answer]) for answer in answers]


class ClassSet(Classes):
    """Any set but the empty one is a candidate, whether or not a training row has it."""

    def __init__(self, names: list[str], separator: str) -> None:
        super().__init__(names)
        self._separator = separator

    def training_set(self, sets: list[str], right: np.ndarray) -> TrainingSet:
        """Rank each row's set, `sets[right[row]]`, above those that add or drop one class.

        Only differences of scores matter, so a candidate is stored as its difference from the right set: candidate c
        adds class c, candidate width + c drops it, and the last one, which is empty, is the right set itself.
        """
        width, members = self.width, [[self._numbers[name] for name in text.split(self._separator)] for text in sets]
        columns = np.concatenate(members).astype(np.uint32)
        truth = Sparse(offsets_of([len(some) for some in members]), columns, np.ones(len(columns), np.int8), width)
        every = np.arange(width, dtype=np.int32)
        offsets, signs = np.append(np.arange(2 * width + 1), 2 * width), np.repeat(np.array([1, -1], np.int8), width)
        changes = Sparse(offsets, np.tile(every, 2).view(np.uint32), signs, width)
        negatives = np.where(truth.dense(), every + width, every).ravel()
        spans = width * (right[:, None] + np.arange(2))
        return TrainingSet(
            self, truth.take(right), RankingProblem(changes, np.full_like(right, 2 * width), spans, negatives)
        )

    def shortlist(self, items: Items, output_scores: np.ndarray, top: int | None = None) -> Shortlist:
        count, likely = min(_UNCERTAIN_CLASSES, self.width), output_scores > 0
        uncertain = np.argsort(np.abs(output_scores), axis=1, kind="stable")[:, :count]
        flips = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
        signs = np.where(np.take_along_axis(likely, uncertain, 1), -1.0, 1.0)
        gains = signs * np.take_along_axis(output_scores, uncertain, 1)
        scores = (output_scores * likely).sum(axis=1, keepdims=True) + gains @ flips.T
        scores[likely.sum(axis=1, keepdims=True) + signs @ flips.T == 0] = -np.inf
        order = np.argsort(-scores, axis=1, kind="stable")[:, :-1]
        texts, masks = [], flips.tolist()
        for row, chosen in enumerate(order[:, :top].tolist()):
            base, unsure = set(self.names[likely[row]]), self.names[uncertain[row]].tolist()
            sets = (base.symmetric_difference(compress(unsure, masks[flip])) for flip in chosen)
            texts.append([self._separator.join(sorted(names)) for names in sets])
        return Shortlist(texts, np.take_along_axis(scores, order, 1))

    def outputs(self, items: Items, output_scores: np.ndarray, answers: Sequence[str]) -> list[np.ndarray | None]:
        return [self._numbered(answer.split(self._separator)) for answer in answers]
