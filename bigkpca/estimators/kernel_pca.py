"""The task `embed` as a transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from bigkpca.estimators.base import Estimator
from bigkpca.kernels.algebra import Kernel


class KernelPCA(TransformerMixin, Estimator):
    """Kernel PCA of words, weighted if `fit` gets `sample_weight`.

    X is a list, array or Series of words, or a table whose first column holds them. `n_components` is a number or
    "all". After `fit`, `eigenvalues_` (n_components,) descends and is not divided by n. It is shorter than asked for if
    the rank is lower. See `Estimator` for the other parameters.
    """

    _task = "embed"

    def __init__(
        self,
        kernel: str | Kernel = "ngram(4)",
        n_components: int | str = 100,
        *,
        symbols: str = "letters",
        options: dict[str, Any] | None = None,
        run: Any = None,
        client: Any = None,
        memory: str | int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.n_components = kernel, n_components
        self._share(symbols, options, run, client, memory, n_jobs)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        columns = self._name_columns(X)
        word, *given = self.columns_
        keys = {"model.kernel": self.kernel, "model.components": self.n_components}
        self._fit(columns, keys | {"lexicon.input": word, "lexicon.given": given}, sample_weight)
        self.eigenvalues_ = self.run_.export("eigenvalues")["eigenvalue"].to_numpy()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """(n_words, n_components)."""
        return self._predict(X)[self.get_feature_names_out().tolist()].to_numpy(order="c", writable=True)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"pc{number + 1}" for number in range(len(self.eigenvalues_))], object)
