"""The tasks `classify`, `inflect` and `markup` as estimators."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from bigkpca.estimators.base import TARGET, Estimator, joined
from bigkpca.kernels.algebra import Kernel
from bigkpca.runs.rows import as_table, listed


class _Supervised(Estimator):
    """X is a list, array or Series of words, or a table of the words and then the `given` columns.

    `kernel`, `n_components`, `ridge` and `output` are the keys of `[model]`, and None leaves the task's default. See
    `Estimator` for the other parameters.
    """

    def __init__(
        self,
        kernel: str | Kernel | None = None,
        n_components: int | str | None = None,
        *,
        ridge: float | None = None,
        output: str | None = None,
        symbols: str = "letters",
        options: dict[str, Any] | None = None,
        run: Any = None,
        client: Any = None,
        memory: str | int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.n_components, self.ridge, self.output = kernel, n_components, ridge, output
        self._share(symbols, options, run, client, memory, n_jobs)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        columns = joined(self._name_columns(X), TARGET, y)
        word, *given = self.columns_
        keys = {"lexicon.input": word, "lexicon.given": given, "lexicon.target": TARGET}
        model = {"kernel": self.kernel, "components": self.n_components, "ridge": self.ridge, "output": self.output}
        return self._fit(columns, keys | {f"model.{key}": value for key, value in model.items()}, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """(n_words,)."""
        return self._predict(X)["prediction"].to_numpy(writable=True)

    def rank(self, X: Any, top: int = 5) -> pl.DataFrame:
        """The `top` best answers for each word with their probabilities, as `predict --top` gives them."""
        return self._predict(X, top)

    def probability(self, X: Any, y: Any) -> np.ndarray:
        """Of each word's answer in y, (n_words,)."""
        columns = self._rows(X) | {TARGET: y}
        return self.run_.score(columns)["probability"].to_numpy(writable=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of words whose prediction is y."""
        predicted = self._predict(X)["prediction"]
        answers = self.run_.task.admit(as_table(self._rows(X) | {TARGET: y}, self.run_.task.scored))[TARGET]
        return float(np.average((predicted == answers).to_numpy(), weights=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Inflector(_Supervised):
    """Learns one form of a word from another, as in `Inflector().fit(singulars, plurals).predict(words)`."""

    _task = "inflect"


class Markup(_Supervised):
    """Learns where marks go, as in `Markup().fit(["tata", ...], ["ta-ta", ...]).predict(words)`."""

    _task = "markup"


class Classifier(ClassifierMixin, _Supervised):
    """Learns a class for each word. Labels may be of any type, and `classes_` lists them."""

    _task = "classify"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        self.classes_ = np.unique(np.asarray(listed(y)))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """(n_words,). With the option `lexicon.classes`, each answer is a text that lists the word's classes."""
        texts = super().predict(X)
        return (
            texts if self.run_.job.lexicon.classes else self.classes_[self._numbers(pl.Series(texts, dtype=pl.String))]
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n_words, n_classes), in the order of `classes_`."""
        ranked = self._predict(X, min(len(getattr(self, "classes_", [0])), 1000))
        chances, rows = np.zeros((len(ranked), len(self.classes_) + 1)), np.arange(len(ranked))
        for name in (name for name in ranked.columns[len(self.columns_) :] if name.startswith("prediction")):
            chances[rows, self._numbers(ranked[name])] = ranked[name.replace("prediction", "probability")].to_numpy()
        return chances[:, :-1] / chances[:, :-1].sum(axis=1, keepdims=True)

    def _numbers(self, answers: pl.Series) -> np.ndarray:
        """Each answer's place in `classes_`, or -1. A run spells labels as text, and may lower their case."""
        spelt = as_table({TARGET: self.classes_}, [TARGET]).frame[TARGET]
        places = {text: place for texts in (spelt.str.to_lowercase(), spelt) for place, text in enumerate(texts)}
        return np.array([places.get(answer, -1) for answer in answers], np.int64)
