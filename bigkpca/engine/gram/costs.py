"""What each route costs. The rates are for one core."""

import numpy as np

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Cost

FLOPS = 75e9
"""Of float32 products. float64 runs at half this."""
SECONDS_PER_BYTE_READ = 0.5e-9
SECONDS_PER_BYTE_WRITTEN = 1.5e-9
_SECONDS_PER_ENTRY_MADE = 25e-9
_SECONDS_PER_ENTRY_AND_COLUMN = 0.15e-9
_SECONDS_PER_TILE = 3e-4
_SECONDS_PER_ITEM = 3e-6
_COMPRESSION = {"uint8": 0.6, "uint16": 0.35, "uint32": 0.25}


def tile_memory(gram: Gram) -> float:
    """What one thread needs to make a tile: two float64 tiles for a compound kernel, and the panels' features."""
    return 20 * gram.tile**2 + 200 * gram.tile * max(50, min(gram.survey.entries / gram.size, 2000))


def feature_memory(gram: Gram) -> float:
    """Of the whole feature matrix."""
    return (12 if gram.kernel.precise else 8) * gram.survey.entries


def reading(gram: Gram, width: float) -> Cost:
    """Of one item in a `Readout` of this width."""
    if not gram.factored:
        memory = tile_memory(gram) + 16 * width * min(gram.size, 16_384)
        return Cost(gram.size * (gram.survey.pair_seconds + 4 * width / FLOPS), memory)
    seconds = gram.survey.entries / gram.size * (2 * _SECONDS_PER_ENTRY_MADE + width * _SECONDS_PER_ENTRY_AND_COLUMN)
    return Cost(seconds, 8 * width * gram.survey.features * (2 - gram.by_feature) + 2 * gram.survey.metric[1] + 5e7)


def columns(gram: Gram, count: int, width: int) -> float:
    """The seconds to compute `count` columns of K, and to multiply them by a block of `width`."""
    return gram.size * (count * (gram.survey.pair_seconds + gram.itemsize / 2 * width / FLOPS) + _SECONDS_PER_ITEM)


def landmarks(gram: Gram, count: int, rank: int) -> Cost:
    """Of the components that `count` landmarks give in `rank` directions, with the diagonal that they are drawn by."""
    seconds = columns(gram, count, rank) + columns(gram, 128, 0) + count**2 * gram.survey.pair_seconds
    seconds += gram.itemsize * (2 * count**3 + gram.size * rank**2 / 2) / FLOPS
    memory = gram.itemsize * max(7 * count**2, 10_000 * count + 50_000 * rank) + 40 * rank**2 + 64 * gram.size
    return Cost(seconds, memory, optional_memory=gram.itemsize * gram.size * rank)


def filling(gram: Gram) -> Cost:
    """Of computing and storing every tile."""
    pairs = gram.size * (gram.size + gram.tile) / 2
    size = pairs * np.dtype(gram.survey.dtype).itemsize
    return Cost(
        seconds=pairs * gram.survey.pair_seconds
        + size * SECONDS_PER_BYTE_WRITTEN
        + 10 * _SECONDS_PER_TILE * gram.tiles,
        memory=tile_memory(gram),
        disk=size * _COMPRESSION.get(gram.survey.dtype, 1.0) + 8192 * gram.tiles,
    )


def products(gram: Gram, passes: float, width: int) -> Cost:
    """Of opening the operator and multiplying it by so many blocks."""
    survey = gram.survey
    if gram.factored:
        # On the rows, a product uses X twice.
        listings = 1 + (1 - survey.held) * passes * (2 - gram.by_feature)
        terms = passes * max(width * gram.itemsize / 4, 20) * (survey.entries + survey.metric[0])
        seconds = survey.entries * listings * _SECONDS_PER_ENTRY_MADE + terms * _SECONDS_PER_ENTRY_AND_COLUMN
        each = (24 + 2 * gram.itemsize * width) * (1 if gram.by_feature else 3)
        return Cost(seconds, memory=feature_memory(gram) * survey.held + each * survey.features + survey.metric[1])
    stored = survey.route == "stored"
    fetch = np.dtype(survey.dtype).itemsize * SECONDS_PER_BYTE_READ if stored else survey.pair_seconds
    pairs = gram.size * (gram.size + gram.tile) / 2
    seconds = pairs * (fetch + gram.itemsize * max(width, 8) / FLOPS) + gram.tiles * _SECONDS_PER_TILE
    return Cost(passes * seconds, memory=tile_memory(gram))
