"""What each component holds: its share of the variance, its extreme words, and the features that drive it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.stages.tall import column_groups, row_blocks
from bigkpca.models.kpca.inference import Space
from bigkpca.models.kpca.interpretation.loadings import Features, LabelFeatures
from bigkpca.models.kpca.plane import total_variance
from bigkpca.strings.top_k import top_k

End = list[tuple[str, float]]
"""One end of a component: names of words or features with their values, the most extreme first."""


@dataclass(frozen=True)
class Component:
    """One principal component, with the words and features at its high and low ends."""

    eigenvalue: float
    share: float
    """Its share of the lexicon's total variance."""
    high_words: End
    low_words: End
    high_features: End
    low_features: End
    measure: str
    """What the features' values are: "loading" or "correlation"."""


def describe(
    space: Space, count: int | None = None, shown: int = 8, features: Features | None = None, total: float | None = None
) -> list[Component]:
    """Describe the first `count` components, or all, with up to `shown` words and features at each end.

    A caller that already has the space's `features` or `total` variance passes them, which saves a pass each.
    """
    values, total, features = space.values[:count], total or total_variance(space), features or LabelFeatures(space)
    word_ends, feature_ends = _extreme_words(space, len(values), shown), []
    for group in column_groups(len(values)):
        feature_ends += driving_features(features, features.measured(features.loadings(group), values[group]), shown)
    measure = "loading" if features.own else "correlation"
    ends = zip(values.tolist(), word_ends[::2], word_ends[1::2], feature_ends[::2], feature_ends[1::2], strict=True)
    return [Component(value, value / total, a, b, c, d, measure) for value, a, b, c, d in ends]


def _extreme_words(space: Space, count: int, shown: int) -> list[End]:
    """List the words at the high end and then at the low end of each component, reading a few rows at a time."""
    column, ends = space.gram.rows.input, []
    texts, eligible = space.store.table_blocks(space.gram.rows.table).select(column), space.weights > 0
    # A word that has several training rows is shown by its first.
    eligible[eligible] = pl.Series(texts.filter(eligible.copy()).ranks(column)).is_first_distinct().to_numpy()
    for group in column_groups(count):
        rows, points = np.zeros(0, np.int64), np.zeros((0, group.stop - group.start), np.float32)
        for some, block in row_blocks(space.store, f"{space.name}/coordinates", group):
            new = eligible[some]
            if len(points) >= shown > 0:
                ordered = np.sort(points, axis=0)
                new = new & ((block < ordered[shown - 1]) | (block > ordered[-shown])).any(axis=1)
            rows, points = np.append(rows, some.start + np.flatnonzero(new)), np.vstack([points, block[new]])
            kept = np.unique([top_k(signed, shown) for values in points.T for signed in (values, -values)])
            rows, points = rows[kept], points[kept]
        words = texts.take(rows)[column]
        ends += [[(words[row], value) for row, value in end] for end in _ends(points, shown)]
    return ends


def driving_features(features: Features, loadings: np.ndarray, shown: int) -> list[End]:
    """List the features at the high end and then at the low end of each column of `loadings` (n_features, k)."""
    ends = _ends(loadings, 3 * shown)
    wanted = np.unique(np.array([feature for end in ends for feature, _ in end], np.int64))
    names = dict(zip(wanted.tolist(), features.names(wanted), strict=True))
    return [_distinct([(names[feature], value) for feature, value in end])[:shown] for end in ends]


def overview_table(components: list[Component]) -> pl.DataFrame:
    def row(number: int, component: Component) -> dict[str, object]:
        return {
            "component": number,
            "eigenvalue": component.eigenvalue,
            "share": component.share,
            "high_words": ", ".join(word for word, _ in component.high_words),
            "low_words": ", ".join(word for word, _ in component.low_words),
            "high_features": ", ".join(f"{name} ({value:.3f})" for name, value in component.high_features),
            "low_features": ", ".join(f"{name} ({value:.3f})" for name, value in component.low_features),
            "measure": component.measure,
        }

    table = pl.DataFrame([row(number, component) for number, component in enumerate(components, 1)])
    return table.insert_column(3, table["share"].cum_sum().alias("cumulative_share"))


def _distinct(end: End) -> End:
    """Keep the most extreme feature of each name, since several terms of a kernel may use the same name."""
    firsts: dict[str, float] = {}
    for name, value in end:
        firsts.setdefault(name, value)
    return list(firsts.items())


def _ends(values: np.ndarray, shown: int) -> list[list[tuple[int, float]]]:
    """List the most positive and then the most negative rows of each column of `values` (n, k), with their values."""
    ends = []
    for column in values.T:
        least = 1e-6 * np.abs(column).max(initial=0)
        for signed in (np.ascontiguousarray(column), -column):
            rows = top_k(signed, shown)
            rows = rows[signed[rows] > least]
            ends.append(list(zip(rows.tolist(), column[rows].tolist(), strict=True)))
    return ends
