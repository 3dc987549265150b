"""`learner = "exemplars"`: a run stores only the fitted weights, since its lexicon holds the exemplars."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.models.base.explanation import Explanation, exemplar_table, feature_table
from bigkpca.models.base.method import LEFT_OUT, Method, Predictor, Ranking
from bigkpca.models.base.rules import Rules
from bigkpca.models.base.trials import Trial
from bigkpca.models.exemplars.dimensions import Dimensions
from bigkpca.models.exemplars.model import SECONDS_PER_PAIR, Exemplars, fitted_words
from bigkpca.preprocessing.columns import WEIGHT

_BYTES_PER_ROW = 700


class ExemplarModel(Method):
    def __init__(self, plan: Plan, trial: Trial, rules: Rules) -> None:
        super().__init__(plan, trial)
        self._given, self._rules = plan.lexicon_keys.given, rules

    def fit_cost(self) -> Cost:
        size = self.trial.training.count
        return Cost(size * (3e-6 + SECONDS_PER_PAIR * fitted_words(size)), 5e7 + _BYTES_PER_ROW * size)

    def predict_cost(self) -> Cost:
        return Cost(1e-4 + SECONDS_PER_PAIR * self.trial.training.count, self.fit_cost().memory)

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        part.store.write_document(f"{self.trial.name}/exemplars", {"weights": self._exemplars(lexicon).fit().tolist()})

    def load(self, store: Store) -> Predictor:
        rows = self.trial.training.stored_rows(store)
        return _ExemplarPredictor(rows, self._exemplars(rows), self._weights(store))

    def summary(self, store: Store, names: list[str]) -> list[str]:
        weights, groups = self._weights(store), Dimensions(self._given).groups
        parts = zip(groups, np.split(weights, np.cumsum(list(groups.values()))), strict=False)
        shares = ", ".join(f"{name} {some.sum() / (weights.sum() or 1):.0%}" for name, some in parts if len(some))
        return [f"The exemplar model has a sensitivity of {weights.sum():.1f}. Its attention goes to {shares}."]

    def _exemplars(self, rows: pl.DataFrame) -> Exemplars:
        strengths = rows[WEIGHT].to_numpy()
        items = self.rows.of(rows)
        return Exemplars(items, items.texts(self.target), strengths / strengths.max(), self._given, self._rules)

    def _weights(self, store: Store) -> np.ndarray:
        return np.array(store.document(f"{self.trial.name}/exemplars")["weights"])


@dataclass(frozen=True)
class _ExemplarPredictor(Predictor):
    """An answer's probability is its share of the votes for all rules that fit the word."""

    rows: pl.DataFrame
    exemplars: Exemplars
    weights: np.ndarray

    def rank(self, items: Items, top: int) -> list[Ranking]:
        return [sorted(shares.items(), key=lambda entry: -entry[1])[:top] for shares in self._shares(items)]

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        return np.array([shares.get(answer, 0.0) for shares, answer in zip(self._shares(items), answers, strict=True)])

    def explain(self, item: Items) -> Explanation:
        answer = "".join(text for text, _ in self.rank(item, 1)[0])
        shares = self.exemplars.contributions(item, self.weights, answer)
        return Explanation(answer, exemplar_table(self.rows, shares), feature_table())

    def _shares(self, items: Items) -> Iterator[dict[str, float]]:
        for votes in self.exemplars.votes(items, self.weights, LEFT_OUT in items.frame):
            sums: dict[str, float] = defaultdict(float)
            for answer, vote in votes:
                sums[answer] += vote
            total = sum(sums.values())
            yield {answer: vote / total for answer, vote in sums.items()}
