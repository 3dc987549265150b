"""The lexicon's words that are most like a given one."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from bigkpca.engine.stages.tall import row_blocks
from bigkpca.errors import UserError
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import beside
from bigkpca.models.kpca.inference import Space
from bigkpca.preprocessing.columns import users_columns
from bigkpca.strings.top_k import top_k

_BLOCK = 8192

Products = Iterator[tuple[np.ndarray, np.ndarray, float]]
"""For each block of rows, the inner products of each row with the word and with itself, and of the word with itself."""


def neighbours(lexicon: Items, item: Items, measure: Kernel | Space, top: int) -> pl.DataFrame:
    """The `top` rows of the lexicon by `similarity` to `item`, which is the cosine, with their `distance`.

    Both are taken under a kernel, or within the components of a space.
    """
    return closest(lexicon.frame, similarities(lexicon, item, measure), top)


def closest(lexicon: pl.DataFrame, found: pl.DataFrame, top: int) -> pl.DataFrame:
    """Select the `top` rows of the lexicon by the column `similarity` of `found`, and join the two tables."""
    if top < 1:
        raise UserError(f"`top` must be at least 1, not {top}.")
    rows = top_k(found["similarity"].to_numpy().round(12), top)
    return beside(users_columns(lexicon)[rows], found[rows])


def similarities(lexicon: Items, item: Items, measure: Kernel | Space) -> pl.DataFrame:
    """Compute every row's cosine `similarity` to the item, and its Euclidean `distance` from it."""
    return compared(_in_components(measure, item) if isinstance(measure, Space) else _in_kernel(measure, lexicon, item))


def compared(blocks: Products) -> pl.DataFrame:
    """Turn inner products into the columns `similarity`, which is the cosine, and `distance`."""
    cosines, distances = [], []
    for shared, theirs, own in blocks:
        lengths = np.sqrt(theirs * own)
        cosines.append(np.divide(shared, lengths, out=np.zeros(len(shared)), where=lengths > 0).clip(-1, 1))
        distances.append(np.sqrt(np.maximum(theirs + own - 2 * shared, 0)))
    return pl.DataFrame({"similarity": np.concatenate(cosines), "distance": np.concatenate(distances)})


def leading(space: Space, count: int) -> Space:
    """Restrict a space to its first `count` components."""
    if not 1 <= count <= len(space.values):
        raise UserError(f"The run has {len(space.values):,} components, so ask for 1 to that many, not {count:,}.")
    return Space(space.store, space.name, space.gram, space.weights, count)


def _in_kernel(kernel: Kernel, lexicon: Items, item: Items) -> Products:
    word = kernel.encode(item)
    own = float(kernel.diagonal(word)[0])
    for start in range(0, len(lexicon), _BLOCK):
        block = kernel.encode(lexicon.take(slice(start, start + _BLOCK)))
        yield kernel.tile(word, block, np.float64)[0], kernel.diagonal(block), own


def _in_components(space: Space, item: Items) -> Products:
    point = space.project(item)[0].astype(np.float64)
    return products(point, (b for _, b in row_blocks(space.store, f"{space.name}/coordinates", slice(len(point)))))


def products(point: np.ndarray, blocks: Iterator[np.ndarray]) -> Products:
    """Compute the `Products` of a point (k,) in float64 with blocks of points (n_rows, k)."""
    for block in blocks:
        yield block @ point, np.einsum("ij,ij->i", block, block, dtype=np.float64), float(point @ point)
