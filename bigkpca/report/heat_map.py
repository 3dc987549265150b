"""The table of predictability as a clustered heat map."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage

from bigkpca.report.figures import new_figure, short

MAX_LABELS = 80
_MIN_SCALE = 0.5
"""The colours span at least this many bits, so that tiny differences in a regular table do not look like structure."""


def clustered(table: pl.DataFrame) -> tuple[list[str], np.ndarray]:
    """The cells, with those that predict each other side by side, and their entropies by known and wanted cell."""
    cells = pl.concat([table["known"], table["wanted"]]).unique().sort()
    entropies = np.full((len(cells),) * 2, np.nan)
    entropies[cells.search_sorted(table["known"]), cells.search_sorted(table["wanted"])] = table["entropy"]
    np.fill_diagonal(entropies, 0)
    filled = np.nan_to_num(entropies, nan=2 * np.nanmax(entropies) + 1)
    distances = (filled + filled.T)[np.triu_indices(len(cells), 1)]
    order = leaves_list(linkage(distances, "average", optimal_ordering=len(cells) <= MAX_LABELS))
    return cells[order].to_list(), entropies[np.ix_(order, order)]


def heat_map(table: pl.DataFrame) -> Figure:
    cells, entropies = clustered(table)
    figure, axes = new_figure(float(np.clip(2.5 + 0.25 * len(cells), 3, 7)))
    scale = max(np.nanmax(entropies), _MIN_SCALE)
    image = axes.imshow(entropies, cmap="viridis_r", vmin=0, vmax=scale, interpolation="none")
    places = range(0, len(cells), -(-len(cells) // MAX_LABELS))
    labels, size = [short(cells[place]) for place in places], min(9, 300 / len(places))
    axes.set_xticks(places, labels, rotation=90, fontsize=size)
    axes.set_yticks(places, labels, fontsize=size)
    axes.set(xlabel="wanted cell", ylabel="known cell")
    figure.colorbar(image, label="entropy in bits", shrink=0.6)
    return figure
