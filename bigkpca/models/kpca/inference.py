"""Exemplar weights ζ and hidden features h = B ζ, from a number of components (Buch 2011, lemmas 8 and 9)."""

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

_SKETCH = 128
_LEFT_OUT = 2000


class Space:
    """The first `count` components of the decomposition stored as `name`, which was fitted with `weights`."""

    def __init__(self, store: Store, name: str, gram: Gram, weights: np.ndarray, count: int | None = None) -> None:
        self.store, self.name, self.gram, self.weights = store, name, gram, weights
        self.values = store.read(f"{name}/eigenvalues", slice(count))
        self.shares = weights / weights.sum()
        self._components = slice(len(self.values))

    @cached_property
    def project(self) -> Readout:
        """items -> coordinates (n_items, n_components)."""
        return Readout(self.store, self.name, self.gram, len(self.values))

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        return read_rows(self.store, f"{self.name}/coordinates", rows, self._components)

    def alpha(self, group: slice) -> np.ndarray:
        """Some columns of α = diag(f) O Δ⁻¹, where O holds the coordinates: (n_rows, group's width), in float64."""
        alpha = self.store.read(f"{self.name}/coordinates", columns=group) * self.weights[:, None] / self.values[group]
        alpha -= np.outer(self.shares, alpha.sum(axis=0))
        return alpha

    def points(self, items: Items, ridge: float) -> np.ndarray:
        """Coordinates, shrunk by the ridge."""
        return self.project(items) * self.shrinkage(ridge)

    def shrinkage(self, ridge: float) -> np.ndarray:
        """The factor on each component, (n_components,)."""
        return self.values / (self.values + ridge * self.weights[self.weights > 0].mean())

    def exemplars(self, points: np.ndarray) -> np.ndarray:
        """ζ = v + α point: (n_points, n_components) -> (n_rows, n_points). Each column sums to 1."""
        zeta, scaled = np.empty((len(self.weights), len(points))), (points / self.values).T
        for rows, coordinates in row_blocks(self.store, f"{self.name}/coordinates", self._components):
            zeta[rows] = self.weights[rows, None] * (coordinates @ scaled)
        return zeta + np.outer(self.shares, 1 - zeta.sum(axis=0))


def fit_inference(part: Part, name: str, space: Space, hidden: Sparse, ridge: float | None) -> "Inference":
    """Store B v and B α for `hidden`, which is Bᵀ (n_rows, n_hidden), and choose the ridge if there is none."""
    count, dtype = len(space.values), space.store.layout(f"{space.name}/coordinates").dtype
    part.store.write(f"{name}/mean", hidden.transpose_times(space.shares[:, None])[:, 0])
    groups = column_groups(count)
    for number, _ in part.steps(len(groups)):
        loadings = hidden.transpose_times(space.alpha(groups[number])).astype(dtype)
        write_group(part, f"{name}/loadings", count, groups[number], loadings)
    inference = Inference(part.store, name, space, ridge or 0.0)
    if ridge is None:
        inference.ridge = inference.best_ridge(hidden)
    part.store.write_document(f"{name}/fit", {"ridge": inference.ridge, "components": count})
    return inference


class Inference:
    """h = `mean` + `loadings` point."""

    def __init__(self, store: Store, name: str, space: Space, ridge: float | None = None) -> None:
        self.space = space
        self.ridge = store.document(f"{name}/fit")["ridge"] if ridge is None else ridge
        self._store, self._name = store, name
        self.mean = store.read(f"{name}/mean")

    @cached_property
    def loadings(self) -> np.ndarray:
        """B α, (n_hidden, n_components)."""
        return self._store.read(f"{self._name}/loadings")

    def points(self, items: Items) -> np.ndarray:
        return self.space.points(items, self.ridge).astype(self.loadings.dtype)

    def __call__(self, items: Items) -> np.ndarray:
        """(n_items, n_hidden)."""
        hidden = self.points(items) @ self.loadings.T
        hidden += self.mean.astype(hidden.dtype)
        return hidden

    def exemplars(self, item: Items) -> np.ndarray:
        """ζ for one item, (n_rows,)."""
        return self.space.exemplars(self.space.points(item, self.ridge))[:, 0]

    def best_ridge(self, hidden: Sparse) -> float:
        rows, left_out = self._left_out(_LEFT_OUT)
        # A seeded projection of B's many columns to a few keeps the squared errors in proportion.
        sketch = np.eye(hidden.width) if hidden.width <= _SKETCH else _random_signs(hidden.width)
        truth = hidden.take(rows).times(sketch) - self.mean @ sketch
        ridges = [ridge * self._mean_weight for ridge in ridge_grid(self.space.gram.survey.scale, self.space.weights)]
        return (
            left_out.best_ridge(ridges, truth, sketch.T.astype(self.loadings.dtype) @ self.loadings) / self._mean_weight
        )

    def held_out(self, hidden: Sparse, count: int = _LEFT_OUT) -> HeldOut:
        rows, left_out = self._left_out(count)
        ridge = self.ridge * self._mean_weight
        fitted = self.mean + left_out.points(ridge).astype(self.loadings.dtype) @ self.loadings.T
        return HeldOut(rows, left_out.loadings(ridge, hidden.take(rows).dense(), fitted).astype(self.loadings.dtype))

    @property
    def _mean_weight(self) -> float:
        return float(self.space.weights[self.space.weights > 0].mean())

    def _left_out(self, count: int) -> tuple[np.ndarray, LeaveOneOut]:
        space, rows = self.space, sample_rows(self.space.weights, count)
        coordinates = space.coordinates(rows).astype(np.float64)
        return rows, LeaveOneOut(space.values, coordinates, space.weights[rows], 1 / space.weights.sum())


def _random_signs(height: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 2, (height, _SKETCH), np.int8).astype(np.float32) * 2 - 1
