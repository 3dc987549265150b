"""Correlating a model's scores with speakers' ratings or counts."""

import numpy as np
import polars as pl

from bigkpca.errors import UserError
from bigkpca.optim.intervals import Z_95

_MIN_ITEMS = 4


def correlations(measures: pl.DataFrame, ratings: np.ndarray, items: np.ndarray, words: np.ndarray) -> pl.DataFrame:
    """Compute Spearman's and Pearson's correlation of each measure with the ratings, given row for row.

    The rows of one of the `items` are averaged, and the items of one of the `words` are not taken as independent.
    """
    rows = []
    for measure in measures:
        pairs = pl.DataFrame({"x": measure.cast(pl.Float64), "y": ratings, "item": items, "word": words})
        pairs = pairs.filter(pl.col("x").is_finite()).group_by("item", "word", maintain_order=True).mean()
        if len(pairs) < _MIN_ITEMS:
            raise UserError(f"A correlation needs {_MIN_ITEMS} distinct items with a {measure.name}, not {len(pairs)}.")
        if pairs["y"].n_unique() == 1:
            raise UserError("All items have the same rating, so nothing can correlate with it.")
        for method, table in (("spearman", pairs.with_columns(pl.col("x", "y").rank())), ("pearson", pairs)):
            rows.append((measure.name, method, len(pairs), *_correlation(table, method == "spearman")))
    schema = {"measure": str, "method": str, "items": int} | dict.fromkeys(["correlation", "low", "high", "p"], float)
    return pl.DataFrame(rows, schema, orient="row")


def _correlation(pairs: pl.DataFrame, ranks: bool) -> tuple[float | None, ...]:
    """Return r, its 95% interval and p by Fisher's z, with the variance clustered by word if that is larger."""
    from scipy.special import ndtr

    x, y, words = (pairs[name].to_numpy() for name in ("x", "y", "word"))
    if np.ptp(x) == 0:
        return None, None, None, None
    x, y, count = (x - x.mean()) / x.std(), (y - y.mean()) / y.std(), len(np.unique(words))
    r = float(np.clip(np.mean(x * y), -1 + 1e-12, 1 - 1e-12))
    influence = np.bincount(words, x * y - r * (x**2 + y**2) / 2) / len(x) / (1 - r**2)
    among_words = float(influence @ influence) * count / max(count - 3, 1)
    # For ranks, the variance is that of Bonett and Wright (2000).
    error = np.sqrt(max((1 + ranks * r**2 / 2) / (len(x) - 3), among_words))
    low, high = np.tanh(np.arctanh(r) + np.array([-Z_95, Z_95]) * error)
    return r, float(low), float(high), float(2 * ndtr(-abs(np.arctanh(r)) / error))
