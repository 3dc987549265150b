import numpy as np
import pytest

from bigkpca.engine.gram.tile_products import add_tile_products, times, transpose_times
from bigkpca.engine.gram.tiles import TileCache


@pytest.mark.parametrize("width", [1, 3, 17])
@pytest.mark.parametrize("height", [1, 8, 263])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_products_with_a_tile_and_its_transpose_agree_with_numpy(dtype, height, width):
    rng = np.random.default_rng(0)
    tile = rng.integers(0, 300, (height, 50)).astype(dtype)[:, :37]
    right, left = (rng.integers(-3, 4, (size, width)).astype(np.float32) for size in (37, height))
    total, mirrored = np.ones_like(left), np.ones_like(right)
    add_tile_products(tile, right, total, (left, mirrored))
    np.testing.assert_array_equal(total, 1 + tile @ right)
    np.testing.assert_array_equal(mirrored, 1 + tile.T @ left)
    np.testing.assert_array_equal(times(tile.astype(np.float32), right), tile @ right)
    np.testing.assert_array_equal(transpose_times(tile.astype(np.float32), left), tile.T @ left)


def test_a_cache_keeps_the_tiles_that_fit_although_their_buffer_is_reused():
    buffer, fetched, cache = np.empty((10, 10), np.uint16), [], TileCache(350)

    def fetch(row, column):
        fetched.append(column)
        buffer[:] = column
        return buffer

    for column in [7, 300, 9] * 2:
        assert (cache.get(fetch, 0, column) == column).all()
    assert fetched == [7, 300, 9, 9]
