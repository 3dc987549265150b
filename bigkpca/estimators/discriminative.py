"""The tasks `ndl` and `ldl` as estimators."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from bigkpca.estimators.base import TARGET, Estimator, Labels, joined
from bigkpca.kernels.algebra import Kernel
from bigkpca.runs.rows import as_table
from bigkpca.tasks.ldl.task import Ldl
from bigkpca.tasks.ndl.task import Ndl

FORM = "form"


class _Discriminative(Estimator):
    """`kernel` gives the cues of a form, `ridge` is that of `[model]`, and `learning` that of `[ndl]` or `[ldl]`.

    None leaves the task's default. See `Estimator` for the other parameters.
    """

    def __init__(
        self,
        kernel: str | Kernel | None = None,
        *,
        ridge: float | None = None,
        learning: str | None = None,
        symbols: str = "letters",
        options: dict[str, Any] | None = None,
        run: Any = None,
        client: Any = None,
        memory: str | int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.ridge, self.learning = kernel, ridge, learning
        self._share(symbols, options, run, client, memory, n_jobs)

    @property
    def _keys(self) -> dict[str, Any]:
        return {"model.kernel": self.kernel, "model.ridge": self.ridge, f"{self._task}.learning": self.learning}

    def measures(self, words: Any) -> pl.DataFrame:
        """What the command `measures` prints, for words or pseudowords."""
        check_is_fitted(self)
        return self.run_.measures(words)


class NDL(_Discriminative):
    """Naive discriminative learning: X holds words, and y their outcomes. `predict` gives the most active outcome.

    For several outcomes in one text, set the option `ndl.separator`. After `fit`, `outcomes_` lists them all.
    """

    _task = "ndl"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        columns = joined(self._name_columns(X), TARGET, y)
        self._fit(columns, self._keys | {"lexicon.input": self.columns_[0], "lexicon.target": TARGET}, sample_weight)
        self._labels = Labels(columns[TARGET])
        self.outcomes_ = self._labels.of(self._ndl.activations(self.run_.store).outcomes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """(n_words,)."""
        texts = self._predict(X)["prediction"]
        return self._labels.of(texts)

    def activations(self, X: Any) -> np.ndarray:
        """(n_words, n_outcomes), in the order of `outcomes_`."""
        table = as_table(self._rows(X), self._ndl.inputs)
        bands = self._ndl.activations(self.run_.store).bands(self._ndl.rows.of(self.run_.questions.read(table).frame))
        return np.hstack([band for _, band in bands])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of words whose most active outcome is one of their own."""
        return self._share_right(X, TARGET, y, sample_weight, self.run_.job.ndl.separator)

    @property
    def _ndl(self) -> Ndl:
        assert isinstance(self.run_.task, Ndl)
        return self.run_.task


class LDL(_Discriminative):
    """Linear discriminative learning: X is a table of meaning columns, and y the forms. `predict` produces forms."""

    _task = "ldl"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        columns = joined(self._name_columns(X), FORM, y)
        return self._fit(columns, self._keys | {"lexicon.input": FORM, "lexicon.meaning": self.columns_}, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """(n_rows,)."""
        return self._predict(X)["prediction"].to_numpy(writable=True)

    def comprehend(self, forms: Any) -> np.ndarray:
        """Ŝ, the meanings that forms are understood as: (n_forms, n_dimensions)."""
        check_is_fitted(self)
        task = self.run_.task
        assert isinstance(task, Ldl)
        model = task.model(self.run_.store)
        return model.comprehend(model.lexicon.script.items(self.run_.questions.read(as_table(forms, [FORM])).frame))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of meanings whose produced form is right."""
        return self._share_right(X, FORM, y, sample_weight)
