"""One way to learn answers from examples."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.base.trials import Trial

Ranking = list[tuple[str, float]]
"""Distinct answers with their probabilities, best first. It may be shorter than asked for, or empty."""


class Predictor(ABC):
    """A fitted model in memory. Threads may share it."""

    @abstractmethod
    def rank(self, items: Items, top: int) -> list[Ranking]: ...

    @abstractmethod
    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        """The probability of each item's own answer, (n_items,), on the same scale as `rank`."""

    @abstractmethod
    def explain(self, item: Items) -> Explanation: ...

    def probabilities(self, items: Items, classes: Mapping[str, int]) -> np.ndarray:
        """The probability of every class, (n_items, n_classes), in the column that `classes` gives it."""
        probabilities = np.zeros((len(items), max(classes.values()) + 1))
        for row, ranking in enumerate(self.rank(items, len(classes))):
            probabilities[row, [classes[name] for name, _ in ranking]] = [probability for _, probability in ranking]
        return probabilities

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        """Whether each answer is one that the model could give at all, if it can tell."""
        return None


class Method(ABC):
    """Fits the model of one trial into the group `trial.name`. It is pickled, so it holds no data."""

    def __init__(self, plan: Plan, trial: Trial) -> None:
        self.job, self.trial, self.keys = plan.job, trial, trial.keys
        self.rows = plan.rows()
        assert plan.lexicon_keys.target is not None
        self.target = plan.lexicon_keys.target
        self.runs_on_driver = False
        """Whether `fit` makes passes over tiles."""
        self.spectra: list[tuple[Gram, int]] = []
        """The components that must exist before `fit`, each at `trial.spectrum(gram)`."""

    @abstractmethod
    def fit_cost(self) -> Cost: ...

    @abstractmethod
    def predict_cost(self) -> Cost:
        """The seconds for one word, and the memory for the loaded model at work."""

    @abstractmethod
    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        """Rows of weight 0 are held out, so nothing of them may reach the model."""

    @abstractmethod
    def load(self, store: Store) -> Predictor: ...

    def summary(self, store: Store, names: list[str]) -> list[str]:
        """What the fit chose or found. `names` are the groups of all the model's shards, which this one speaks for."""
        return []
