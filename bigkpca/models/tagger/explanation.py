"""Why a word's best marking beats the next best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.models.base.explanation import feature_table
from bigkpca.models.tagger.feature_names import feature_names
from bigkpca.models.tagger.features import Sites
from bigkpca.models.tagger.labels import outputs_of
from bigkpca.models.tagger.model import SiteModel

_BLOCK_SITES = 32_768
_MAX_SITES = 8
_CONTEXT = 8


@dataclass(frozen=True, eq=False)
class Contrast:
    """The open sites of one word at which its two best markings differ.

    `signs` (n_places, n_outputs) is 1 for a mark that only the best has, and −1 for one that only the next best has.
    """

    model: SiteModel
    word: Sites
    places: np.ndarray
    slots: np.ndarray
    signs: np.ndarray

    @classmethod
    def of(cls, model: SiteModel, word: Sites) -> "Contrast":
        best, next_best = model.phonology.outputs[model.lattice(word).best(2)[0]].astype(int)
        differing = (best != next_best).any(axis=1) & model.phonology.open_sites(word.words)
        places, slots = (found[:_MAX_SITES] for found in word.slots(np.arange(1), differing, model.bits))
        return cls(model, word, places, slots, (best - next_best)[places])

    def features(self, given: Sequence[str], join: Callable[[list[str]], str]) -> pl.DataFrame:
        """What each feature adds to the best marking's lead. `given` names the word's given values."""
        symbols, marks = self.word.words[0], outputs_of(self.model.phonology.labels)[0]
        names, weights = [], []
        for at, output in zip(*np.nonzero(self.signs), strict=True):
            site, sign = int(self.places[at]), self.signs[at, output]
            where = join([*symbols[:site][-_CONTEXT:], "_", *symbols[site:][:_CONTEXT]])
            claim = f"{'mark' if sign > 0 else 'no'} {marks[output]} at {where}"
            names += [f"{claim}: {name}" for name in feature_names(symbols, site, self.word.nuclei, given, join)]
            # A feature that both markings have, only at different sites, makes no difference.
            differs = self.signs[:, output] @ (self.slots == self.slots[at]) != 0
            weights += (sign * differs * self.model.unit * self.model.table[self.slots[at], output]).tolist()
        return feature_table(names, weights)

    def exemplars(self, training: Sites, duals: np.ndarray) -> np.ndarray:
        """What each training word adds to that lead, (n_words,): its sites' duals times the features they share."""
        shares, supporting = np.zeros(len(duals)), np.count_nonzero(duals, axis=1) > 0
        for rows in training.blocks(np.arange(len(training.words)), _BLOCK_SITES):
            found, slots = training.slots(rows, supporting, self.model.bits)
            for own, signs in zip(self.slots, self.signs, strict=True):
                shares[found] += (slots == own).sum(axis=1) * (duals[found] @ signs)
        return np.add.reduceat(shares, training.firsts[:-1])
