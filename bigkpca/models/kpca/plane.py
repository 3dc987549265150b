"""The hyperplane through the training items, and how far other items are from it (Buch 2011, appendix B.3)."""

from dataclasses import dataclass

import numpy as np

from bigkpca.engine.gram.routes import open_gram, without_tiles
from bigkpca.engine.stages.stage import Part, on_request_part
from bigkpca.kernels.items import Items
from bigkpca.models.base.targets import sample_rows
from bigkpca.models.kpca.inference import Space
from bigkpca.models.kpca.readout import Readout, write_readout

_CALIBRATION_ROWS = 5000
_MIN_NOISE, _MAX_NOISE = 1e-10, 1e-5
"""The bounds on the rounding error of a squared distance, relative to k(x, x)."""


def total_variance(space: Space) -> float:
    """Compute the sum of all eigenvalues, found or not, in one pass: Σ fᵢ k(xᵢ, xᵢ) − vᵀ K v Σ fᵢ."""
    if estimate := space.store.document(f"{space.name}/solver").get("variance"):
        return max(estimate, float(space.values.sum()))
    part, gram = on_request_part(space.store), without_tiles(space.gram, space.store)
    with_mean = open_gram(gram, part).matmat(space.shares[:, None])[:, 0]
    blocks = space.store.table_blocks(gram.rows.table)
    diagonals = (gram.kernel.self_similarities(gram.rows.of(frame)) for frame in blocks)
    total = sum(
        space.weights[rows] @ (own - with_mean[rows]) for rows, own in zip(blocks.spans, diagonals, strict=True)
    )
    return max(float(total), float(space.values.sum()))


@dataclass(frozen=True)
class Placement:
    """Where some items lie relative to the plane. Each array is (n_items,)."""

    distance: np.ndarray
    relative: np.ndarray
    """The distance as a share of the item's own length, √k(x, x)."""
    fit: np.ndarray
    """The normalised kernel between the item and its projection."""


def fit_plane(part: Part, space: Space) -> None:
    """Store, within the space's group, a `Readout` of the kernel with the mean, and the training items' distances."""
    operator, shares = open_gram(space.gram, part), space.shares[:, None]
    mean, values = operator.functions(shares)
    with_mean = values[:, 0]
    write_readout(part, f"{space.name}/mean", operator, 1, slice(0, 1), (mean, np.zeros(1)))

    rows, mean_norm = sample_rows(space.weights, _CALIBRATION_ROWS), float(space.shares @ with_mean)
    sample = part.store.table_blocks(space.gram.rows.table).take(rows)
    diagonal = space.gram.kernel.self_similarities(space.gram.rows.of(sample))
    points = space.coordinates(rows).astype(np.float64)
    squares = diagonal - 2 * with_mean[rows] + mean_norm - (points**2).sum(axis=1)
    scales = np.where(diagonal > 0, diagonal, mean_norm or 1)
    worst = float(np.abs(squares / scales).max())
    noise = max(_MIN_NOISE, 10 * worst) if worst < _MAX_NOISE else _MIN_NOISE
    squares = _leave_one_out_squares(space, rows, points, np.where(squares > noise * scales, squares, 0))
    part.store.write(f"{space.name}/left-out", np.sort(np.sqrt(squares / scales)))
    part.store.write_document(f"{space.name}/plane", {"mean": mean_norm, "noise": noise, "exact": worst < _MAX_NOISE})


def _leave_one_out_squares(space: Space, rows: np.ndarray, points: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Compute each training row's squared distance from the plane that the other rows would span.

    A row of leverage 1 is the only one that spans some direction, and lies 1 / ‖αᵢ‖ from the plane of the rest. That is
    exact if the plane holds all rows. Any other row's residual grows by 1 / (1 − leverage), to first order.
    """
    weights = space.weights[rows]
    slack = 1 - space.shares[rows] - weights * (points**2 / space.values).sum(axis=1)
    alone = squares + 1 / np.maximum(weights**2 * (points**2 / space.values**2).sum(axis=1), 1e-300)
    return np.where(slack < 1e-6, alone, np.minimum(squares / np.maximum(slack, 1e-6) ** 2, alone))


class Plane:
    """The plane that `fit_plane` stored. It is `exact` if it holds all training items, not only their main axes."""

    def __init__(self, space: Space) -> None:
        self.space = space
        document = space.store.document(f"{space.name}/plane")
        self.exact, self._mean_norm, self._noise = document["exact"], document["mean"], document["noise"]
        self._with_mean = Readout(space.store, f"{space.name}/mean", space.gram)
        self.left_out = space.store.read(f"{space.name}/left-out")
        """Ascending relative distances of training items, each from the plane of the others."""

    def place(self, items: Items) -> Placement:
        """Measure the items' distances from the plane. A distance that rounding can explain is reported as 0."""
        diagonal, points = self.space.gram.kernel.self_similarities(items), self.space.project(items).astype(np.float64)
        within, scales = (points**2).sum(axis=1), np.where(diagonal > 0, diagonal, self._mean_norm or 1)
        squares = diagonal - 2 * self._with_mean(items)[:, 0] + self._mean_norm - within
        squares[squares <= self._noise * scales] = 0
        # The biases are minus the mean's products with the components.
        projected = self._mean_norm - 2 * points @ self.space.project.bias + within
        lengths = 2 * np.sqrt(diagonal * np.maximum(projected, 0))
        fit = np.divide(diagonal + projected - squares, lengths, out=np.zeros(len(diagonal)), where=lengths > 0)
        fit = np.where((squares == 0) & (diagonal > 0), 1, np.clip(fit, -1, 1))
        return Placement(np.sqrt(squares), np.sqrt(squares / scales), fit)

    def missed(self, item: Items) -> tuple[list[str], np.ndarray]:
        """Name one item's features, and give how much more of each it has than its projection. Needs `by_feature`."""
        kernel, project = self.space.gram.kernel, self.space.project
        bags, names = kernel.features(item), kernel.names(item)
        keys, firsts, places = np.unique(bags.keys, return_index=True, return_inverse=True)
        columns = project.vocabulary.columns(keys)
        projection = self._with_mean.weights[columns, 0] + project.weights[columns] @ project(item)[0]
        return [names[at] for at in firsts], np.bincount(places, bags.values) - np.where(columns < 0, 0, projection)
