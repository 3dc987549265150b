"""Training the tagger's weights by epochs."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from bigkpca.engine.stages.checkpoint import State
from bigkpca.engine.stages.stage import Part
from bigkpca.job.keys import ModelKeys
from bigkpca.models.tagger.dual_descent import Objective, Solution, coordinate_steps
from bigkpca.models.tagger.features import BLOCK_SITES, Sites, features_per_site
from bigkpca.models.tagger.labels import LabelledWords
from bigkpca.models.tagger.model import SiteInventory, SiteModel
from bigkpca.optim.calibration import Calibration
from bigkpca.optim.epochs import Errors, Schedule, ridge_of, train_to_convergence

_SCHEDULE = Schedule((4, 2, 4, 1, 1, 4, 1, 1), joining=5)
_ACTIVE_EPOCHS = (1, 3, 4, 6, 7)  # These epochs visit only the active set, the sites near their margin.
_CANDIDATES = 16  # The calibration sees so many markings of each word.


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled words, with the keys of their `given` values, (n_words, n_given), and positive `weights`."""

    marked: LabelledWords
    given: np.ndarray
    weights: np.ndarray
    inventory: SiteInventory

    def take(self, rows: np.ndarray) -> "TrainingSet":
        return TrainingSet(self.marked.take(rows), self.given[rows], self.weights[rows], self.inventory)

    @cached_property
    def sites(self) -> Sites:
        return Sites(self.marked.words, self.inventory.nuclei, self.given)

    @cached_property
    def open_sites(self) -> np.ndarray:
        return self.inventory.open_sites(self.marked.words)


def table_bits(n_features: float, n_outputs: int) -> int:
    """Size the hash table: a slot for each feature of a small lexicon, and fewer in a large one, where most repeat."""
    every = int(n_features).bit_length()
    return max(8, min(every, max(every - 3, 22), 24, 26 - (n_outputs - 1).bit_length()))


class SiteOptimizer:
    """Adapts dual coordinate descent to the epoch driver. The driver's rows are words, and the items are sites."""

    usual_residual = 0.04

    def __init__(self, training: TrainingSet, ridge: float, margin: bool) -> None:
        self._training, outputs = training, training.inventory.outputs[training.marked.label_ids]
        shares = np.maximum(training.weights / training.weights.mean(), 1e-30).astype(np.float32)
        self._objective = Objective(outputs, np.repeat(shares, np.diff(training.sites.firsts)), float(ridge), margin)
        self._n_open = int(training.open_sites.sum())
        n_features = self._n_open * features_per_site(training.given.shape[1])
        self.solution = Solution.zeros(self._objective, 1 << table_bits(n_features, outputs.shape[1]))

    @property
    def model(self) -> SiteModel:
        return SiteModel(self._training.inventory, self.solution.table)

    def state(self) -> State:
        return self.solution._asdict()

    def restore(self, state: State) -> None:
        self.solution = Solution(state["table"], state["duals"], state["active"])

    def run_epoch(self, part: Part, rows: np.ndarray, epoch: int) -> float:
        # Threads read `active` ahead of the updates. That is safe, since only a site's own block changes its entry.
        wanted = self.solution.active if epoch in _ACTIVE_EPOCHS else self._training.open_sites
        return self.sweep(part, rows, wanted, epoch, damping=1).residual

    def descend(self, part: Part, rows: np.ndarray, epoch: int, damping: float) -> Errors:
        return self.sweep(part, rows, self._training.open_sites, epoch, damping)

    def sweep(self, part: Part, rows: np.ndarray, wanted: np.ndarray, epoch: int, damping: float) -> Errors:
        """Other threads hash the features. This one learns from them in order, so timing cannot change the result."""
        sites, bits, random = self._training.sites, self.model.bits, np.random.default_rng(epoch)
        blocks, sums = sites.blocks(rows, BLOCK_SITES), np.zeros(2)
        damping = float(damping) if damping > 1 else 0.0
        # Hashing is about as fast as learning, so two threads keep this one busy.
        hashed = part.threads.map(lambda block: sites.slots(block, wanted, bits), blocks, 2)
        for number, (items, slots) in enumerate(hashed):
            part.progress(number / len(blocks))
            order = random.permutation(len(items))
            sums += coordinate_steps(items, slots, order, self._objective, damping, self.solution)
        residual, loss = sums / max(self._n_open * self.solution.table.shape[1], 1)
        return Errors(residual, np.sqrt(loss))


def fit_sites(part: Part, training: TrainingSet, keys: ModelKeys, aside: np.ndarray) -> tuple[SiteOptimizer, dict]:
    """Train, calibrating on the words `aside`. Return the optimizer, and the entries of the document `fit`."""
    ridge = ridge_of(keys, features_per_site(0))
    optimizer, held_out = SiteOptimizer(training, ridge, keys.loss == "margin"), training.take(np.flatnonzero(aside))
    outcome = train_to_convergence(
        part, optimizer, _SCHEDULE, keys, aside, lambda: asdict(_calibrate(optimizer.model, held_out))
    )
    return optimizer, {"ridge": ridge, "calibration": outcome.pop("judged"), **outcome}


def _calibrate(model: SiteModel, held_out: TrainingSet) -> Calibration:
    scores = np.empty((len(held_out.weights), _CANDIDATES))
    right = np.empty(scores.shape, bool)
    for rows in held_out.sites.blocks(np.arange(len(scores)), BLOCK_SITES):
        some = held_out.take(rows)
        labels, best = model.lattice(some.sites).best(_CANDIDATES)
        scores[rows] = best.T
        right[rows] = np.logical_and.reduceat(labels == some.marked.label_ids, some.sites.firsts[:-1], axis=1).T
    return Calibration.fit(scores, right)
