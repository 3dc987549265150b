"""The tasks `ndl` and `ldl` as estimators."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, Self, cast

import numpy as np
import polars as pl
from sklearn.utils.validation import check_array, check_is_fitted

from bigkpca.errors import UserError
from bigkpca.estimators.base import Estimator, Labels, accuracy, atomic_fit, is_continuous, with_column
from bigkpca.kernels.algebra import Kernel
from bigkpca.lexicon.table import Table, pieces_of
from bigkpca.models.ldl.meanings import LINEAR, VECTORS, dimension_labels
from bigkpca.models.ndl.activations import Activations
from bigkpca.models.ndl.attachments import Labelled
from bigkpca.prediction.batches import BATCH, BatchPredictor
from bigkpca.prediction.rows import FORM, TARGET, as_list, as_table, materialized, named_columns, one_column
from bigkpca.schema import PREDICTION
from bigkpca.tasks.ldl import Ldl
from bigkpca.tasks.ndl import Ndl

MEANING = "meaning"


@dataclass(eq=False, repr=False)
class _Discriminative(Estimator):
    """`kernel` gives the cues of a form, `ridge` is that of `[model]`, and `learning` that of `[ndl]` or `[ldl]`.

    None leaves the task's default. See `Estimator` for the other parameters.
    """

    kernel: str | Kernel | None = None
    _: KW_ONLY
    ridge: float | None = None
    learning: str | None = None

    @property
    def _keys(self) -> dict[str, Any]:
        return {"model.kernel": self.kernel, "model.ridge": self.ridge, f"{self._task}.learning": self.learning}

    def measures(self, words: Any, paths: bool = True) -> pl.DataFrame:
        """Return what the command `measures` prints for some words. LDL's measures of `paths` take longest."""
        check_is_fitted(self)
        return self.run_.measures(words, paths, workers=self._workers())


class NDL(_Discriminative):
    """Naive discriminative learning: X holds words, and y their outcomes. `predict` gives the most active outcome.

    For several outcomes in one text, set the option `ndl.separator`. After `fit`, `outcomes_` lists them all.
    """

    _task = "ndl"

    @atomic_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn each word's outcomes."""
        columns = with_column(self._name_columns(X), TARGET, y)
        self._fit(columns, self._keys | {"lexicon.input": self.columns_[0], "lexicon.target": TARGET}, sample_weight)
        self._labels = Labels(columns[TARGET])
        self.outcomes_ = self._labels.of(_activations(self.run_).outcomes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict each word's most active outcome, (n_words,)."""
        texts = self._predict(X)[PREDICTION.name]
        return self._labels.of(texts)

    def activations(self, X: Any) -> np.ndarray:
        """Compute each outcome's activation, (n_words, n_outcomes), in the order of `outcomes_`."""
        return self._map_to_array(_activated, as_table(self._rows(X), self.run_.task.inputs), len(self.outcomes_))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of words whose most active outcome is one of their own."""
        check_is_fitted(self)
        return self._accuracy(X, TARGET, y, sample_weight, self.run_.job.ndl.separator)


def _activations(run: BatchPredictor) -> Activations:
    return run.loaded(cast(Ndl, run.task).activations)


def _activated(run: BatchPredictor, table: Table) -> np.ndarray:
    items = run.task.rows.of(run.normalized(table))
    return np.hstack([band for _, band in _activations(run).bands(items)])


class LDL(_Discriminative):
    """Linear discriminative learning: X holds meanings, and y the forms. `predict` produces forms.

    The meanings are a table of labels, or a matrix of floats with a vector in each row.
    """

    _task = "ldl"
    dimensions_: int | None = None
    """The length of the meaning vectors, if `fit` got any."""

    @atomic_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the mappings from forms to meanings and back."""
        X = X if hasattr(X, "__getitem__") else as_list(X)
        keys, attachments = self._keys | {"lexicon.input": FORM}, {}
        self.dimensions_ = None
        if (vectors := _vectors(X)) is not None:
            _, firsts, numbers = np.unique(vectors, return_index=True, return_inverse=True, axis=0)
            names, self.dimensions_ = pl.Series([f"v{row + 1}" for row in firsts]), vectors.shape[1]
            attachments = {VECTORS: Labelled(names, dimension_labels(self.dimensions_), vectors[firsts])}
            X = {MEANING: names.gather(numbers.ravel())}
            keys |= {"ldl.meanings": "vectors", "ldl.meaning_kernel": LINEAR}
        columns = self._name_columns(X)
        for name in (name for name, values in columns.items() if is_continuous(values)):
            raise UserError(f'"{name}" holds fractions. X must be all labels, or two or more columns of floats.')
        self.n_features_in_ = self.dimensions_ or len(columns)
        return self._fit(
            with_column(columns, FORM, y), keys | {"lexicon.meaning": self.columns_}, sample_weight, **attachments
        )

    def predict(self, X: Any) -> np.ndarray:
        """Produce a form for each meaning, (n_rows,)."""
        check_is_fitted(self)
        if self.dimensions_ is None:
            return self._predict(X)[PREDICTION.name].to_numpy(writable=True)
        vectors = _matrix(X)
        if vectors.shape[1:] != (self.dimensions_,):
            raise UserError(
                f"X must have {self.dimensions_:,} columns, as in `fit`, and has the shape {vectors.shape}."
            )
        blocks = (vectors[start : start + BATCH] for start in range(0, len(vectors), BATCH))
        return np.concatenate(list(self.run_.map(_produced, blocks, self._workers())))

    def comprehend(self, forms: Any) -> np.ndarray:
        """Compute Ŝ, the meanings that forms are understood as: (n_forms, n_dimensions)."""
        check_is_fitted(self)
        named = named_columns(forms, [FORM])
        return self._map_to_array(_comprehended, as_table(named if FORM in named else one_column(FORM, named), [FORM]))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of meanings whose produced form is right."""
        check_is_fitted(self)
        if self.dimensions_ is None:
            return self._accuracy(X, FORM, y, sample_weight)
        forms = self.run_.task.admit(as_table(one_column(FORM, y), [FORM]))[FORM]
        answers = pieces_of(forms, self.run_.job.lexicon.variants).to_list()
        return accuracy([row.tobytes() for row in _matrix(X)], answers, self.predict(X), sample_weight)


def _produced(run: BatchPredictor, vectors: np.ndarray) -> np.ndarray:
    forms, _ = run.loaded(cast(Ldl, run.task).model).produce(pl.DataFrame(height=len(vectors)), 1, vectors)
    return np.array([found[0] if found else "" for found in forms], object)


def _comprehended(run: BatchPredictor, table: Table) -> np.ndarray:
    return run.loaded(cast(Ldl, run.task).model).comprehend(run.normalized(table))


def _vectors(meanings: Any) -> np.ndarray | None:
    """Return the meanings as a matrix if they are floats, and None if they are labels."""
    columns = [as_list(values)[:100] for values in meanings.values()] if isinstance(meanings, dict) else None
    first = np.asarray(columns, object).T if columns else np.asarray(meanings[:100], object)
    numeric = first.ndim == 2 and first.shape[1] > 1 and all(isinstance(value, Real) for value in first.flat)
    return _matrix(meanings) if numeric and not all(isinstance(value, Integral) for value in first.flat) else None


def _matrix(meanings: Any) -> np.ndarray:
    meanings = materialized(meanings)
    try:
        return check_array(pl.DataFrame(meanings) if isinstance(meanings, dict) else meanings, dtype=np.float32)
    except ValueError as error:
        raise UserError(f"X is no matrix of meaning vectors. {str(error).splitlines()[0]}") from None
