"""What the task asks of either model."""

from abc import ABC, abstractmethod

import numpy as np
import polars as pl

from bigkpca.kernels.items import Items
from bigkpca.models.base.explanation import Explanation
from bigkpca.models.kpca.plane import Placement


class Judge(ABC):
    """An item is a member if its relative distance is at most `threshold`."""

    threshold: float
    left_out: np.ndarray
    """Ascending relative distances of members, each under a model that did not learn it."""

    @abstractmethod
    def place(self, items: Items) -> Placement: ...

    @abstractmethod
    def explain(self, item: Items, lexicon: Items) -> Explanation: ...

    @abstractmethod
    def generate(self, members: Items, count: int, seed: int) -> pl.DataFrame:
        """Up to `count` accepted items that are not among the `members`, with their distances."""

    @abstractmethod
    def summary(self, members: int) -> str: ...

    def verdicts(self, items: Items) -> pl.DataFrame:
        placed = self.place(items)
        answers = pl.Series(np.where(placed.relative <= self.threshold, "yes", "no").tolist(), dtype=pl.String)
        return pl.DataFrame({"prediction": answers, "distance": placed.distance, "relative_distance": placed.relative})

    def grades(self, items: Items) -> pl.DataFrame:
        placed = self.place(items)
        percentile = 100 * (1 - np.searchsorted(self.left_out, placed.relative) / len(self.left_out))
        return pl.DataFrame({"wordlikeness": placed.fit, "percentile": percentile, "distance": placed.distance})

    def answer(self, item: Items) -> str:
        answer, distance, _ = self.verdicts(item).row(0)
        return f"{answer}, at distance {distance:.4g}"
