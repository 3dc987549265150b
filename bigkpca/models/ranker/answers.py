"""Candidate answers as sets of outputs. A candidate's score is the sum of its outputs' scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.models.ranker.ranking import RankingProblem


@dataclass(frozen=True)
class Shortlist:
    """Each item's best candidates, in descending order of `scores` (n_items, n_candidates).

    A score of −inf stands for no candidate. `texts` spells out the first few of each item.
    """

    texts: list[list[str]]
    scores: np.ndarray


class Answers(ABC):
    """The answers that a model can give. `output_scores` are always (n_items, `width`) in float32."""

    width: int

    @property
    def class_names(self) -> list[str] | None:
        """The answers, if each is a single output."""
        return None

    @abstractmethod
    def save(self, store: Store, name: str) -> None: ...

    @abstractmethod
    def shortlist(self, items: Items, output_scores: np.ndarray, top: int | None = None) -> Shortlist:
        """Find each item's best distinct answers. `top` limits only how many are spelt out."""

    @abstractmethod
    def outputs(self, items: Items, output_scores: np.ndarray, answers: Sequence[str]) -> list[np.ndarray | None]:
        """Find the outputs of the given answer for each item, or None where no candidate makes it."""

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        """See `Predictor.reaches`."""
        return None


@dataclass(frozen=True)
class TrainingSet:
    """What a learner needs of the training rows' answers.

    The squared loss regresses on `truth` (n_rows, width), which marks the outputs of each right answer. The margin
    loss solves the `ranking_problem`.
    """

    answers: Answers
    truth: Sparse
    ranking_problem: RankingProblem
    caps: dict[str, int] = field(default_factory=dict)
    """How often each size limit cut something off, under the sentence that the summary prints for it."""
    needs: np.ndarray | None = None
    """If answers are built of pieces found in the training rows, the numbers of each row's pieces, (n_rows, k)."""

    def unsupported(self, rows: np.ndarray) -> np.ndarray:
        """Mark those of the `rows` whose answer needs a piece that occurs only within these rows."""
        if self.needs is None:
            return np.zeros(len(rows), bool)
        return np.any(~np.isin(self.needs[rows], np.delete(self.needs, rows, axis=0)), axis=1)


@dataclass(frozen=True)
class Sizes:
    """Estimates from which a fit's memory and time are planned. An entry is one feature of one training row."""

    width: int
    negatives: float  # For each row.
    weight_bytes: float  # Of the margin loss's weights, for each entry.
    entry_seconds: float  # Of training with the margin loss, for each entry.
    seconds: float  # To prepare one row's answer.
    memory: float  # Of the ranking problem, in bytes.
