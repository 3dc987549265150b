"""Answers as candidates made of parts. A candidate's score is the sum of its parts' loadings."""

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
    """`scores` (n_items, n_candidates) fall along each row, to −inf for no candidate. `texts` spell the first few."""

    texts: list[list[str]]
    scores: np.ndarray


class Answers(ABC):
    """The answers that some training rows make possible. `loadings` are always (n_items, `width`) in float32."""

    width: int

    @property
    def whole(self) -> list[str] | None:
        """If each part is a whole answer, those answers."""
        return None

    @abstractmethod
    def save(self, store: Store, name: str) -> None: ...

    @abstractmethod
    def shortlist(self, items: Items, loadings: np.ndarray, top: int | None = None) -> Shortlist:
        """Distinct answers. `top` limits only how many are spelt."""

    @abstractmethod
    def parts(self, items: Items, loadings: np.ndarray, answers: Sequence[str]) -> list[np.ndarray | None]:
        """The parts of each item's own answer, or None if no candidate gives it."""

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        """See `Predictor.reaches`."""
        return None


@dataclass(frozen=True)
class TrainingSet:
    """What a learner gets for the training rows. `truth` (n_rows, width) is Bᵀ, the parts of the right answers."""

    answers: Answers
    truth: Sparse
    ranking_problem: RankingProblem
    caps: dict[str, int] = field(default_factory=dict)
    """How often each limit cut something off, by the words that say so."""
    needs: np.ndarray | None = None
    """(n_rows, k), the numbered pieces that each row's answer is made of, if they were found in these rows."""

    def unsupported(self, rows: np.ndarray) -> np.ndarray:
        """Whether each of some rows needs a piece that none of the other rows has."""
        if self.needs is None:
            return np.zeros(len(rows), bool)
        return np.any(~np.isin(self.needs[rows], np.delete(self.needs, rows, axis=0)), axis=1)


@dataclass(frozen=True)
class Scale:
    """Rough sizes, for planning."""

    width: int
    negatives: float
    """Of one row."""
    weight_bytes: float
    """What the margin loss holds in weights, for each feature of each row."""
    entry_seconds: float
    """What it spends on each."""
    seconds: float
    """To prepare one row for learning."""
    memory: float
    """Of the lesson's rivals, in bytes."""
