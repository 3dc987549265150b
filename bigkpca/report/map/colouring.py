"""A column's cells as colours."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from bigkpca.lexicon.numbers import MISSING, parse_numbers
from bigkpca.report.figures import COLOURS

PALETTE = [
    *COLOURS[:6],
    *("#5b2a86", "#8c564b", "#a6b80f", "#222222", "#e6194b", "#17becf", "#1b5e20", "#f032e6", "#9c8cf0"),
    *("#7a0a26", "#67d98b", "#0a1f8f", "#f5a58c", "#7d7a00"),
]
OTHERS = "#b8bec5"
_SCALE = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0.92, 0, 64))]
_MAX_CLASS_CODES = 12  # A column with at most this many distinct numbers holds classes, such as declensions.


@dataclass(frozen=True)
class Colouring:
    """Row i holds `values[codes[i]]`, and has the colour `palette[shades[codes[i]]]`. The last colour is grey.

    Classes come most frequent first. A scale has `ticks`: places from 0 to 1, with their labels.
    """

    name: str
    """What its legend is called."""
    values: list[str]
    codes: np.ndarray
    shades: np.ndarray
    palette: list[str]
    ticks: list[tuple[float, str]] = field(default_factory=list)
    logarithmic: bool = False

    @classmethod
    def of(cls, cells: pl.Series, numbers: bool = True) -> "Colouring":
        """A scale if the cells are `numbers`, and otherwise classes."""
        counted = cells.to_frame("value").group_by("value", maintain_order=True).len()
        values = counted.sort("len", descending=True, maintain_order=True)["value"]
        codes = cells.replace_strict(values, pl.int_range(len(values), eager=True)).to_numpy()
        present = ~values.is_in(MISSING).to_numpy()
        if numbers and present.sum() > _MAX_CLASS_CODES and (read := _numbers(values.filter(present))) is not None:
            amounts = np.full(len(values), np.nan)
            amounts[present] = read
            return cls(cells.name, values.to_list(), codes, *_scale(amounts, codes))
        filled = (values != "").to_numpy()
        shades = np.where(filled, np.minimum(filled.cumsum() - 1, len(PALETTE)), len(PALETTE))
        return cls(cells.name, values.to_list(), codes, shades, [*PALETTE, OTHERS])

    @property
    def title(self) -> str:
        return self.name + " (log scale)" * self.logarithmic

    @property
    def closed(self) -> bool:
        """Whether values repeat, as classes do."""
        return 2 * len(self.values) <= len(self.codes)

    @property
    def greyed(self) -> np.ndarray:
        """A mask of the values without a colour of their own."""
        return self.shades == len(self.palette) - 1


def _numbers(values: pl.Series) -> np.ndarray | None:
    numbers, bad, _ = parse_numbers(values, typed=True)
    return None if bad.any() or np.ptp(numbers) == 0 else numbers


def _scale(amounts: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, list[str], list[tuple[float, str]], bool]:
    """Counts such as frequencies get a logarithmic scale, on which 0 has the colour of the least."""
    positive = amounts[codes][amounts[codes] > 0]
    logarithmic = bool(np.nanmin(amounts) >= 0 and positive.max() > 30 * np.median(positive))
    scaled = np.log10(np.maximum(amounts, positive.min())) if logarithmic else amounts
    low, high = np.nanmin(scaled), np.nanmax(scaled)
    shades = np.nan_to_num(np.rint((scaled - low) / (high - low) * (len(_SCALE) - 1)), nan=len(_SCALE))
    marks = np.asarray(MaxNLocator(4, integer=logarithmic).tick_values(low, high))
    ticks = [
        (float((mark - low) / (high - low)), f"{10**mark if logarithmic else mark:,.13g}")
        for mark in marks[(marks >= low) & (marks <= high)]
    ]
    return shades.astype(np.int64), [*_SCALE, OTHERS], ticks, logarithmic
