"""Multiplying one tile, and its transpose, by a block of columns."""

import numpy as np

from bigkpca.jit import compiled

_NARROW = 16
"""Up to this many columns, converting a tile to floats and packing it for BLAS would cost more than the product."""
_NARROW_ONE_WAY = 8
_STRIP_ROWS = 256  # So many rows are converted to floats at a time, and multiplied twice while in cache.


def add_tile_products(
    tile: np.ndarray, block: np.ndarray, total: np.ndarray, mirror: tuple[np.ndarray, np.ndarray] | None
) -> None:
    """Add `tile @ block` to `total`. For a `mirror` (block, total), do the same with the tile's transpose."""
    if block.shape[1] <= _NARROW:
        product, mirrored = _narrow_products(tile, block, mirror[0] if mirror else None)
        total += product
        if mirror is not None:
            np.add(mirror[1], mirrored, out=mirror[1])
        return
    buffer = np.empty((min(_STRIP_ROWS, len(tile)), tile.shape[1]), block.dtype)
    for start in range(0, len(tile), _STRIP_ROWS):
        rows = slice(start, start + _STRIP_ROWS)
        strip = buffer[: len(tile[rows])]
        strip[:] = tile[rows]
        total[rows] += strip @ block
        if mirror is not None:
            np.add(mirror[1], strip.T @ mirror[0][rows], out=mirror[1])


def times(tile: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Compute `tile @ block`, for a tile of the block's type."""
    return _narrow_products(tile, block, None)[0] if block.shape[1] <= _NARROW_ONE_WAY else tile @ block


def transpose_times(tile: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Compute `tile.T @ block`, for a tile of the block's type."""
    if block.shape[1] > _NARROW_ONE_WAY:
        return tile.T @ block
    return _narrow_products(tile, np.zeros((tile.shape[1], block.shape[1]), block.dtype), block)[1]


def _narrow_products(tile: np.ndarray, block: np.ndarray, mirror: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Compute `tile @ block` and `tile.T @ mirror`, reading the tile once."""
    right, left = np.ascontiguousarray(block.T), np.zeros((block.shape[1], len(tile)), block.dtype)
    if mirror is not None:
        left[:] = mirror.T
    row_sums, column_sums = np.zeros_like(left), np.zeros_like(right)
    _multiply_both_ways(np.ascontiguousarray(tile), right, left, row_sums, column_sums)
    if spare := len(tile) % 4:
        last_rows = tile[-spare:].astype(block.dtype)
        row_sums[:, -spare:] = right @ last_rows.T
        column_sums += left[:, -spare:] @ last_rows
    return row_sums.T, column_sums.T


@compiled
def _multiply_both_ways(
    tile: np.ndarray, right: np.ndarray, left: np.ndarray, row_sums: np.ndarray, column_sums: np.ndarray
) -> None:
    """Set `row_sums` (k, height) to `right` tileᵀ, and add `left` tile to `column_sums` (k, width).

    Four rows share each load of `right` and each store to `column_sums`. Rows beyond a multiple of four are left out.
    """
    real = right.dtype.type
    for i in range(0, tile.shape[0] - 3, 4):
        for k in range(len(right)):
            left0, left1, left2, left3 = left[k, i], left[k, i + 1], left[k, i + 2], left[k, i + 3]
            sum0 = sum1 = sum2 = sum3 = real(0)
            for j in range(tile.shape[1]):
                a, b, c, d = real(tile[i, j]), real(tile[i + 1, j]), real(tile[i + 2, j]), real(tile[i + 3, j])
                factor = right[k, j]
                sum0, sum1, sum2, sum3 = sum0 + a * factor, sum1 + b * factor, sum2 + c * factor, sum3 + d * factor
                column_sums[k, j] += a * left0 + b * left1 + c * left2 + d * left3
            row_sums[k, i], row_sums[k, i + 1], row_sums[k, i + 2], row_sums[k, i + 3] = sum0, sum1, sum2, sum3
