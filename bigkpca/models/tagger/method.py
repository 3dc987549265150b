"""`output = "edits"` for `markup`: score each mark at each site between symbols, and then search the whole word."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.errors import UserError
from bigkpca.kernels.columns import Column
from bigkpca.kernels.items import Items
from bigkpca.models.base.explanation import Explanation, exemplar_table
from bigkpca.models.base.method import Method, Predictor, Ranking
from bigkpca.models.base.trials import Trial
from bigkpca.models.tagger.explanation import Contrast
from bigkpca.models.tagger.features import Sites, features_per_site
from bigkpca.models.tagger.labels import Marked, outputs_of
from bigkpca.models.tagger.lattice import Lattice
from bigkpca.models.tagger.model import Phonology, SiteModel
from bigkpca.models.tagger.speller import Speller
from bigkpca.models.tagger.training import Examples, fit_sites, table_bits
from bigkpca.optim.calibration import Calibration
from bigkpca.optim.epochs import set_aside, training_summary

MAX_MARKS = 64
_MAX_LABELS = 512
_BLOCK_SITES = 8192
_MAX_RANKED_SITES = 2_000_000  # A word's sites times the alternatives asked for.


class Tagger(Method):
    def __init__(self, plan: Plan, trial: Trial, marks: Sequence[str]) -> None:
        super().__init__(plan, trial)
        self.marks, self.given = tuple(marks), self.job.lexicon.given
        self._sites_per_word: float = plan.fact("sites a word", lambda table: _mean_sites(self.rows.of(table.frame)))

    def fit_cost(self) -> Cost:
        words, marks, features = self.trial.training.count, len(self.marks), features_per_site(len(self.given))
        sites = words * self._sites_per_word
        visits = sites * (3 if self.keys.loss == "margin" else 6) / 2
        seconds = 0.05 + 7e-7 * sites + 8e-9 * visits * features * (1 + marks)
        # Most weights and duals are 0, so they compress to half or less.
        return Cost(seconds, 1e8 + 6 * self._slots + sites * (45 + 7 * marks), (self._slots + sites * marks) / 2)

    def predict_cost(self) -> Cost:
        marks, features = len(self.marks), features_per_site(len(self.given))
        return Cost(3e-6 + 1e-9 * self._sites_per_word * (10 * features + 300 * marks), 5e7 + self._slots)

    @property
    def _slots(self) -> int:
        features = self.trial.training.count * self._sites_per_word / 2 * features_per_site(len(self.given))
        return len(self.marks) << table_bits(features, len(self.marks))

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        items, name = self.rows.of(lexicon.filter(weights > 0)), self.trial.name
        targets = items.on(self.target)
        marked, speller = Marked.of(targets.words, self.marks), Speller.of(targets)
        del targets
        _require_learnable(marked, self.target)
        examples = Examples(marked, self.given_keys(items), weights[weights > 0], Phonology.of(marked))
        descent, facts = fit_sites(part, examples, self.keys, set_aside(items.frame[items.input]))
        descent.model.rounded().write(part.store, f"{name}/sites")
        part.store.write_document(f"{name}/fit", facts | {"joined": speller.joined})
        if self.trial.training.fold is None:
            part.store.write(f"{name}/duals", descent.duals.astype(np.float16))

    def given_keys(self, items: Items) -> np.ndarray:
        """(n_items, n_given)."""
        keys = np.empty((len(items), len(self.given)), np.uint64)
        for at, column in enumerate(self.given):
            keys[:, at] = Column(column).features(items).keys
        return keys

    def load(self, store: Store) -> Predictor:
        return _SitePredictor(self, store)

    def summary(self, store: Store, names: list[str]) -> list[str]:
        nuclei = store.document(f"{names[0]}/sites")["nuclei"]
        lines = [f"Marks found: {' '.join(self.marks)}", f"Taken as nuclei: {' '.join(nuclei) or 'none'}"]
        return lines + training_summary([store.document(f"{name}/fit") for name in names], self.keys)


def _mean_sites(items: Items) -> float:
    return float(items.sample(2000).words.lengths.mean()) + 1


def _require_learnable(marked: Marked, target: str) -> None:
    if len(marked.labels) == 1:
        raise UserError(f'No training row has a mark in "{target}". Give more marked words, or hold fewer out.')
    if len(marked.labels) > _MAX_LABELS or len(outputs_of(marked.labels)[0]) > MAX_MARKS:
        raise UserError(
            f'"{target}" has too many different runs of marks between two symbols. The limit is {_MAX_LABELS} runs, '
            f'made of {MAX_MARKS} marks, counting repeats. For freer changes, use task = "inflect".'
        )


class _SitePredictor(Predictor):
    def __init__(self, method: Tagger, store: Store) -> None:
        facts = store.document(f"{method.trial.name}/fit")
        self._method, self._store = method, store
        self._model = SiteModel.read(store, f"{method.trial.name}/sites")
        self._labels = self._model.phonology.labels
        self._calibration = Calibration(**facts["calibration"])
        self._speller = Speller(method.rows.spelling, tuple(facts["joined"]))

    def rank(self, items: Items, top: int) -> list[Ranking]:
        if (longest := int(items.words.lengths.max(initial=1))) * top > _MAX_RANKED_SITES:
            raise UserError(f"A word of {longest:,} symbols allows a `top` of {_MAX_RANKED_SITES // longest} at most.")
        rankings: list[Ranking] = [[] for _ in range(len(items))]
        for rows, sites, lattice in self._lattices(items):
            labels, scores = lattice.best(top)
            for at, probabilities, exist in zip(
                labels, self._chances(lattice, scores), np.isfinite(scores), strict=True
            ):
                answers = map(self._speller.spell, Marked(sites.words, self._labels, at).targets())
                for row, answer, probability, exists in zip(
                    rows.tolist(), answers, probabilities.tolist(), exist, strict=True
                ):
                    if exists:
                        rankings[row].append((answer, probability))
        return rankings

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        """An answer that is not its word with known runs of marks has no chance."""
        asked, reached = self._marked(items, answers)
        probabilities, possible = np.zeros(len(items)), np.flatnonzero(reached)
        for rows, _, lattice in self._lattices(items.take(possible)):
            probabilities[possible[rows]] = self._chances(lattice, lattice.scores(asked.take(possible[rows]).at))
        return probabilities

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        return self._marked(items, answers)[1]

    def _marked(self, items: Items, answers: Sequence[str]) -> tuple[Marked, np.ndarray]:
        """The answers under the model's labels, and whether each is its word with known runs of marks."""
        asked = Marked.of(items.spelling.split(answers), self._method.marks)
        known = np.array([self._labels.index(label) if label in self._labels else -1 for label in asked.labels])
        same = np.array([word == plain for word, plain in zip(items.words, asked.words, strict=True)], bool)
        labels = known[asked.at]
        return Marked(asked.words, self._labels, labels), same & np.logical_and.reduceat(labels >= 0, asked.firsts[:-1])

    def explain(self, item: Items) -> Explanation:
        method, contrast = self._method, Contrast.of(self._model, self._sites(item))
        lexicon = method.rows.read(self._store)
        training = lexicon.take(np.flatnonzero(method.trial.training.weights(lexicon.frame)))
        duals = self._store.read(f"{method.trial.name}/duals").astype(np.float32)
        exemplars = exemplar_table(training.frame, contrast.exemplars(self._sites(training), duals))
        given = [name for column in method.given for name in Column(column).names(item)]
        return Explanation(self.rank(item, 1)[0][0][0], exemplars, contrast.features(given, item.spelling.join))

    def _sites(self, items: Items) -> Sites:
        return Sites(items.words, self._model.phonology.nuclei, self._method.given_keys(items))

    def _lattices(self, items: Items) -> Iterator[tuple[np.ndarray, Sites, Lattice]]:
        sites = self._sites(items)
        for rows in sites.blocks(np.arange(len(items)), _BLOCK_SITES):
            stop_if_abandoned()
            some = sites.take(rows)
            yield rows, some, self._model.lattice(some)

    def _chances(self, lattice: Lattice, scores: np.ndarray) -> np.ndarray:
        temperature = self._calibration.temperature
        return self._calibration.reach * np.exp(np.minimum(scores - lattice.partitions(temperature), 0) / temperature)
