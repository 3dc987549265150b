"""Explaining why a word's best marking beats the second best."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.models.base.explanation import feature_table
from bigkpca.models.tagger.features import CROSSED, END, NEXT, PADDING, SITE, START, TEMPLATES, TIERS, Sites, Template
from bigkpca.models.tagger.labels import outputs_of
from bigkpca.models.tagger.model import SiteModel

_BLOCK_SITES = 32_768
_MAX_SITES = 8
_CONTEXT = 8
_DISTANCES = ("", "nuclei before", "nuclei after", "symbols before", "symbols after")


@dataclass(frozen=True, eq=False)
class Contrast:
    """The open sites (`places`) of one word at which its two best markings differ, with their features' `slots`.

    `slots` is (n_places, n_views, n_features).
    `signs` (n_places, n_outputs) is 1 for a mark that only the best has, and −1 for one that only the next best has.
    """

    model: SiteModel
    word: Sites
    places: np.ndarray
    slots: np.ndarray
    signs: np.ndarray

    @classmethod
    def of(cls, model: SiteModel, word: Sites) -> "Contrast":
        best, next_best = model.inventory.outputs[model.lattice(word).best(2)[0]].astype(int)
        differing = (best != next_best).any(axis=1) & model.inventory.open_sites(word.words)
        places, slots = (found[:_MAX_SITES] for found in model.slots(word, np.arange(1), differing))
        return cls(model, word, places, slots, (best - next_best)[places])

    def features(self, given: Sequence[str], join: Callable[[list[str]], str]) -> pl.DataFrame:
        """List what each feature adds to the best marking's lead. `given` names the word's given values."""
        symbols, marks = self.word.words[0], outputs_of(self.model.inventory.labels)[0]
        names, weights = [], []
        for at, output in zip(*np.nonzero(self.signs), strict=True):
            site, sign = int(self.places[at]), self.signs[at, output]
            where = join([*symbols[:site][-_CONTEXT:], "_", *symbols[site:][:_CONTEXT]])
            claim = f"{'mark' if sign > 0 else 'no'} {marks[output]} at {where}"
            names += [f"{claim}: {name}" for name in feature_names(symbols, site, self.word.nuclei, given, join)]
            # A feature that both markings have, only at different sites, makes no difference.
            differs = np.tensordot(self.signs[:, output], self.slots == self.slots[at], 1) != 0
            entries = differs * self.model.table[self.slots[at], output]
            weights += (sign * self.model.units_of(self.slots[at]) @ entries).tolist()
        return feature_table(names, weights)

    def exemplars(self, training: Sites, duals: np.ndarray) -> np.ndarray:
        """Return each training word's share of that lead: its sites' duals times the number of features in common.

        `duals` is (n_sites, n_views, n_outputs).
        """
        shares, supporting = np.zeros(len(duals)), np.count_nonzero(duals, axis=(1, 2)) > 0
        for rows in training.blocks(np.arange(len(training.words)), _BLOCK_SITES):
            found, slots = self.model.slots(training, rows, supporting)
            for own, signs in zip(self.slots, self.signs, strict=True):
                shares[found] += ((slots == own).sum(axis=2) * (duals[found] @ signs)).mean(axis=1)
        return np.add.reduceat(shares, training.firsts[:-1])


def feature_names(
    word: list[str], site: int, nuclei: Container[str], given: Sequence[str], join: Callable[[list[str]], str]
) -> list[str]:
    """Name each column of `Sites.slots` for one site. `_` is the site, `#` an edge, and `…` a gap of any length."""
    respelt = [
        word,
        ["V" if symbol in nuclei else "C" for symbol in word],
        ["V" if symbol in nuclei else symbol for symbol in word],
        [symbol if symbol in nuclei else "" for symbol in word],
    ]
    before, after = (sum(symbol in nuclei for symbol in side) for side in (word[:site], word[site:]))
    distances = 0, before, after, site, len(word) - site
    following = next((at for at in range(site, len(word)) if word[at] in nuclei), len(word))
    anchors = {SITE: site, NEXT: following, START: 0, END: len(word)}

    def name(template: Template) -> str:
        tier = respelt[template.tier]
        padded = ["#"] * PADDING + [symbol for symbol in tier if symbol] + ["#"] * PADDING
        start, stop = (PADDING + sum(map(bool, tier[: anchors[anchor]])) for anchor in (template.start, template.stop))
        left, right = padded[start - template.left : start], padded[start : stop + template.right]
        pattern = {
            SITE: [*left, "_", *right],
            NEXT: ["_", "…", *left, "(", *right[:1], ")", *right[1:]],
            START: ["#", *right, "…", "_"],
            END: ["_", "…", *left, "#"],
        }[template.start]
        distance = f", {_DISTANCES[template.distance]}: {distances[template.distance]}" if template.distance else ""
        return f"{TIERS[template.tier]} {join(pattern)}{distance}"

    return [*map(name, TEMPLATES), *(f"{name(template)}, {value}" for value in given for template in CROSSED)]
