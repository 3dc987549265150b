"""The dynamic program that sums over all ways of matching symbols of two words in order.

It follows Shawe-Taylor and Cristianini (2004, chapter 11), with the sum over lengths nested as in Horner's rule.
Level l holds, for each pair of prefixes, the weight of the matchings of up to l + 1 symbols within them. One word
runs against a batch of words of about equal length. The batch is interleaved, so that place j of lane w is at
j × _LANES + w and every sweep is one flat loop for the vector unit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled, inner
from bigkpca.kernels.lanes import aligned
from bigkpca.lexicon.words import Words

_LANES = 64
_MATCH_BYTES = 1 << 22  # Bounds the rows of matches that a batch keeps, whatever the size of the alphabet.
_EDGE = "\0"  # No word holds it.


class Matching(NamedTuple):
    """Which matchings count. Each weighs `match` for each pair of symbols and `gap` for each symbol it skips."""

    shortest: int
    longest: int | None
    match: float
    gap: float
    edges: bool


def matching_seconds(matching: Matching, lengths: np.ndarray) -> float:
    """Roughly what one entry of a float32 tile costs, for words of these lengths."""
    length = (lengths.mean() if len(lengths) else 0) + 2 * matching.edges
    levels = (
        max(matching.shortest, 2) if matching.longest is None else min(matching.longest, lengths.max(initial=0) + 2)
    )
    return float(3e-9 + 8e-11 * levels * length**2)


def matching_tile(
    matching: Matching, a: Words, b: Words, similar: Sequence[str], similarities: np.ndarray, dtype: np.dtype
) -> np.ndarray:
    """(n_a, n_b), in float32 or float64.

    `similarities` (n_similar, n_similar) holds for the symbols in `similar`. Any other matches only itself.
    """
    if len(b) < min(len(a), _LANES):
        return np.ascontiguousarray(matching_tile(matching, b, a, similar, similarities, dtype).T)
    a = a.over([*similar, _EDGE])
    b = b.over(a.alphabet)
    edge = len(similar) if matching.edges else None
    (a_symbols, a_offsets), (b_symbols, b_offsets) = with_edges(a, edge), with_edges(b, edge)
    b_lengths = np.diff(b_offsets)
    b_longest = int(b_lengths.max(initial=0))
    possible = min(b_longest, int(np.diff(a_offsets).max(initial=0)))
    tile = np.zeros((len(a), len(b)), dtype)
    if possible < matching.shortest:
        return tile
    # A matching that begins at level l has n_levels − l symbols. Without a bound, level 0 also extends itself.
    unbounded = matching.longest is None or matching.longest >= possible
    levels = matching.shortest if matching.longest is None or unbounded else matching.longest
    begins = (np.arange(levels) <= levels - matching.shortest).astype(dtype)
    width = (b_longest + 1) * _LANES
    kept_rows = np.clip(_MATCH_BYTES // (width * tile.itemsize), 1, len(a.alphabet))
    _fill(
        (a_symbols, a_offsets, b_symbols, b_offsets, np.argsort(b_lengths, kind="stable")),
        (similarities.astype(dtype), begins, unbounded, dtype.type(matching.match), dtype.type(matching.gap)),
        np.empty(width, np.int32),
        np.empty(kept_rows, np.int32),
        tuple(aligned((rows * width,), dtype) for rows in (kept_rows, levels, levels)),
        aligned((width,), dtype),
        aligned((width,), dtype),
        tile,
    )
    return tile


def with_edges(words: Words, edge: int | None) -> tuple[np.ndarray, np.ndarray]:
    if edge is None:
        return words.symbols, words.offsets.copy()
    symbols = np.insert(words.symbols, np.repeat(words.offsets, 2)[1:-1], edge)
    return symbols, words.offsets + 2 * np.arange(len(words.offsets))


@compiled
def _fill(
    words: tuple,
    weights: tuple,
    batch: np.ndarray,
    kept: np.ndarray,
    tables: tuple,
    running: np.ndarray,
    totals: np.ndarray,
    tile: np.ndarray,
) -> None:
    a_symbols, a_offsets, b_symbols, b_offsets, order = words
    similarities, begins, unbounded, match, gap = weights
    matches, old, new = tables
    for first in range(0, len(order), _LANES):
        lanes = min(_LANES, len(order) - first)
        longest = order[first + lanes - 1]
        size = (b_offsets[longest + 1] - b_offsets[longest]) * _LANES
        stride = size + _LANES
        batch[:size], kept[:] = -1, -1
        old[: len(begins) * stride], new[: len(begins) * stride] = 0, 0
        for lane in range(lanes):
            word = order[first + lane]
            for place in range(b_offsets[word + 1] - b_offsets[word]):
                batch[place * _LANES + lane] = b_symbols[b_offsets[word] + place]
        for row in range(len(tile)):
            for t in range(len(begins) * stride):
                old[t] = 0
            for t in range(size):
                totals[t] = 0
            for at in range(a_offsets[row], a_offsets[row + 1]):
                symbol = a_symbols[at]
                slot = np.uint32(symbol) % np.uint32(len(kept))
                if kept[slot] != symbol:
                    kept[slot] = symbol
                    _compare(symbol, batch, size, similarities, match, matches, slot * size)
                _advance(matches, slot * size, size, begins, unbounded, gap, old, new, running, totals)
                old, new = new, old
            for start in range(size - _LANES, 0, -_LANES):
                for t in range(np.uint64(start), np.uint64(start + _LANES)):
                    totals[t - np.uint64(_LANES)] += totals[t]
            for lane in range(lanes if size else 0):
                tile[row, order[first + lane]] = totals[lane]


@inner
def _compare(
    symbol: int, batch: np.ndarray, size: int, similarities: np.ndarray, match: float, matches: np.ndarray, start: int
) -> None:
    """Write how well `symbol` matches each place of the batch."""
    known = len(similarities)
    if symbol < known:
        for t in range(size):
            matches[start + t] = match * similarities[symbol, batch[t]] if 0 <= batch[t] < known else 0
    else:
        for t in range(size):
            matches[np.uint64(start + t)] = match * (batch[t] == symbol)


@inner
def _advance(
    matches: np.ndarray,
    start: int,
    size: int,
    begins: np.ndarray,
    unbounded: bool,
    gap: float,
    old: np.ndarray,
    new: np.ndarray,
    running: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Take one more symbol of the single word. Each level starts with a place of zeros, for the empty prefix."""
    # Unsigned indices spare the test for negative ones, which would stop the loops from vectorising.
    lanes, count, row = np.uint64(_LANES), np.uint64(size), np.uint64(start)
    stride, last = count + lanes, len(begins) - 1
    for level in range(max(last, unbounded)):
        here, begin = np.uint64(level) * stride, begins[level]
        if level == 0 and not unbounded:
            for t in range(count):
                run = gap * running[t] + matches[row + t]
                running[t + lanes], new[lanes + t] = run, gap * old[lanes + t] + run
        else:
            below = here - stride if level else here
            for t in range(count):
                run = gap * running[t] + matches[row + t] * (begin + old[below + t])
                running[t + lanes], new[here + lanes + t] = run, gap * old[here + lanes + t] + run
    below, begin = np.uint64(max(last - 1, 0)) * stride, begins[last]
    for t in range(count):
        totals[t] += matches[row + t] * (begin + old[below + t])
