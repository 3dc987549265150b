"""Principal component regression: a word's exemplar weights ζ, and its scores B ζ (Buch 2011, lemmas 8 and 9)."""

from functools import cached_property

import numpy as np

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.stages.tall import column_groups, read_rows, row_blocks, write_group
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.models.base.targets import HeldOut, sample_rows
from bigkpca.models.kpca.readout import Readout
from bigkpca.models.kpca.shrinkage import LeaveOneOut, ridge_grid

_SKETCH_WIDTH = 128
_MAX_LEFT_OUT_ROWS = 2000


class Space:
    """The first `count` components of the decomposition stored as `name`, which was fitted with `weights`.

    `values` (n_components,) are the eigenvalues Δ, and `shares` (n_rows,) are the normalised weights v.
    """

    def __init__(self, store: Store, name: str, gram: Gram, weights: np.ndarray, count: int | None = None) -> None:
        self.store, self.name, self.gram, self.weights = store, name, gram, weights
        self.values = store.read(f"{name}/eigenvalues", slice(count))
        self._components = slice(len(self.values))

    @cached_property
    def shares(self) -> np.ndarray:
        return self.weights / self.weights.sum()

    @cached_property
    def mean_weight(self) -> float:
        return self.weights[self.weights > 0].mean()

    @cached_property
    def project(self) -> Readout:
        """The function from items to their coordinates, (n_items, n_components)."""
        return Readout(self.store, self.name, self.gram, len(self.values))

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        """Read the stored coordinates of some rows of the lexicon, (n_those, n_components)."""
        return read_rows(self.store, f"{self.name}/coordinates", rows, self._components)

    def alpha(self, group: slice) -> np.ndarray:
        """Compute some columns of α = diag(f) O Δ⁻¹, (n_rows, group's width), in float64."""
        alpha = self.store.read(f"{self.name}/coordinates", columns=group) * self.weights[:, None] / self.values[group]
        alpha -= np.outer(self.shares, alpha.sum(axis=0))
        return alpha

    def points(self, items: Items, ridge: float) -> np.ndarray:
        """Project items and shrink their coordinates by the ridge: (n_items, n_components)."""
        return self.project(items) * self.shrinkage(ridge)

    def shrinkage(self, ridge: float) -> np.ndarray:
        """Compute the factor Δ / (Δ + ridge) on each component. The ridge is scaled by the mean weight."""
        return self.values / (self.values + ridge * self.mean_weight)

    def exemplars(self, points: np.ndarray) -> np.ndarray:
        """Compute ζ = v + α point: (n_points, n_components) -> (n_rows, n_points). Each column sums to 1."""
        zeta, scaled = np.empty((len(self.weights), len(points))), (points / self.values).T
        for rows, coordinates in row_blocks(self.store, f"{self.name}/coordinates", self._components):
            zeta[rows] = self.weights[rows, None] * (coordinates @ scaled)
        return zeta + np.outer(self.shares, 1 - zeta.sum(axis=0))


def fit_inference(part: Part, name: str, space: Space, targets: Sparse, ridge: float | None) -> "Inference":
    """Store the mean B v and the loadings B α of `targets`, Bᵀ (n_rows, n_targets). Choose the ridge if it is None."""
    count, dtype = len(space.values), space.store.layout(f"{space.name}/coordinates").dtype
    part.store.write(f"{name}/mean", targets.transpose_times(space.shares[:, None])[:, 0])
    groups = column_groups(count)
    for number, _ in part.steps(len(groups)):
        loadings = targets.transpose_times(space.alpha(groups[number])).astype(dtype)
        write_group(part, f"{name}/loadings", count, groups[number], loadings)
    inference = Inference(part.store, name, space, ridge or 0.0)
    if ridge is None:
        inference.ridge = inference.best_ridge(targets)
    part.store.write_document(f"{name}/fit", {"ridge": inference.ridge, "components": count})
    return inference


class Inference:
    """A stored regression on components. An item's scores are `mean` + `loadings` times its shrunken coordinates."""

    def __init__(self, store: Store, name: str, space: Space, ridge: float | None = None) -> None:
        self.space = space
        self.ridge = store.document(f"{name}/fit")["ridge"] if ridge is None else ridge
        self._store, self._name = store, name
        self.mean = store.read(f"{name}/mean")

    @cached_property
    def loadings(self) -> np.ndarray:
        """The loadings B α of the target features on the components, (n_targets, n_components)."""
        return self._store.read(f"{self._name}/loadings")

    def points(self, items: Items) -> np.ndarray:
        return self.space.points(items, self.ridge).astype(self.loadings.dtype)

    def __call__(self, items: Items) -> np.ndarray:
        """Predict the scores of items, (n_items, n_targets)."""
        scores = self.points(items) @ self.loadings.T
        scores += self.mean.astype(scores.dtype)
        return scores

    def exemplars(self, item: Items) -> np.ndarray:
        """Compute one item's exemplar weights ζ, (n_rows,)."""
        return self.space.exemplars(self.space.points(item, self.ridge))[:, 0]

    def best_ridge(self, targets: Sparse) -> float:
        """Choose the ridge with the least leave-one-out squared error on a sample of the training rows."""
        rows, left_out = self._leave_one_out(_MAX_LEFT_OUT_ROWS)
        # A random projection of the many targets onto a few columns keeps the squared errors in proportion.
        sketch = np.eye(targets.width) if targets.width <= _SKETCH_WIDTH else _random_signs(targets.width)
        truth = targets.take(rows).times(sketch) - self.mean @ sketch
        mean_weight = float(self.space.mean_weight)
        ridges = [ridge * mean_weight for ridge in ridge_grid(self.space.gram.survey.scale, self.space.weights)]
        loadings = sketch.T.astype(self.loadings.dtype) @ self.loadings
        return left_out.best_ridge(ridges, truth, loadings) / mean_weight

    def held_out(self, targets: Sparse, count: int = _MAX_LEFT_OUT_ROWS) -> HeldOut:
        """Compute the leave-one-out scores of up to `count` training rows."""
        rows, left_out = self._leave_one_out(count)
        ridge = self.ridge * float(self.space.mean_weight)
        fitted = self.mean + left_out.points(ridge).astype(self.loadings.dtype) @ self.loadings.T
        return HeldOut(rows, left_out.scores(ridge, targets.take(rows).dense(), fitted).astype(self.loadings.dtype))

    def _leave_one_out(self, count: int) -> tuple[np.ndarray, LeaveOneOut]:
        space, rows = self.space, sample_rows(self.space.weights, count)
        coordinates = space.coordinates(rows).astype(np.float64)
        return rows, LeaveOneOut(space.values, coordinates, space.weights[rows], 1 / space.weights.sum())


def _random_signs(height: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 2, (height, _SKETCH_WIDTH), np.int8).astype(np.float32) * 2 - 1
