"""Finding the names of features, whose keys are only hashes."""

import numpy as np
import polars as pl

from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.items import Items
from bigkpca.kernels.vocabulary import Vocabulary

_ROWS_AT_ONCE = 2048


def feature_names(kernel: Kernel, items: Items, keys: np.ndarray) -> pl.Series:
    """The name of each of some distinct keys, read from the first item that has it."""
    vocabulary, names = Vocabulary(keys), np.full(len(keys), "", object)
    # The last entry stands for all features that are not asked for.
    named = np.arange(len(keys) + 1) == len(keys)
    for start in range(0, len(items), _ROWS_AT_ONCE):
        some = items.take(slice(start, start + _ROWS_AT_ONCE))
        bags = kernel.features(some)
        columns = vocabulary.columns(bags.keys)
        if len(new := np.flatnonzero(~named[columns])):
            firsts = new[np.unique(columns[new], return_index=True)[1]]
            some = some.take(np.unique(np.searchsorted(bags.offsets, firsts, side="right") - 1))
            columns = vocabulary.columns(kernel.features(some).keys)
            new = ~named[columns]
            names[columns[new]], named[columns] = np.array(kernel.names(some), object)[new], True
    return pl.Series(names.tolist(), dtype=pl.String)
