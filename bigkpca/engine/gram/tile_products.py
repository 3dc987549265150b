"""Multiplying one tile, and its transpose, by a block of columns."""

import numpy as np

from bigkpca.jit import compiled

NARROW = 16
"""Up to this many columns, converting a tile to floats and packing it for BLAS would cost more than the product."""
_STRIP_ROWS = 256  # So many rows are converted to floats at a time, and multiplied twice while in cache.


def add_tile_products(
    tile: np.ndarray, block: np.ndarray, total: np.ndarray, mirror: tuple[np.ndarray, np.ndarray] | None
) -> None:
    """Add `tile @ block` to `total`. For a `mirror` (block, total), do the same with the tile's transpose."""
    if block.shape[1] <= NARROW:
        _add_narrow_products(tile, block, total, mirror)
        return
    buffer = np.empty((min(_STRIP_ROWS, len(tile)), tile.shape[1]), block.dtype)
    for start in range(0, len(tile), _STRIP_ROWS):
        rows = slice(start, start + _STRIP_ROWS)
        strip = buffer[: len(tile[rows])]
        strip[:] = tile[rows]
        total[rows] += strip @ block
        if mirror is not None:
            np.add(mirror[1], strip.T @ mirror[0][rows], out=mirror[1])


def _add_narrow_products(
    tile: np.ndarray, block: np.ndarray, total: np.ndarray, mirror: tuple[np.ndarray, np.ndarray] | None
) -> None:
    height, spare = len(tile), -len(tile) % 4
    tile = np.pad(tile, ((0, spare), (0, 0))) if spare else np.ascontiguousarray(tile)
    right, left = np.ascontiguousarray(block.T), np.zeros((block.shape[1], len(tile)), block.dtype)
    if mirror is not None:
        left[:, :height] = mirror[0].T
    row_sums, column_sums = np.zeros_like(left), np.zeros_like(right)
    _multiply_both_ways(tile, right, left, row_sums, column_sums)
    total += row_sums.T[:height]
    if mirror is not None:
        np.add(mirror[1], column_sums.T, out=mirror[1])


@compiled
def _multiply_both_ways(
    tile: np.ndarray, right: np.ndarray, left: np.ndarray, row_sums: np.ndarray, column_sums: np.ndarray
) -> None:
    """Set `row_sums` (k, height) to `right` tileᵀ, and add `left` tile to `column_sums` (k, width).

    The height is a multiple of four, since four rows share each load of `right` and each store to `column_sums`.
    """
    real = right.dtype.type
    for i in range(0, tile.shape[0], 4):
        for k in range(len(right)):
            left0, left1, left2, left3 = left[k, i], left[k, i + 1], left[k, i + 2], left[k, i + 3]
            sum0 = sum1 = sum2 = sum3 = real(0)
            for j in range(tile.shape[1]):
                a, b, c, d = real(tile[i, j]), real(tile[i + 1, j]), real(tile[i + 2, j]), real(tile[i + 3, j])
                factor = right[k, j]
                sum0, sum1, sum2, sum3 = sum0 + a * factor, sum1 + b * factor, sum2 + c * factor, sum3 + d * factor
                column_sums[k, j] += a * left0 + b * left1 + c * left2 + d * left3
            row_sums[k, i], row_sums[k, i + 1], row_sums[k, i + 2], row_sums[k, i + 3] = sum0, sum1, sum2, sum3
