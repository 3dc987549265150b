"""The tasks `classify`, `inflect`, `transduce` and `markup` as estimators."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self, cast

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from bigkpca.engine.store.arrays import Store
from bigkpca.errors import UserError
from bigkpca.estimators.base import Estimator, Labels, atomic_fit, is_continuous, with_column
from bigkpca.kernels.algebra import Kernel
from bigkpca.lexicon.table import Table
from bigkpca.prediction.batches import BatchPredictor
from bigkpca.prediction.rows import TARGET, as_table, one_column
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.schema import PREDICTION, PROBABILITY
from bigkpca.tasks.classify import Classify


class _Supervised(Estimator):
    """X is a list, array or Series of words, or a table of the words and then the `given` columns."""

    @atomic_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn each word's answer in y."""
        columns = with_column(self._name_columns(X), TARGET, y)
        word, *given = self.columns_
        keys = {"lexicon.input": word, "lexicon.given": given, "lexicon.target": TARGET}
        return self._fit(columns, keys | self._own_keys(), sample_weight)

    @abstractmethod
    def _own_keys(self) -> dict[str, Any]:
        """Give the job's keys that the estimator's own parameters stand for."""

    def predict(self, X: Any) -> np.ndarray:
        """Predict each word's best answer, (n_words,)."""
        return self._predict(X)[PREDICTION.name].to_numpy(writable=True)

    def rank(self, X: Any, top: int = 5) -> pl.DataFrame:
        """List the `top` best answers for each word with their probabilities, as `predict --top` does."""
        return self._predict(X, top)

    def probability(self, X: Any, y: Any) -> np.ndarray:
        """Give the probability of each word's answer in y, (n_words,)."""
        columns = with_column(self._rows(X), TARGET, y)
        return self.run_.score(columns, workers=self._workers())[PROBABILITY.name].to_numpy(writable=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of words whose prediction is right."""
        return self._accuracy(X, TARGET, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@dataclass(eq=False, repr=False)
class _KernelSupervised(_Supervised):
    """`kernel`, `n_components`, `ridge` and `output` are the keys of `[model]`, and None leaves the task's default.

    See `Estimator` for the other parameters.
    """

    kernel: str | Kernel | None = None
    n_components: int | str | None = None
    _: KW_ONLY
    ridge: float | None = None
    output: str | None = None

    def _own_keys(self) -> dict[str, Any]:
        model = {"kernel": self.kernel, "components": self.n_components, "ridge": self.ridge, "output": self.output}
        return {f"model.{key}": value for key, value in model.items()}


class Inflector(_KernelSupervised):
    """Learns one form of a word from another, as in `Inflector().fit(singulars, plurals).predict(words)`."""

    _task = "inflect"


@dataclass(eq=False, repr=False, kw_only=True)
class Transducer(_Supervised):
    """Learns any string from any other, as in `Transducer(target_symbols="spaces").fit(words, phones)`.

    `target_symbols` is as `symbols`, for y. See `Estimator` for the other parameters.
    """

    _task = "transduce"
    target_symbols: str | None = None

    def _own_keys(self) -> dict[str, Any]:
        return {"lexicon.target_symbols": self.target_symbols}


class Markup(_KernelSupervised):
    """Learns where marks go, as in `Markup().fit(["tata", ...], ["ta-ta", ...]).predict(words)`."""

    _task = "markup"


class Classifier(ClassifierMixin, _KernelSupervised):
    """Learns a class for each word. Labels may be of any type, and `classes_` lists them."""

    _task = "classify"
    score = _Supervised.score

    @atomic_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn each word's class in y."""
        if is_continuous(y := one_column(TARGET, y)):
            raise UserError("y is continuous, and a classifier needs classes. Bin the numbers, or make them strings.")
        super().fit(X, y, sample_weight)
        self._labels = Labels(y)
        self.classes_ = np.unique(self._labels.of(_classes(self.run_.store)))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict each word's class, (n_words,). With `lexicon.classes`, each answer is a text that lists several."""
        texts = super().predict(X)
        return texts if self.run_.job.lexicon.classes else self._labels.of(texts)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's probability, (n_words, n_classes), in the order of `classes_`."""
        table = as_table(self._rows(X), self.run_.task.inputs)
        if self.run_.job.lexicon.classes:
            raise UserError("Sets of classes are too many to list. Use `rank` or `probability`.")
        return self._map_to_array(partial(_probabilities, classes=self._class_numbers), table, len(self.classes_))

    @property
    def _class_numbers(self) -> dict[str, int]:
        """The index in `classes_` of each class, by the run's spelling of it."""
        texts = self.run_.loaded(_classes)
        return dict(zip(texts, np.searchsorted(self.classes_, self._labels.of(texts)).tolist(), strict=True))


def _classes(store: Store) -> list[str]:
    return store.read_table(LEXICON, columns=[TARGET])[TARGET].unique().to_list()


def _probabilities(run: BatchPredictor, table: Table, classes: dict[str, int]) -> np.ndarray:
    predictor = run.loaded(cast(Classify, run.task).model.load)
    probabilities = run.inference.probabilities(
        table, lambda frame: predictor.probabilities(run.task.rows.of(frame), classes)
    )
    probabilities[~probabilities.any(axis=1)] = 1  # An empty word has no answer.
    return np.divide(probabilities, probabilities.sum(axis=1, keepdims=True), out=probabilities)
