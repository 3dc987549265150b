"""Membership in a planar language, by an item's distance from the hyperplane through the members."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.gram import costs
from bigkpca.engine.plan import Plan, read_kernel
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.job.grammar import GrammarKeys
from bigkpca.kernels.items import Items
from bigkpca.models.base.explanation import Explanation, exemplar_table, feature_table
from bigkpca.models.base.trials import SPECTRUM, Trial
from bigkpca.models.grammar.examples import reads_trees
from bigkpca.models.grammar.generation import AnalogyGenerator
from bigkpca.models.grammar.membership import MembershipModel
from bigkpca.models.grammar.parses.pcfg import Pcfg, count_rules
from bigkpca.models.kpca.centred import DENSE_SIZE
from bigkpca.models.kpca.inference import Space
from bigkpca.models.kpca.plane import Placement, Plane, fit_plane
from bigkpca.models.kpca.spectrum import Decomposition, expected_passes

_MAX_THRESHOLD = 0.99  # An item at a relative distance of 1 may share nothing with the examples.
_STRICT_SHARE = 0.5


@dataclass(frozen=True)
class PlanarMethod:
    """Fits and loads the plane of one trial. It is pickled, so it holds no data."""

    decomposition: Decomposition
    keys: GrammarKeys
    trial: Trial

    @classmethod
    def planned(cls, plan: Plan, trial: Trial, members: int, fits: int) -> "PlanarMethod":
        """Ask the plan for the Gram matrix, which so many `fits` will share."""
        keys, fold = trial.keys, trial.training.fold
        count = keys.components if isinstance(keys.components, int) else members
        kernel = read_kernel(str(keys.kernel), plan.functions)
        if keys.route == "auto" and plan.rows().size <= 2 * DENSE_SIZE and not (kernel.explicit or kernel.integer):
            # Stored tiles would be rounded, which blurs the small distances of near misses.
            keys = keys.model_copy(update={"route": "streamed"})
        name = SPECTRUM if fold is None else trial.name if trial.point else f"folds/{fold}"
        gram = plan.gram(keys, expected_passes(count) * fits)
        return cls(Decomposition(name, gram, count, keys), plan.job.grammar, trial)

    @property
    def name(self) -> str:
        return self.decomposition.name

    def fit_cost(self, members: int) -> Cost:
        return self.decomposition.cost(members) + costs.products(self.decomposition.gram, 1, 1)

    def placing_cost(self, items: float) -> Cost:
        """Estimate the cost of measuring so many items' distances from the plane."""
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

    def load(self, store: Store) -> "PlaneMembership":
        return PlaneMembership(Plane(self.space(store)), self.keys)

    def pcfg(self, store: Store) -> Pcfg:
        return Pcfg(store.read_table(f"{self.name}/rules"))


class PlaneMembership(MembershipModel):
    def __init__(self, plane: Plane, keys: GrammarKeys) -> None:
        self.plane, self.left_out = plane, plane.left_out
        # If most examples lie in the plane of the others, the language is exactly planar, so the threshold is 0.
        planar = plane.exact and np.mean(plane.left_out == 0) >= _STRICT_SHARE
        chosen = 0.0 if planar else min(float(np.quantile(plane.left_out, keys.recall)), _MAX_THRESHOLD)
        self.threshold = chosen if keys.threshold is None else keys.threshold

    def place(self, items: Items) -> Placement:
        return self.plane.place(items)

    def explain(self, item: Items, lexicon: Items) -> Explanation:
        """List the members that make up the item's projection, and the item's features that the projection lacks."""
        space, features = self.plane.space, feature_table()
        if space.gram.by_feature and self.place(item).distance[0]:
            features = feature_table(*self.plane.missed(item))
        exemplars = exemplar_table(lexicon.frame, space.exemplars(space.project(item))[:, 0])
        return Explanation(self.answer(item), exemplars, features)

    def new_members(self, members: Items, random: np.random.Generator) -> Iterator[pl.DataFrame]:
        kernel = self.plane.space.gram.kernel
        return AnalogyGenerator(self, kernel, members, reads_trees(kernel)).new_members(random)

    def summary(self, members: int) -> str:
        held = "all" if self.plane.exact else "the main directions of"
        rule = f"lie within a relative distance of {self.threshold:.4g}" if self.threshold else "lie on it"
        dimensions = len(self.plane.space.values)
        return f"The plane has {dimensions:,} dimensions, and holds {held} {members:,} examples. Members {rule}."
