"""The tagger as a method of `markup`, which a job chooses by `output = "edits"`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.errors import UserError
from bigkpca.kernels.columns import Column
from bigkpca.kernels.items import Items
from bigkpca.lexicon.blocks import Blocks
from bigkpca.models.base.explanation import Explanation, exemplar_table
from bigkpca.models.base.method import Method, Predictor, Ranking
from bigkpca.models.base.trials import Trial
from bigkpca.models.tagger.constraints import Constraints
from bigkpca.models.tagger.explanation import Contrast
from bigkpca.models.tagger.features import BLOCK_SITES, Sites, features_per_site
from bigkpca.models.tagger.labels import LabelledWords, MarkWriter, outputs_of
from bigkpca.models.tagger.lattice import Lattice
from bigkpca.models.tagger.model import SiteInventory, SiteModel
from bigkpca.models.tagger.training import TrainingSet, WholeOptimizer, table_bits
from bigkpca.optim.calibration import Calibration
from bigkpca.optim.epochs import convergence_warning, describe_training, set_aside
from bigkpca.optim.quantization import quantized
from bigkpca.preprocessing.columns import WEIGHT

MAX_MARKS = 64
_MAX_LABELS = 512
_NODES = ("closed", "moves", "costs")
_SECONDS_PER_WEIGHT, _SECONDS_PER_SITE = 2e-8, 1.7e-6  # The first is for training, and the second for prediction.
_MAX_RANKED_SITES = 2_000_000  # This bounds a word's sites times the number of answers asked for.


class Tagger(Method):
    def __init__(self, plan: Plan, trial: Trial, marks: Sequence[str]) -> None:
        super().__init__(plan, trial)
        self.marks, self.given = tuple(marks), self.job.lexicon.given
        self._sites_per_word: float = plan.fact(
            "sites a word", lambda table: _mean_sites(self.rows.of(table.blocks.spread(2000)))
        )

    def fit_cost(self) -> Cost:
        sites, marks = self.site_count, len(self.marks)
        seconds = _SECONDS_PER_WEIGHT * sites * features_per_site(len(self.given)) * (1 + marks)
        # Most weights and duals are 0, so they compress to half or less.
        disk = (self.table_size + sites * marks) / 2
        return Cost(seconds, 1e8 + 6 * self.table_size + sites * (45 + 7 * marks), disk)

    def predict_cost(self) -> Cost:
        return Cost(_SECONDS_PER_SITE * self._sites_per_word, 5e7 + self.table_size)

    @property
    def site_count(self) -> float:
        """About how many sites the training rows have."""
        return self.trial.training.count * self._sites_per_word

    @property
    def table_size(self) -> int:
        features = self.site_count / 2 * features_per_site(len(self.given))
        return len(self.marks) << table_bits(features, len(self.marks))

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        name, (training, writer, aside) = self.trial.name, self.training_set(Blocks.of(lexicon))
        optimizer = WholeOptimizer(training, self.keys)
        fit = optimizer.fit(part, aside)
        table, unit = quantized(optimizer.solution.table)
        write_inventory(part.store, name, training.inventory, unit=unit)
        part.store.write(f"{name}/sites/table", table)
        part.store.write_document(f"{name}/fit", fit | {"joined": writer.joined})
        if self.trial.training.fold is None:
            part.store.write(f"{name}/duals", optimizer.solution.duals.astype(np.float16))

    def training_set(self, rows: Blocks) -> tuple[TrainingSet, MarkWriter, np.ndarray]:
        """Label the training rows, learn how they are written, and mark those that are set aside, (n_rows,)."""
        spelling, weights = self.rows.spelling, rows.per_row(lambda weights: weights, WEIGHT)
        marked = LabelledWords.of_blocks(rows.map(spelling.split, self.target), self.marks)
        _require_learnable(marked, self.target)
        given = np.concatenate([self.given_keys(self.rows.of(frame)) for frame in rows.select(WEIGHT, *self.given)])
        training = TrainingSet(marked, given, weights, SiteInventory.of(marked))
        aside = set_aside(pl.Series(rows.hashes(self.rows.input)))
        return training, MarkWriter.of(spelling, rows.series(self.target)), aside

    def read_model(self, store: Store) -> SiteModel:
        name = self.trial.name
        unit = store.document(f"{name}/sites")["unit"]
        return SiteModel(read_inventory(store, name), store.read(f"{name}/sites/table"), (unit,))

    def read_duals(self, store: Store, model: SiteModel, training: Sites) -> np.ndarray:
        """Read the duals of the `training` rows' sites, (n_sites, n_views, n_outputs)."""
        return store.read(f"{self.trial.name}/duals").astype(np.float32)[:, None]

    def given_keys(self, items: Items) -> np.ndarray:
        """Hash each item's value in each given column, (n_items, n_given)."""
        keys = np.empty((len(items), len(self.given)), np.uint64)
        for at, column in enumerate(self.given):
            keys[:, at] = Column(column).features(items).keys
        return keys

    def load(self, store: Store) -> Predictor:
        return _SitePredictor(self, store)

    def summary(self, store: Store, names: list[str]) -> list[str]:
        nuclei = store.document(f"{names[0]}/sites")["nuclei"]
        lines = [
            f"Marks found: {' '.join(self.marks)}",
            f"Symbols taken as the nuclei of syllables: {' '.join(nuclei) or 'none'}",
        ]
        return lines + convergence_warning([store.document(f"{name}/fit") for name in names])

    def training_log(self, store: Store, names: list[str]) -> list[str]:
        return describe_training([store.document(f"{name}/fit") for name in names], self.keys)


def write_inventory(store: Store, name: str, inventory: SiteInventory, **further: Any) -> None:
    """Write the document `sites` of the model `name`, with any `further` entries, and the inventory's arrays."""
    entries = {"labels": inventory.labels, "nuclei": sorted(inventory.nuclei), "symbols": inventory.symbols}
    store.write_document(f"{name}/sites", entries | further)
    for node, values in zip(_NODES, (inventory.closed, *inventory.constraints), strict=True):
        store.write(f"{name}/sites/{node}", values)


def read_inventory(store: Store, name: str) -> SiteInventory:
    entries = store.document(f"{name}/sites")
    closed, *constraints = (store.read(f"{name}/sites/{node}") for node in _NODES)
    labels, nuclei = tuple(map(tuple, entries["labels"])), frozenset(entries["nuclei"])
    return SiteInventory(labels, nuclei, Constraints(*constraints), entries["symbols"], closed)


def _mean_sites(items: Items) -> float:
    return float(items.words.lengths.mean()) + 1


def _require_learnable(marked: LabelledWords, target: str) -> None:
    if len(marked.labels) == 1:
        raise UserError(f'No training row has a mark in "{target}". Give more marked words, or hold fewer out.')
    if len(marked.labels) > _MAX_LABELS or len(outputs_of(marked.labels)[0]) > MAX_MARKS:
        raise UserError(
            f'"{target}" has too many different runs of marks between two symbols. The limit is {_MAX_LABELS} runs, '
            f'made of {MAX_MARKS} marks, counting repeats. For freer changes, use task = "inflect".'
        )


class _SitePredictor(Predictor):
    def __init__(self, method: Tagger, store: Store) -> None:
        fit = store.document(f"{method.trial.name}/fit")
        self._method, self._store = method, store
        self._model = method.read_model(store)
        self._labels = self._model.inventory.labels
        self._calibration = Calibration(**fit["calibration"])
        self._writer = MarkWriter(method.rows.spelling, tuple(fit["joined"]))

    def rank(self, items: Items, top: int) -> list[Ranking]:
        if (longest := int(items.words.lengths.max(initial=1))) * top > _MAX_RANKED_SITES:
            raise UserError(f"A word of {longest:,} symbols allows a `top` of {_MAX_RANKED_SITES // longest} at most.")
        rankings: list[Ranking] = [[] for _ in range(len(items))]
        for rows, sites, lattice in self._lattices(items):
            labels, scores = lattice.best(top)
            probabilities = self._probabilities(lattice, scores)
            for rank in range(top):
                markings = LabelledWords(sites.words, self._labels, labels[rank])
                answers = list(map(self._writer.write, markings.targets()))
                for word in np.flatnonzero(np.isfinite(scores[rank])).tolist():
                    rankings[rows[word]].append((answers[word], probabilities.item(rank, word)))
        return rankings

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        """An answer gets probability 0 unless it is its word plus labels that the model knows."""
        asked, reached = self._marked(items, answers)
        probabilities, possible = np.zeros(len(items)), np.flatnonzero(reached)
        for rows, _, lattice in self._lattices(items.take(possible)):
            scores = lattice.scores(asked.take(possible[rows]).label_ids)
            probabilities[possible[rows]] = self._probabilities(lattice, scores)
        return probabilities

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        return self._marked(items, answers)[1]

    def _marked(self, items: Items, answers: Sequence[str]) -> tuple[LabelledWords, np.ndarray]:
        """Label the answers with the model's own labels, and say for each whether the model can reach it."""
        asked = LabelledWords.of(items.spelling.split(answers), self._method.marks)
        known = np.array([self._labels.index(label) if label in self._labels else -1 for label in asked.labels])
        same = np.array([word == plain for word, plain in zip(items.words, asked.words, strict=True)], bool)
        asked = LabelledWords(asked.words, self._labels, known[asked.label_ids])
        return asked, same & np.logical_and.reduceat(asked.label_ids >= 0, asked.firsts[:-1])

    def explain(self, item: Items) -> Explanation:
        method, contrast = self._method, Contrast.of(self._model, self._sites(item))
        training = method.rows.of(method.trial.training.stored_rows(self._store))
        sites = self._sites(training)
        duals = method.read_duals(self._store, self._model, sites)
        exemplars = exemplar_table(training.frame, contrast.exemplars(sites, duals))
        given = [name for column in method.given for name in Column(column).names(item)]
        return Explanation(self.rank(item, 1)[0][0][0], exemplars, contrast.features(given, item.spelling.join))

    def _sites(self, items: Items) -> Sites:
        return Sites(items.words, self._model.inventory.nuclei, self._method.given_keys(items))

    def _lattices(self, items: Items) -> Iterator[tuple[np.ndarray, Sites, Lattice]]:
        sites = self._sites(items)
        for rows in sites.blocks(np.arange(len(items)), BLOCK_SITES):
            stop_if_abandoned()
            some = sites.take(rows)
            yield rows, some, self._model.lattice(some)

    def _probabilities(self, lattice: Lattice, scores: np.ndarray) -> np.ndarray:
        """Take the softmax over all of a word's markings, times the share of words whose answer is reachable."""
        reach, temperature = self._calibration.reach, self._calibration.temperature
        return reach * np.exp(np.minimum(scores - lattice.log_partitions(temperature), 0) / temperature)
