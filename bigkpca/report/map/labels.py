"""Placing a figure's labels so that none covers another."""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

from bigkpca.errors import InputWarning

_SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_GAPS = (2, *range(8, 200, 8))
"""The distances from a dot to its label that are tried, in points."""


def place_labels(figure: Figure, axes: Axes, points: np.ndarray, words: list[str], chosen: bool) -> None:
    """Label the points. A `chosen` word's label moves until it fits. Any other label that does not fit is dropped."""
    renderer, font = FigureCanvasAgg(figure).get_renderer(), FontProperties(size=8 if chosen else 6.5)
    # Overlaps are measured on the page, so the layout must be final.
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine("none")
    unit, dots, placed = figure.dpi / 72, axes.transData.transform(points), []
    taken = [Bbox([dot - unit, dot + unit]) for dot in dots] if chosen else []
    backing = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6}
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontproperties": font, "bbox": backing}
    for row, word in enumerate(words):
        width = renderer.get_text_width_height_descent(word, font, False)[0]
        half = np.array([width / 2 + 1.5 * unit, (font.get_size() / 2 + 1) * unit])
        for gap, side in ((gap, side) for gap in _GAPS[: None if chosen else 1] for side in _SIDES):
            offset = side * (half + gap * unit)
            box = Bbox([dots[row] + offset - half, dots[row] + offset + half])
            if all(axes.bbox.contains(*corner) for corner in box.get_points()) and not box.count_overlaps(taken):
                line = {"arrowstyle": "-", "linewidth": 0.4, "shrinkA": 0, "shrinkB": 1} if gap > _GAPS[0] else None
                axes.annotate(word, points[row], offset / unit, textcoords="offset points", arrowprops=line, **style)
                taken.append(box)
                placed.append(row)
                break
    axes.scatter(points[placed, 0], points[placed, 1], s=7 if chosen else 2, color="black", linewidths=0, zorder=4)
    if chosen and len(placed) < len(words):
        warnings.warn(f"Only {len(placed):,} of the {len(words):,} labels have room.", InputWarning, stacklevel=2)
