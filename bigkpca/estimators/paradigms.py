"""The task `paradigms` as an estimator."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.estimators.base import Estimator, atomic_fit, with_column
from bigkpca.prediction.rows import as_table
from bigkpca.preprocessing.paradigms import UNFILLED
from bigkpca.schema import PREDICTION, PROBABILITY


@dataclass(eq=False, repr=False)
class Paradigms(Estimator):
    """Fills the empty cells of paradigms, as in `Paradigms().fit(rows).predict(rows_with_gaps)`.

    X is a table whose first three columns are each form's lexeme, its cell and the form. A form that is None, NaN or
    "" is unknown. With `citation`, a lexeme's name counts as one more form. See `Estimator` for the other parameters.
    """

    _task = "paradigms"
    citation: bool = False

    @atomic_fit
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from the known forms in X. y is not used."""
        columns = self._name_columns(X)
        if len(columns) < 3:
            raise UserError("X needs three columns: the lexeme, the cell and the form.")
        lexeme, cell, form = self.columns_[:3]
        columns[form] = as_table({form: columns[form]}, []).frame[form].to_list()
        keys = {"lexeme": lexeme, "cell": cell, "input": form, "citation": lexeme if self.citation else None}
        return self._fit(columns, {f"lexicon.{key}": value for key, value in keys.items()}, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's form, as given or as predicted: (n_rows,)."""
        return self._predict(X)[PREDICTION.name].to_numpy(writable=True)

    def rank(self, X: Any, top: int = 5) -> pl.DataFrame:
        """List the `top` best forms for each row with their probabilities, as `predict --top` does."""
        return self._predict(X, top)

    def probability(self, X: Any) -> np.ndarray:
        """Give the probability of each row's form, given its lexeme's other cells: (n_rows,)."""
        columns = self._rows(X)
        return self.run_.score(columns, workers=self._workers())[PROBABILITY.name].to_numpy(writable=True)

    def score(self, X: Any, y: Any) -> float:
        """Give the share of X's unknown forms that are predicted as y has them in any row of that lexeme and cell."""
        names = [*self.columns_[:3], "#answer"]
        rows = as_table(with_column(self._rows(X), "#answer", y), []).frame[names].rows()
        accepted = defaultdict(set)
        for lexeme, cell, _, answer in rows:
            accepted[lexeme, cell].add(answer)
        pairs = zip(rows, self.predict(X), strict=True)
        if not (right := [best in accepted[row[:2]] for row, best in pairs if row[2] in UNFILLED]):
            raise UserError("X has no unknown form to predict. Leave some forms empty, and give them in y.")
        return float(np.mean(right))
