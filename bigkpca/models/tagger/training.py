"""Fitting a model of sites."""

from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from bigkpca.engine.stages.stage import Part
from bigkpca.job.keys import ModelKeys
from bigkpca.models.tagger.dual_descent import DualDescent, Objective
from bigkpca.models.tagger.features import Sites, features_per_site
from bigkpca.models.tagger.labels import Marked
from bigkpca.models.tagger.model import Phonology, SiteModel
from bigkpca.optim.calibration import Calibration
from bigkpca.optim.epochs import Errors, Schedule, ridge_of, train_to_convergence

_SCHEDULE = Schedule((4, 2, 4, 1, 1, 4, 1, 1), joining=5)
_ACTIVE_EPOCHS = (1, 3, 4, 6, 7)  # These visit only the sites near their margin.
_BLOCK_SITES = 8192
_CANDIDATES = 16


@dataclass(frozen=True, eq=False)
class Examples:
    """Training words. `given` has keys, (n_words, n_given). `weights` are positive, (n_words,)."""

    marked: Marked
    given: np.ndarray
    weights: np.ndarray
    phonology: Phonology

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.marked.take(rows), self.given[rows], self.weights[rows], self.phonology)

    @cached_property
    def sites(self) -> Sites:
        return Sites(self.marked.words, self.phonology.nuclei, self.given)

    @cached_property
    def open_sites(self) -> np.ndarray:
        return self.phonology.open_sites(self.marked.words)


def table_bits(n_features: float, n_outputs: int) -> int:
    """Room for every feature in a small lexicon. In a large one most features repeat, or never get a weight."""
    every = int(n_features).bit_length()
    return max(8, min(every, max(every - 3, 22), 24, 26 - (n_outputs - 1).bit_length()))


class SiteDescent(DualDescent):
    """Its items are the examples' sites. `duals` is what each adds to the weights of its features."""

    usual_residual = 0.04

    def __init__(self, examples: Examples, ridge: float, margin: bool) -> None:
        self._examples, outputs = examples, examples.phonology.outputs[examples.marked.at]
        shares = np.maximum(examples.weights / examples.weights.mean(), 1e-30).astype(np.float32)
        objective = Objective(outputs, np.repeat(shares, np.diff(examples.sites.firsts)), ridge, margin)
        self._open = int(examples.open_sites.sum())
        n_features = self._open * features_per_site(examples.given.shape[1])
        super().__init__(objective, 1 << table_bits(n_features, outputs.shape[1]))

    @property
    def model(self) -> SiteModel:
        return SiteModel(self._examples.phonology, self.table)

    def run_epoch(self, part: Part, rows: np.ndarray, epoch: int) -> float:
        # A block is made before its own sites are visited, and no other block changes their activity.
        wanted = self.active if epoch in _ACTIVE_EPOCHS else self._examples.open_sites
        return self._sweep_sites(part, rows, wanted, epoch, damping=1).residual

    def descend(self, part: Part, rows: np.ndarray, epoch: int, damping: float) -> Errors:
        return self._sweep_sites(part, rows, self._examples.open_sites, epoch, damping)

    def _sweep_sites(self, part: Part, rows: np.ndarray, wanted: np.ndarray, epoch: int, damping: float) -> Errors:
        sites, bits = self._examples.sites, self.model.bits
        blocks = [partial(sites.slots, block, wanted, bits) for block in sites.blocks(rows, _BLOCK_SITES)]
        distance, loss = self.sweep(part, blocks, epoch, damping) / max(self._open * self.table.shape[1], 1)
        return Errors(distance, np.sqrt(loss))


def fit_sites(part: Part, examples: Examples, keys: ModelKeys, aside: np.ndarray) -> tuple[SiteDescent, dict[str, Any]]:
    """The trained descent, and what the document `fit` says of it."""
    ridge = ridge_of(keys, features_per_site(0))
    descent, judges = SiteDescent(examples, ridge, keys.loss == "margin"), examples.take(np.flatnonzero(aside))
    outcome = train_to_convergence(
        part, descent, _SCHEDULE, keys, aside, lambda: asdict(_calibrate(descent.model, judges))
    )
    return descent, {"ridge": ridge, "calibration": outcome.pop("judged"), **outcome}


def _calibrate(model: SiteModel, judges: Examples) -> Calibration:
    scores = np.empty((len(judges.weights), _CANDIDATES))
    right = np.empty(scores.shape, bool)
    for rows in judges.sites.blocks(np.arange(len(scores)), _BLOCK_SITES):
        some = judges.take(rows)
        labels, best = model.lattice(some.sites).best(_CANDIDATES)
        scores[rows] = best.T
        right[rows] = np.logical_and.reduceat(labels == some.marked.at, some.sites.firsts[:-1], axis=1).T
    return Calibration.fit(scores, right)
