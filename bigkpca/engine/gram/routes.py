"""Opening a Gram matrix as an operator."""

from dataclasses import replace

from bigkpca.engine.gram.block_passes import BlockPasses
from bigkpca.engine.gram.factored import Factored, Softened
from bigkpca.engine.gram.passes import Tiled
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store

GramOperator = Factored | Softened | Tiled
"""Each has a `size`, its `memory`, `matmat`, `restricted`, `functions`, and the `keys` of a readout or None."""


def open_gram(gram: Gram, part: Part, tile_cache: float = 0) -> GramOperator:
    """Open the matrix for products. Only a stage on the driver spreads them over the workers."""
    if gram.tiled:
        return Tiled(gram, part, cache_bytes=tile_cache)
    features = Factored(BlockPasses.of(gram, part))
    return features if gram.by_feature else Softened.of(features)


def without_tiles(gram: Gram, store: Store) -> Gram:
    """Switch the matrix to the streamed route if `clean` has dropped its stored tiles."""
    cleaned = gram.survey.route == "stored" and not store.has(gram.name)
    return replace(gram, survey=replace(gram.survey, route="streamed")) if cleaned else gram
