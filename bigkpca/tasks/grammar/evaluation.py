"""The stages that test held-out rows, and their measure for membership."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from bigkpca.gram.spec import Rows
from bigkpca.intake.columns import FOLD, beside, users_columns
from bigkpca.stages.stage import Cost, Part, Stage
from bigkpca.store.arrays import Export, Store
from bigkpca.tasks.grammar.examples import MEMBER
from bigkpca.tasks.grammar.model import PlanarModel

SCORES = "scores"


@dataclass(frozen=True)
class Evaluation(ABC):
    """`models[i]` has not seen fold i, which has `sizes[i]` things to test. Part p writes the table `tested/p`."""

    rows: Rows
    models: tuple[PlanarModel, ...]
    sizes: tuple[int, ...]
    block: ClassVar[int]

    def stages(self) -> list[Stage]:
        return [
            Stage("evaluate", len(self.blocks), self._test, self.cost()),
            Stage(SCORES, 1, self._score, Cost(1e-6 * self.rows.size, 200 * self.rows.size)),
        ]

    @property
    def blocks(self) -> list[tuple[PlanarModel, slice]]:
        return [
            (model, slice(number * self.block, (number + 1) * self.block))
            for model, size in zip(self.models, self.sizes, strict=True)
            for number in range(math.ceil(size / self.block))
        ]

    @abstractmethod
    def cost(self) -> Cost: ...

    @abstractmethod
    def tested(self, part: Part, model: PlanarModel, block: slice) -> pl.DataFrame:
        """The results for one block of a fold, each with its `row` of the lexicon."""

    @abstractmethod
    def figures(self, store: Store, tested: pl.DataFrame) -> list[dict[str, Any]]:
        """The rows of the export `scores`."""

    @abstractmethod
    def summary(self, store: Store) -> list[str]: ...

    def exports(self) -> dict[str, Export]:
        def predictions(store: Store) -> Iterator[pl.DataFrame]:
            lexicon, tested = users_columns(store.read_table(self.rows.table)), self._all_tested(store).sort("row")
            yield beside(lexicon[tested["row"]], users_columns(tested.drop("row")))

        return {"predictions": predictions, SCORES: lambda store: [pl.DataFrame(store.document(SCORES)["rows"])]}

    def _test(self, part: Part) -> None:
        part.store.write_table(f"tested/{part.index}", self.tested(part, *self.blocks[part.index]))

    def _score(self, part: Part) -> None:
        part.store.write_document(SCORES, {"rows": self.figures(part.store, self._all_tested(part.store))})

    def _all_tested(self, store: Store) -> pl.DataFrame:
        return pl.concat([store.read_table(f"tested/{number}") for number in range(len(self.blocks))])


class Membership(Evaluation):
    block = 2048

    def cost(self) -> Cost:
        return self.models[0].placing_cost(sum(self.sizes))

    def tested(self, part: Part, model: PlanarModel, block: slice) -> pl.DataFrame:
        lexicon, judge = self.rows.shared(part), part.shared("judge", model.name, lambda: model.judge(part.store))
        rows = np.flatnonzero(lexicon.frame[FOLD].to_numpy() == model.fold)[block]
        return judge.verdicts(lexicon.take(rows)).with_columns(row=rows)

    def figures(self, store: Store, tested: pl.DataFrame) -> list[dict[str, Any]]:
        members = store.read_table(self.rows.table, columns=[MEMBER])[MEMBER].to_numpy()[tested["row"]] == 1
        accepted, count = (tested["prediction"] == "yes").to_numpy(), int(members.sum())
        others = len(members) - count
        further = tested["relative_distance"].rank().to_numpy()[~members].sum() - others * (others + 1) / 2
        figures = {
            "members": count,
            "non_members": others,
            "false_negatives": float(np.mean(~accepted[members])) if count else None,
            "false_positives": float(np.mean(accepted[~members])) if others else None,
            "auc": float(further / (count * others)) if count and others else None,
            "rank": max(store.layout(f"{model.name}/eigenvalues").shape[0] for model in self.models),
        }
        return [figures]

    def summary(self, store: Store) -> list[str]:
        [scores] = store.document(SCORES)["rows"]
        lines = [f"Without the held-out rows, the plane has {scores['rank']:,} dimensions."]
        if scores["members"]:
            lines.append(f"False negatives: {scores['false_negatives']:.1%} of {scores['members']:,} members.")
        if scores["non_members"]:
            lines.append(f"False positives: {scores['false_positives']:.1%} of {scores['non_members']:,} non-members.")
        if scores["auc"] is not None:
            lines.append(f"Area under the ROC curve: {scores['auc']:.3f}.")
        return lines
