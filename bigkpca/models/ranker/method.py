"""The method of `classify` and `inflect`: learn loadings for the parts of answers, then rank candidates by them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import polars as pl

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.kernels.items import Items
from bigkpca.models.base.explanation import Explanation, contributions, exemplar_table, feature_table
from bigkpca.models.base.method import Method, Predictor, Ranking
from bigkpca.models.base.targets import HeldOut
from bigkpca.models.base.trials import Trial
from bigkpca.models.kpca.regression import PASSES
from bigkpca.models.kpca.spectrum import expected_passes
from bigkpca.models.ranker.answers import Answers, Scale, TrainingSet
from bigkpca.models.ranker.learner import Learner, Loadings
from bigkpca.models.ranker.margin import Margin
from bigkpca.models.ranker.squared import AllComponents, SomeComponents
from bigkpca.optim.calibration import Calibration

_LOADINGS_AT_ONCE = 1_000_000
_MIN_TO_CALIBRATE = 20
_USUAL_CALIBRATION = Calibration(temperature=0.2)

Witness = Callable[[np.ndarray, list[Ranking]], None]
"""Is shown the rows that were set aside, ascending, and their rankings from before they joined in."""


class Candidates(Method):
    """A subclass says what the answers are: classes, or edits."""

    def __init__(self, plan: Plan, trial: Trial, scale: Scale) -> None:
        super().__init__(plan, trial)
        self.scale, count = scale, self.keys.components
        self.gram = plan.gram(self.keys, expected_passes(count) if isinstance(count, int) else 3 * PASSES)
        self.learner: Learner
        if self.keys.loss == "margin":
            self.learner = Margin(trial, self.gram, scale)
        elif isinstance(count, int):
            self.learner, self.spectra = SomeComponents(trial, self.gram, scale), [(self.gram, count)]
        else:
            self.learner, self.runs_on_driver = AllComponents(trial, self.gram, scale), self.gram.tiled

    @abstractmethod
    def training_set(self, part: Part, items: Items, targets: list[str]) -> TrainingSet:
        """Find the answers that some training rows make possible."""

    @abstractmethod
    def answers(self, store: Store, name: str) -> Answers:
        """Those that were saved as `name`."""

    def fit_cost(self) -> Cost:
        cost, scale, size = self.learner.fit_cost(), self.scale, self.trial.training.count
        memory = cost.memory + 300 * size + scale.memory
        return Cost(cost.seconds + size * scale.seconds, memory, cost.disk, cost.optional_memory)

    def predict_cost(self) -> Cost:
        cost = self.learner.predict_cost()
        return Cost(cost.seconds + self.scale.seconds, cost.memory)

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray, witness: Witness | None = None) -> None:
        items, name = self.rows.of(lexicon), self.trial.name
        known = items.take(np.flatnonzero(weights))
        training_set = self.training_set(part.step("answers", 0, 0.2), known, known.texts(self.target))
        training_set.answers.save(part.store, f"{name}/answers")
        part.store.write_document(f"{name}/answers", {"caps": training_set.caps})
        judge = partial(self._calibrate, training_set, items, np.flatnonzero(weights), witness)
        calibration = self.learner.fit(part.step("loadings", 0.2, 1), items, weights, training_set, judge)
        part.store.write_document(f"{name}/calibration", asdict(calibration))

    def _calibrate(
        self, training_set: TrainingSet, lexicon: Items, known: np.ndarray, witness: Witness | None, held_out: HeldOut
    ) -> Calibration:
        items = lexicon.take(held_out.rows)
        found = training_set.answers.shortlist(items, _evidence(held_out.scores, self.learner))
        right = np.zeros(found.scores.shape, bool)
        for row, (texts, answer) in enumerate(zip(found.texts, items.texts(self.target), strict=True)):
            if answer in texts:
                right[row, texts.index(answer)] = True
        # An answer that is a candidate only thanks to the rows set aside would not be one for a new word.
        found.scores[right & training_set.unsupported(np.searchsorted(known, held_out.rows))[:, None]] = -np.inf
        calibration = Calibration.fit(found.scores, right) if len(items) >= _MIN_TO_CALIBRATE else _USUAL_CALIBRATION
        if witness:
            probabilities, order = calibration.probabilities(found.scores).tolist(), np.argsort(held_out.rows)
            pairs = (zip(found.texts[row], probabilities[row], strict=False) for row in order)
            witness(held_out.rows[order], [[pair for pair in ranking if pair[1]] for ranking in pairs])
        return calibration

    def load(self, store: Store) -> "CandidatePredictor":
        name = self.trial.name
        answers, calibration = self.answers(store, f"{name}/answers"), store.document(f"{name}/calibration")
        return CandidatePredictor(store, self.learner, answers, self.learner.load(store), Calibration(**calibration))

    def summary(self, store: Store, names: list[str]) -> list[str]:
        caps = Counter[str]()
        for name in names:
            caps.update(store.document(f"{name}/answers").get("caps", {}))
        lines = self.learner.summary([store.document(f"{name}/fit") for name in names])
        return lines + [f"{what}: {count:,}." for what, count in caps.items() if count]


def _evidence(loadings: np.ndarray, learner: Learner) -> np.ndarray:
    """Loadings whose sign says whether a part is likelier than not."""
    return np.subtract(loadings, learner.neutral, dtype=np.float32, order="C")


@dataclass(frozen=True)
class CandidatePredictor(Predictor):
    store: Store
    learner: Learner
    answers: Answers
    loadings: Loadings
    calibration: Calibration

    def rank(self, items: Items, top: int) -> list[Ranking]:
        rankings: list[Ranking] = []
        for _, some, evidence in self._blocks(items):
            found = self.answers.shortlist(some, evidence, top)
            probabilities = self.calibration.probabilities(found.scores)[:, :top].tolist()
            rankings += [list(zip(*row, strict=False)) for row in zip(found.texts, probabilities, strict=True)]
        return rankings

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        probabilities = np.zeros(len(items))
        for rows, some, evidence in self._blocks(items):
            found, asked = self.answers.shortlist(some, evidence), answers[rows]
            # An answer that is not on the shortlist joins it, in a last column.
            scores, places = np.pad(found.scores, ((0, 0), (0, 1)), constant_values=-np.inf), np.full(len(some), -1)
            for row, parts in enumerate(self.answers.parts(some, evidence, asked)):
                if asked[row] in found.texts[row]:
                    places[row] = found.texts[row].index(asked[row])
                elif parts is not None:
                    scores[row, -1] = evidence[row, parts].sum()
            probabilities[rows] = self.calibration.probabilities(scores)[np.arange(len(some)), places]
        return probabilities

    def probabilities(self, items: Items, classes: Mapping[str, int]) -> np.ndarray:
        if (names := self.answers.whole) is None:
            return super().probabilities(items, classes)
        probabilities, columns = np.zeros((len(items), max(classes.values()) + 1)), [classes[name] for name in names]
        for rows, _, evidence in self._blocks(items):
            probabilities[rows, columns] = self.calibration.probabilities(evidence.astype(float))
        return probabilities

    def explain(self, item: Items) -> Explanation:
        """Features are weighed by what they add to the answer's lead over the runner-up."""
        evidence, gram = _evidence(self.loadings(item), self.learner), self.learner.gram
        texts, lead = self.answers.shortlist(item, evidence, 2).texts[0], np.zeros(self.answers.width, np.float32)
        for sign, text in zip((1, -1), texts, strict=False):
            if (parts := self.answers.parts(item, evidence, [text])[0]) is not None:
                lead[parts] += sign
        features = feature_table()
        if gram.by_feature:
            vocabulary, weights = self.loadings.features(lead[:, None])
            if len(vocabulary):
                features = contributions(gram.kernel, item, vocabulary, weights[:, 0])
        exemplars = exemplar_table(gram.rows.read(self.store).frame, self.loadings.exemplars(item, lead))
        return Explanation(texts[0], exemplars, features)

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray | None:
        return self.answers.reaches(items, answers)

    def _blocks(self, items: Items) -> Iterator[tuple[slice, Items, np.ndarray]]:
        step = int(np.clip(_LOADINGS_AT_ONCE // self.answers.width, 16, 4096))
        for start in range(0, len(items), step):
            stop_if_abandoned()
            rows = slice(start, start + step)
            some = items.take(rows)
            yield rows, some, _evidence(self.loadings(some), self.learner)
