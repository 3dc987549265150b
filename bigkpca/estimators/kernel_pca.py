"""The task `embed` as a transformer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bigkpca.estimators.base import Estimator, atomic_fit
from bigkpca.kernels.algebra import Kernel
from bigkpca.lexicon.table import Table
from bigkpca.prediction.batches import BatchPredictor
from bigkpca.prediction.rows import as_table


@dataclass(eq=False, repr=False)
class KernelPCA(TransformerMixin, Estimator):
    """Kernel PCA of words, weighted if `fit` gets `sample_weight`.

    X is a list, array or Series of words, or a table whose first column holds them. `n_components` is a number or
    "all". After `fit`, `eigenvalues_` (n_components,) descends and is not divided by n. It is shorter than asked for if
    the rank is lower. See `Estimator` for the other parameters.
    """

    _task = "embed"
    kernel: str | Kernel = "ngram(4)"
    n_components: int | str = 100

    @atomic_fit
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of the words in X. y is not used."""
        columns = self._name_columns(X)
        word, *given = self.columns_
        keys = {"model.kernel": self.kernel, "model.components": self.n_components}
        self._fit(columns, keys | {"lexicon.input": word, "lexicon.given": given}, sample_weight)
        self.eigenvalues_ = self.run_.space.values.copy()
        self.n_components_ = len(self.eigenvalues_)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Project words onto the components, (n_words, n_components)."""
        return self._map_to_array(_coordinates, as_table(self._rows(X), self.run_.task.inputs), len(self.eigenvalues_))

    @property
    def explained_variance_ratio_(self) -> np.ndarray:
        """Each component's share of the whole variance, (n_components,). The first use takes a pass over the words."""
        check_is_fitted(self)
        return self.eigenvalues_ / self.run_.variance

    @property
    def loadings_(self) -> pl.DataFrame:
        """A row for each `feature`, and a column for each component, as in `export RUN loadings`."""
        check_is_fitted(self)
        return self.run_.export("loadings")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the outputs `pc1`, `pc2` and so on, whatever the `input_features` are."""
        check_is_fitted(self)
        return np.array([f"pc{number + 1}" for number in range(len(self.eigenvalues_))], object)


def _coordinates(run: BatchPredictor, table: Table) -> np.ndarray:
    found = run.inference.predicted(table, run.loaded(run.task.predictor), 1)
    return found[:, table.frame.width :].to_numpy()
