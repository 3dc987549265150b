"""A report's figures."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, PercentFormatter

# Okabe and Ito's colours, which colour-blind readers tell apart.
CREATOR = "bigkpca report --figures"
"""Marks a saved figure as one that may be replaced."""
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_GREY = "#9aa0a6"
_STYLE = {
    "svg.fonttype": "none",  # The browser draws the text, so every script shows.
    "svg.hashsalt": "bigkpca",
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A dollar sign in a word is a dollar sign.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=_COLOURS),
    "legend.frameon": False,
}
_MOST_DOTS = 4000
_LABEL_GRID = (8, 22)


@contextmanager
def styled() -> Iterator[None]:
    """Make and save figures within this."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def saved(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    metadata = {"Creator": CREATOR, "CreationDate" if kind == "pdf" else "Date": None}
    figure.savefig(buffer, format=kind, dpi=200, metadata=metadata)
    return buffer.getvalue()


def spectrum(shares: np.ndarray) -> Figure:
    figure, axes = _new(2.8)
    numbers = np.arange(1, len(shares) + 1)
    axes.plot(numbers, np.cumsum(shares), color=_GREY, label="together")
    axes.plot(numbers, shares, marker="o" if len(shares) <= 60 else "", markersize=3, label="each")
    axes.set(xlabel="component", ylabel="share of the variance", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def word_map(points: np.ndarray, words: Sequence[str] | None, classes: pl.Series | None) -> Figure:
    """points: (n_words, 2). A large lexicon is drawn as a density, and only words that have room get a label."""
    figure, axes = _new(5.4)
    # A few very long words would otherwise squeeze all the others into a corner.
    low, high = np.quantile(points, [0, 1] if len(points) < 1000 else [0.0005, 0.9995], axis=0)
    margin = np.maximum(high - low, 1e-9) * 0.08
    low, high = low - margin, high + margin
    inside = np.flatnonzero(((points > low) & (points < high)).all(axis=1))
    inside = np.random.default_rng(0).permutation(inside)
    if classes is not None and classes.n_unique() <= len(_COLOURS):
        _class_dots(axes, points, inside[: 5 * _MOST_DOTS], classes)
    elif len(points) <= _MOST_DOTS:
        axes.scatter(points[:, 0], points[:, 1], s=9, linewidths=0, alpha=0.5)
    else:
        counts = np.histogramdd(points[inside], bins=150, range=list(zip(low, high, strict=True)))[0]
        colours = LinearSegmentedColormap.from_list("", ["#dcecf7", "#56b4e9", "#0b5a8f"])
        extent = (low[0], high[0], low[1], high[1])
        image = axes.imshow(counts.T, colours, LogNorm(1), extent=extent, origin="lower", aspect="auto")
        figure.colorbar(image, label="words in a cell", shrink=0.5, format="%d").minorticks_off()
    axes.set(xlabel="component 1", ylabel="component 2", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if words is not None:
        _label(axes, points, inside, (points[inside] - low) / (high - low), words)
    return figure


def scores(table: pl.DataFrame) -> Figure:
    """table: `predictor`, `accuracy`, `low` and `high`, with the model first."""
    figure, axes = _new(0.7 + 0.38 * len(table))
    places, (share, low, high) = np.arange(len(table)), table.select("accuracy", "low", "high").to_numpy().T
    errors = np.abs([share - low, high - share])
    axes.barh(places, share, 0.6, xerr=errors, color=[_COLOURS[0]] + [_GREY] * (len(table) - 1))
    for place, value, end in zip(places.tolist(), share, high, strict=True):
        axes.text(end + 0.01, place, f"{value:.1%}", va="center")
    axes.set_yticks(places, table["predictor"].to_list())
    axes.set(xlim=(0, 1.08), xlabel="held-out words right, with 95% intervals")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()
    return figure


def curves(sweep: pl.DataFrame, along: str, others: list[str]) -> Figure:
    """Accuracy along one swept key, with a line for each combination of the `others`, and the baselines in grey."""
    figure, axes = _new(3.4)
    values = sweep[along].unique(maintain_order=True)
    numeric = values.dtype.is_numeric() and bool((values > 0).all())
    places = {value: value if numeric else place for place, value in enumerate(values)}
    dashes = iter([":", "--", "-."])
    for (predictor,), rows in sweep.group_by("predictor", maintain_order=True):
        for combination, line in rows.group_by([pl.lit(0), *others], maintain_order=True):
            x = np.array([places[value] for value in line[along]])
            x, line = np.sort(x), line[np.argsort(x)]
            if predictor != sweep["predictor"][0]:
                axes.plot(x, line["accuracy"], color=_GREY, linestyle=next(dashes, ":"), label=predictor)
                break
            label = ", ".join(f"{key} = {_short(value)}" for key, value in zip(others, combination[1:], strict=True))
            axes.plot(x, line["accuracy"], marker="o", markersize=3, label=label or "model")
            axes.fill_between(x, line["low"], line["high"], alpha=0.15, linewidth=0)
    axes.set(xscale="log" if numeric else "linear", xlabel="training words" if along == "size" else along)
    axes.set_xticks(list(places.values()), [_short(value) for value in places])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    return figure


def _new(height: float) -> tuple[Figure, Axes]:
    figure = Figure((7.5, height), layout="constrained")
    return figure, figure.add_subplot()


def _short(value: object, most: int = 28) -> str:
    text = "".join(c for c in (f"{value:g}" if isinstance(value, float) else str(value)) if c.isprintable())
    return text if len(text) <= most else text[: most - 1] + "…"


def _class_dots(axes: Axes, points: np.ndarray, rows: np.ndarray, classes: pl.Series) -> None:
    names, many = classes.unique().sort(), len(rows) > _MOST_DOTS
    colours = np.array(_COLOURS)[classes.gather(rows).cast(pl.Enum(names)).to_physical().to_numpy()]
    axes.scatter(
        points[rows, 0], points[rows, 1], s=3 if many else 9, c=colours, linewidths=0, alpha=0.45, rasterized=many
    )
    dots = [axes.scatter([], [], s=20, color=colour) for colour in _COLOURS[: len(names)]]
    axes.legend(dots, [_short(name) for name in names], loc="upper left", bbox_to_anchor=(1, 1))


def _label(axes: Axes, points: np.ndarray, rows: np.ndarray, places: np.ndarray, words: Sequence[str]) -> None:
    """At most one label in each cell of a grid, and none that would touch another. `places` run from 0 to 1."""
    cells = (places * _LABEL_GRID).astype(int) @ (_LABEL_GRID[1], 1)
    first = np.arange(len(rows)) if len(rows) <= 200 else np.unique(cells, return_index=True)[1]
    taken: list[tuple[float, float, float]] = []
    for at in first:
        text, (x, y) = _short(words[rows[at]], 20), places[at]
        half = 0.0055 * len(text) + 0.008
        if half < x < 1 - half and all(abs(y - b) > 0.035 or abs(x - a) > half + other for a, b, other in taken):
            taken.append((x, y, half))
            box = {"facecolor": "white", "alpha": 0.65, "linewidth": 0, "pad": 0.6}
            axes.text(points[rows[at], 0], points[rows[at], 1], text, fontsize=7, ha="center", va="bottom", bbox=box)
