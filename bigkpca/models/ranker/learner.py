"""What a learner of loadings provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.models.base.targets import HeldOut
from bigkpca.models.base.trials import Trial
from bigkpca.models.ranker.answers import Scale, TrainingSet
from bigkpca.optim.calibration import Calibration

Judge = Callable[[HeldOut], Calibration]


class Loadings(ABC):
    """A fitted map from items to h. A `direction` (width,) turns h into one number, such as an answer's lead."""

    @abstractmethod
    def __call__(self, items: Items) -> np.ndarray:
        """(n_items, width)."""

    @abstractmethod
    def exemplars(self, item: Items, direction: np.ndarray) -> np.ndarray:
        """The weight of each of the lexicon's rows in one item's answer, (n_rows,)."""

    @abstractmethod
    def features(self, directions: np.ndarray) -> tuple[Vocabulary, np.ndarray]:
        """On the factored route, the features and their weights: (width, k) -> (n_features, k)."""


class Learner(ABC):
    """Fits into the group `trial.name`, and notes the ridge in its document `fit`."""

    neutral: float
    """The loading that speaks neither for a part nor against it."""

    def __init__(self, trial: Trial, gram: Gram, scale: Scale) -> None:
        self.trial, self.gram, self.scale = trial, gram, scale

    @abstractmethod
    def fit_cost(self) -> Cost: ...

    @abstractmethod
    def predict_cost(self) -> Cost: ...

    @abstractmethod
    def fit(
        self, part: Part, lexicon: Items, weights: np.ndarray, training_set: TrainingSet, judge: Judge
    ) -> Calibration:
        """The lesson has a row for each nonzero weight. Returns what `judge` makes of some held-out loadings."""

    @abstractmethod
    def summary(self, fits: list[dict[str, Any]]) -> list[str]:
        """From the document `fit` of each shard."""

    @abstractmethod
    def load(self, store: Store) -> Loadings: ...


def calibration_rows(width: int) -> int:
    """How many held-out rows calibrate a model, so that their loadings stay small."""
    return int(np.clip(2e6 // width, 100, 2000))
