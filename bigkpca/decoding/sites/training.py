"""Fitting a model of sites.

A few training words sit out the first epochs. They choose the ridge and calibrate the probabilities, and then they
join in, so one fit serves for both.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

import numpy as np

from bigkpca.decoding.sites.labels import Marked
from bigkpca.decoding.sites.model import Phonology, SiteModel
from bigkpca.kernels.sites import Sites, features_a_site
from bigkpca.learning.calibration import Calibration
from bigkpca.learning.dual_descent import DualDescent, Objective
from bigkpca.stages.stage import Part

EPOCHS = 8
RIDGES = (8.0, 3.0, 20.0)
"""The first stands unless another is clearly better."""
PILOT_WORDS = 4000
_JOINING = 5  # The epoch in which the words that sat out join in.
_FULL_EPOCHS = (0, 2, _JOINING)  # The others visit only the sites near their margin.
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


@dataclass(frozen=True, eq=False)
class Fit:
    model: SiteModel
    duals: np.ndarray
    """What each training site adds to the weights of its features, (n_sites, n_outputs)."""
    ridge: float
    calibration: Calibration


def table_bits(n_features: float, n_outputs: int) -> int:
    """Room for every feature in a small lexicon. In a large one most features repeat, or never get a weight."""
    every = int(n_features).bit_length()
    return max(8, min(every, max(every - 3, 22), 24, 26 - (n_outputs - 1).bit_length()))


def train(part: Part, examples: Examples, aside: np.ndarray, ridge: float | None, margin: bool) -> Fit:
    """`aside` (n_words,) says which words sit out at first."""
    random = np.random.default_rng(0)
    early = np.flatnonzero(~aside)
    judges = examples.take(random.permutation(np.flatnonzero(aside))[:PILOT_WORDS])
    if ridge is None:
        pilot = examples.take(random.permutation(early)[:PILOT_WORDS])
        ridge = _choose_ridge(replace(part, report=lambda share: None), pilot, judges, margin)
    descent = _descent(examples, ridge, margin)
    for epoch, step in descent.epochs(part, EPOCHS):
        if epoch == _JOINING:
            scores, right = _judge(SiteModel(examples.phonology, descent.table), judges, _CANDIDATES)
            descent.notes = asdict(Calibration.fit(scores, right))
        _sweep(step, descent, examples, early if epoch < _JOINING else np.arange(len(aside)), epoch)
    model = SiteModel(examples.phonology, descent.table).rounded()
    return Fit(model, descent.duals, ridge, Calibration(**descent.notes))


def _descent(examples: Examples, ridge: float, margin: bool) -> DualDescent:
    outputs = examples.phonology.outputs[examples.marked.at]
    shares = np.maximum(examples.weights / examples.weights.mean(), 1e-30).astype(np.float32)
    objective = Objective(outputs, np.repeat(shares, np.diff(examples.sites.firsts)), ridge, margin)
    n_features = int(examples.open_sites.sum()) * features_a_site(examples.given.shape[1])
    return DualDescent(objective, 1 << table_bits(n_features, outputs.shape[1]))


def _sweep(part: Part, descent: DualDescent, examples: Examples, rows: np.ndarray, epoch: int) -> None:
    sites, bits = examples.sites, len(descent.table).bit_length() - 1
    # A block is made before its own sites are visited, and no other block changes their activity.
    wanted = examples.open_sites if epoch in _FULL_EPOCHS else descent.active
    blocks = sites.blocks(np.random.default_rng(epoch).permutation(rows), _BLOCK_SITES)
    descent.sweep(part, [partial(sites.slots, block, wanted, bits) for block in blocks], epoch)


def _choose_ridge(part: Part, pilot: Examples, judges: Examples, margin: bool) -> float:
    """Fit a small sample under each ridge, and compare the words that each gets right by a sign test."""
    alone = replace(part, threads=replace(part.threads, slots=1))

    def right_under(ridge: float) -> np.ndarray:
        descent = _descent(pilot, ridge, margin)
        for epoch in range(_JOINING):
            _sweep(alone, descent, pilot, np.arange(len(pilot.weights)), epoch)
        return _judge(SiteModel(pilot.phonology, descent.table), judges, 1)[1][:, 0]

    right = np.array(list(part.threads.map(right_under, RIDGES)), int)
    gains = right - right[0]
    evidence = gains.sum(axis=1) / np.sqrt(np.maximum(np.abs(gains).sum(axis=1), 1))
    return RIDGES[int(evidence.argmax())] if evidence.max() > 2 else RIDGES[0]


def _judge(model: SiteModel, judges: Examples, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The scores of each word's best markings, and whether each is the word's own: both (n_words, top)."""
    scores, right = np.empty((len(judges.weights), top)), np.empty((len(judges.weights), top), bool)
    for rows in judges.sites.blocks(np.arange(len(scores)), _BLOCK_SITES):
        some = judges.take(rows)
        labels, best = model.lattice(some.sites).best(top)
        scores[rows] = best.T
        right[rows] = np.logical_and.reduceat(labels == some.marked.at, some.sites.firsts[:-1], axis=1).T
    return scores, right & np.isfinite(scores)
