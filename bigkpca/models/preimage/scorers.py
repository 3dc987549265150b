"""Scoring edits under any kernel, by spelling each edited word out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bigkpca.errors import UserError
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.items import Items
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import Words
from bigkpca.models.kpca.readout import kernel_times
from bigkpca.models.preimage.moves import SingleEdits

LONGEST_WORD = 300  # Spelling out all edits of a word takes time that is quadratic in its length.
_EDITS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class FeatureScorer:
    """Scores against explicit points, `targets` (n_points, n_features). Point i takes its other columns from item i."""

    kernel: Kernel
    items: Items
    vocabulary: Vocabulary
    targets: np.ndarray

    def distances(self, words: Words, points: np.ndarray, edits: SingleEdits) -> np.ndarray:
        distances = np.empty(len(edits.words))
        for some, owners, candidates in _spelt_out(self.items, words, points, edits):
            local = Vocabulary()
            rows = local.rows(self.kernel.features(candidates), add=True)
            columns = self.vocabulary.columns(local.keys)[rows.columns]
            row = np.repeat(np.arange(rows.height), np.diff(rows.offsets))
            products = np.where(columns < 0, 0, self.targets[owners[row], columns]) * rows.values
            distances[some] = rows.squared_norms() - 2 * np.bincount(row, products, rows.height)
        return distances


@dataclass(frozen=True, eq=False)
class PairwiseScorer:
    """Scores against implicit points, Σⱼ `zeta[i, j]` φ(`exemplars[j]`), by comparing each edit with each exemplar."""

    kernel: Kernel
    items: Items
    exemplars: Items
    zeta: np.ndarray

    def distances(self, words: Words, points: np.ndarray, edits: SingleEdits) -> np.ndarray:
        distances = np.empty(len(edits.words))
        for some, owners, candidates in _spelt_out(self.items, words, points, edits):
            present, column = np.unique(owners, return_inverse=True)
            products = kernel_times(self.kernel, candidates, self.exemplars, self.zeta[present].T)
            own = self.kernel.diagonal(self.kernel.encode(candidates))
            distances[some] = own - 2 * products[np.arange(len(owners)), column]
        return distances


def _spelt_out(
    items: Items, words: Words, points: np.ndarray, edits: SingleEdits
) -> Iterator[tuple[slice, np.ndarray, Items]]:
    if words.lengths.max(initial=0) > LONGEST_WORD:
        raise UserError(f"Under this kernel, pre-images are found for words of up to {LONGEST_WORD} symbols.")
    for start in range(0, len(edits.words), _EDITS_AT_ONCE):
        some = slice(start, start + _EDITS_AT_ONCE)
        owners = points[edits.words[some]]
        yield some, owners, items.take(owners).with_words(edits.take(some).apply(words))
