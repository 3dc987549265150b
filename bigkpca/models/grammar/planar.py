"""One planar language: that of all members, or of those outside a fold."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.gram import costs
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.job.grammar import GrammarKeys
from bigkpca.kernels.items import Items
from bigkpca.models.base.explanation import Explanation, exemplar_table, feature_table
from bigkpca.models.base.trials import Trial
from bigkpca.models.grammar.examples import reads_trees
from bigkpca.models.grammar.generation import Generator
from bigkpca.models.grammar.judge import Judge
from bigkpca.models.grammar.parses.pcfg import Pcfg, count_rules
from bigkpca.models.kpca.inference import Space
from bigkpca.models.kpca.plane import Placement, Plane, fit_plane
from bigkpca.models.kpca.spectrum import Decomposition

_FARTHEST = 0.99  # From a relative distance of 1 on, an item need share nothing with the examples.
_STRICT_SHARE = 0.5


@dataclass(frozen=True)
class PlanarModel:
    """It is pickled, so it holds no data. Non-members have no weight."""

    decomposition: Decomposition
    keys: GrammarKeys
    trial: Trial

    @property
    def name(self) -> str:
        return self.decomposition.name

    def fit_cost(self, members: int) -> Cost:
        return self.decomposition.cost(members) + costs.products(self.decomposition.gram, 1, 1)

    def placing_cost(self, items: float) -> Cost:
        """Of measuring so many items against the plane."""
        gram = self.decomposition.gram
        reading = costs.reading(gram, min(self.decomposition.count, gram.dimensions(gram.size)))
        return Cost(2 * items * reading.seconds, reading.memory)

    def fit(self, part: Part) -> None:
        weights = self.trial.training.stored_weights(part.store)
        self.decomposition.fit(part, weights)
        fit_plane(part, self.space(part.store))
        if self.keys.parses == "cfg":
            rows = np.flatnonzero(weights)
            trees = self.decomposition.gram.rows.shared(part).take(rows).texts()
            part.store.write_table(f"{self.name}/rules", count_rules(trees, weights[rows] / weights[rows].min()))

    def space(self, store: Store) -> Space:
        return Space(store, self.name, self.decomposition.gram, self.trial.training.stored_weights(store))

    def judge(self, store: Store) -> "PlaneJudge":
        return PlaneJudge(Plane(self.space(store)), self.keys)

    def pcfg(self, store: Store) -> Pcfg:
        return Pcfg(store.read_table(f"{self.name}/rules"))


class PlaneJudge(Judge):
    def __init__(self, plane: Plane, keys: GrammarKeys) -> None:
        self.plane, self.left_out = plane, plane.left_out
        # Where most examples lie in the plane of the others, the language is planar and nothing near it counts.
        planar = plane.exact and np.mean(plane.left_out == 0) >= _STRICT_SHARE
        chosen = 0.0 if planar else min(float(np.quantile(plane.left_out, keys.recall)), _FARTHEST)
        self.threshold = chosen if keys.threshold is None else keys.threshold

    def place(self, items: Items) -> Placement:
        return self.plane.place(items)

    def explain(self, item: Items, lexicon: Items) -> Explanation:
        """The exemplars make up the item's projection. The features are the item's that the projection misses."""
        space, features = self.plane.space, feature_table()
        if space.gram.by_feature and self.place(item).distance[0]:
            features = feature_table(*self.plane.missed(item))
        exemplars = exemplar_table(lexicon.frame, space.exemplars(space.project(item))[:, 0])
        return Explanation(self.answer(item), exemplars, features)

    def generate(self, members: Items, count: int, seed: int) -> pl.DataFrame:
        kernel = self.plane.space.gram.kernel
        return Generator(self, kernel, members, reads_trees(kernel)).generate(count, seed)

    def summary(self, members: int) -> str:
        held = "all" if self.plane.exact else "the main directions of"
        rule = f"lie within a relative distance of {self.threshold:.4g}" if self.threshold else "lie on it"
        dimensions = len(self.plane.space.values)
        return f"The plane has {dimensions:,} dimensions, and holds {held} {members:,} examples. Members {rule}."
