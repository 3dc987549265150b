"""The thesis's method, `output = "ngrams"`: infer the answer's features from the input's, then find a pre-image."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from rapidfuzz.distance import LCSseq, Levenshtein

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.gram import costs
from bigkpca.engine.gram.factored import feature_rows
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import ModelKeys
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse, stack
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.words import Words
from bigkpca.models.base.explanation import Explanation, exemplar_table, feature_table
from bigkpca.models.base.method import Method, Predictor, Ranking
from bigkpca.models.base.trials import Trial
from bigkpca.models.kpca.inference import Inference, Space, fit_inference
from bigkpca.models.kpca.spectrum import expected_passes
from bigkpca.models.preimage.moves import Moves, SingleEdits
from bigkpca.models.preimage.scorers import PairwiseScorer, feature_scorer
from bigkpca.models.preimage.search import MAX_STEPS, Found, Scorer, ranked, search
from bigkpca.optim.calibration import Calibration

DEFAULTS = {"kernel": "ngram(4)", "components": 1000}
_CANDIDATES = 10  # Probabilities are shared among the answers that each step ranks this high.
_WORDS_AT_ONCE = 128
_EDITS_AT_ONCE = 1_000_000
_CALIBRATION_WORDS = 256


@dataclass(frozen=True)
class Leg:
    """One mapping: from words like the column `source` to words like `target`, by one search for each of `moves`.

    Moves with nothing insertable may insert any symbol of the training targets.
    """

    source: str
    target: str
    moves: tuple[Moves, ...]


class Preimages(Method):
    """Each leg starts from the answer of the last. Only iterative markup (§5.3.3) has more than one."""

    def __init__(self, plan: Plan, trial: Trial, legs: Sequence[Leg]) -> None:
        super().__init__(plan, trial)
        self.legs = tuple(legs)
        count = self.keys.components if isinstance(self.keys.components, int) else trial.training.count
        self.spectra = [(plan.gram(self.keys, expected_passes(count), leg.source), count) for leg in legs]

    def fit_cost(self) -> Cost:
        gram, count = self.spectra[0]
        entries, width = gram.survey.entries if gram.by_feature else gram.size, gram.functions
        seconds = 1e-9 * entries * (50 + count / 2) + 2 * self.predict_cost().seconds * _CALIBRATION_WORDS
        memory = self.predict_cost().memory + 16 * entries + 1600 * gram.size
        return Cost(len(self.legs) * seconds, memory, 4 * len(self.legs) * count * width)

    def predict_cost(self) -> Cost:
        gram, count = self.spectra[0]
        width, count = gram.functions, min(count, gram.size)
        searching = 2e-4 if gram.by_feature else 100 * gram.size * gram.survey.pair_seconds
        seconds = 2 * width * count / costs.FLOPS + self.keys.beam * searching
        return Cost(len(self.legs) * seconds, 8 * len(self.legs) * width * (count + _WORDS_AT_ONCE) + 5e7)

    def fit(self, part: Part, lexicon: pl.DataFrame, weights: np.ndarray) -> None:
        known = np.flatnonzero(weights)
        for number, leg in enumerate(self.legs):
            name, space = f"{self.trial.name}/leg-{number}", self.space(part.store, number, weights)
            targets = self.rows.of(lexicon).on(leg.target)
            hidden = _hidden_features(part.store, name, space.gram, targets.take(known)).spread(weights)
            inference = fit_inference(part.step(f"leg-{number}", 0, 0.9), name, space, hidden, self.keys.ridge)
        last = _LegModel(part.store, name, leg, inference, self.keys)
        part.store.write_document(
            f"{self.trial.name}/calibration", asdict(last.calibrate(hidden, self.rows.of(lexicon)))
        )

    def space(self, store: Store, leg: int, weights: np.ndarray) -> Space:
        gram, count = self.spectra[leg]
        return Space(store, self.trial.spectrum(gram), gram, weights, count)

    def load(self, store: Store) -> Predictor:
        weights, legs = self.trial.training.stored_weights(store), []
        for number, leg in enumerate(self.legs):
            name = f"{self.trial.name}/leg-{number}"
            legs.append(
                _LegModel(store, name, leg, Inference(store, name, self.space(store, number, weights)), self.keys)
            )
        return _PreimagePredictor(legs, Calibration(**store.document(f"{self.trial.name}/calibration")))

    def summary(self, store: Store, names: list[str]) -> list[str]:
        ridge = store.document(f"{self.trial.name}/leg-0/fit")["ridge"]
        lines = [f"Ridge: {ridge:.3g}, chosen from the training rows."] if self.keys.ridge is None else []
        pairs = self.rows.of(store.read_table(self.rows.table, columns=[self.rows.input, self.target]).unique())
        long = pairs.frame.select(pl.max_horizontal(pl.all().str.len_chars()) > MAX_STEPS).to_series()
        pairs = pairs.take(long.arg_true().to_numpy())
        far = sum(steps > MAX_STEPS for steps in map(Levenshtein.distance, pairs.words, pairs.on(self.target).words))
        return lines + [f"Pairs that differ by more than the {MAX_STEPS} steps of a search: {far:,}."] * bool(far)


def _hidden_features(store: Store, name: str, gram: Gram, targets: Items) -> Sparse:
    """Bᵀ for the training rows: the targets' features, and then their counts of each symbol.

    Where features cannot be listed, the identity stands for them, so that h is ζ itself.
    """
    size, alphabet = len(targets), sorted(targets.words.counts())
    store.write(f"{name}/alphabet", np.array(alphabet, object))
    if _lists_features(gram):
        vocabulary = Vocabulary()
        features = stack(list(feature_rows(gram.kernel, targets, vocabulary, add=True)))
        store.write(f"{name}/keys", vocabulary.keys)
    else:
        features = Sparse(np.arange(size + 1), np.arange(size, dtype=np.uint32), np.ones(size, np.float32), size)
    words = targets.words.over(alphabet)
    symbols = Vocabulary(np.arange(len(alphabet), dtype=np.uint64))
    return features.beside(symbols.rows(Bags.counting(words.symbols.astype(np.uint64), words.offsets)))


def _lists_features(gram: Gram) -> bool:
    return gram.by_feature or (gram.listed and gram.survey.features < max(5 * gram.size, 1e5))


class _LegModel:
    def __init__(self, store: Store, name: str, leg: Leg, inference: Inference, keys: ModelKeys) -> None:
        self.store, self.leg, self.inference, self.gram = store, leg, inference, inference.space.gram
        self._beam, self._prune = keys.beam, keys.prune
        self._alphabet = tuple(store.read(f"{name}/alphabet"))
        self.moves = [replace(moves, insertable=self._known(moves.insertable)) for moves in leg.moves]
        self.vocabulary = Vocabulary(store.read(f"{name}/keys")) if _lists_features(self.gram) else None

    def _known(self, insertable: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(symbol for symbol in self._alphabet if symbol in insertable or not insertable)

    @cached_property
    def _exemplars(self) -> Items:
        return self.gram.rows.read(self.store).on(self.leg.target).take(np.flatnonzero(self.inference.space.weights))

    def scorer(self, items: Items, hidden: np.ndarray) -> Scorer:
        if self.vocabulary is None:
            return PairwiseScorer(self.gram.kernel, items, self._exemplars, hidden[:, : len(self._exemplars)])
        return feature_scorer(self.gram.kernel, items, self.vocabulary, hidden)

    def search(self, items: Items, hidden: np.ndarray, keep: int) -> list[Found]:
        """`hidden` is each item's h."""
        scorer, counts, found = self.scorer(items, hidden), hidden[:, hidden.shape[1] - len(self._alphabet) :], None
        for moves in self.moves:
            wanted = counts[:, np.isin(self._alphabet, moves.insertable)] if self._prune else None
            found = search(items.words if found is None else nearest(found), moves, scorer, self._beam, keep, wanted)
        return found or []

    def blocks(self, items: Items) -> Iterator[np.ndarray]:
        """Rows to search together: few enough for their points and edits to fit."""
        edits = (items.words.lengths + 1) * 2 * self._beam * max(len(moves.insertable) for moves in self.moves)
        shares = np.cumsum(np.maximum(edits / _EDITS_AT_ONCE, 1 / _WORDS_AT_ONCE)).astype(int)
        for rows in filter(len, np.split(np.arange(len(items)), np.flatnonzero(np.diff(shares)) + 1)):
            stop_if_abandoned()
            yield rows

    def calibrate(self, hidden: Sparse, lexicon: Items) -> Calibration:
        count = _CALIBRATION_WORDS if self.vocabulary else _CALIBRATION_WORDS // 16
        held_out = self.inference.held_out(hidden, count)
        items, found = lexicon.take(held_out.rows).on(self.leg.source), []
        for rows in self.blocks(items):
            some = items.take(rows)
            found += self.search(some, held_out.loadings[rows], _CANDIDATES)
        scores = np.full((len(found), max(map(len, found))), -np.inf)
        right = np.zeros(scores.shape, bool)
        for row, (words, answer) in enumerate(zip(found, items.on(self.leg.target).words, strict=True)):
            scores[row, : len(words)] = [-distance for distance in words.values()]
            right[row, : len(words)] = [word == tuple(answer) for word in words]
        return Calibration.fit(scores, right)


def nearest(found: list[Found]) -> Words:
    return Words.of(ranked(words)[0][0] for words in found)


@dataclass(frozen=True)
class _PreimagePredictor(Predictor):
    legs: list[_LegModel]
    calibration: Calibration

    def rank(self, items: Items, top: int) -> list[Ranking]:
        rankings: list[Ranking] = []
        for _, _, found in self._searches(items, max(top, _CANDIDATES)):
            for words in map(ranked, found):
                probabilities = self.calibration.probabilities(-np.array([[distance for _, distance in words]]))[
                    0
                ].tolist()
                rankings.append(
                    [(items.spelling.join(w), p) for (w, _), p in zip(words[:top], probabilities, strict=False)]
                )
        return rankings

    def score(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        probabilities, asked = np.empty(len(items)), items.spelling.split(answers)
        for rows, scorer, found in self._searches(items, _CANDIDATES):
            words = asked.take(rows)
            own = scorer.distances(words, np.arange(len(rows)), SingleEdits.none(len(rows)))
            for row, word, distance, rivals in zip(rows, map(tuple, words), own, found, strict=True):
                distances = [distance, *(other for rival, other in rivals.items() if rival != word)]
                probabilities[row] = self.calibration.probabilities(-np.array([distances]))[0, 0]
        return probabilities

    def reaches(self, items: Items, answers: Sequence[str]) -> np.ndarray:
        """Moves insert only symbols of the training targets, so an answer must have all others from its word."""
        moves = [each for leg in self.legs for each in leg.moves]
        insertable, deletions = {s for each in moves for s in each.insertable}, any(each.deletions for each in moves)
        reached = np.empty(len(items), bool)
        for row, (word, answer) in enumerate(zip(items.words, items.spelling.split(answers), strict=True)):
            had, needed = ([symbol for symbol in text if symbol not in insertable] for text in (word, answer))
            reached[row] = LCSseq.similarity(had, needed) == len(needed) if deletions else had == needed
        return reached

    def explain(self, item: Items) -> Explanation:
        last, answer = self.legs[-1], self.rank(item, 1)[0][0][0]
        item, features = self._before_last_leg(item), feature_table()
        if last.vocabulary is not None:
            # How much of each of the answer's features the inferred point has.
            spelt = item.with_words(item.spelling.split([answer]))
            columns = last.vocabulary.columns(last.gram.kernel.features(spelt).keys)
            amounts = np.where(columns < 0, 0, last.inference(item)[0, columns])
            distinct = dict(zip(last.gram.kernel.names(spelt), amounts.tolist(), strict=True))
            features = feature_table(list(distinct), list(distinct.values()))
        lexicon = last.gram.rows.read(last.store).frame
        return Explanation(answer, exemplar_table(lexicon, last.inference.exemplars(item)), features)

    def _searches(self, items: Items, keep: int) -> Iterator[tuple[np.ndarray, Scorer, list[Found]]]:
        last = self.legs[-1]
        for rows in last.blocks(items):
            some = self._before_last_leg(items.take(rows))
            hidden = last.inference(some)
            yield rows, last.scorer(some, hidden), last.search(some, hidden, keep)

    def _before_last_leg(self, items: Items) -> Items:
        for leg in self.legs[:-1]:
            items = items.with_words(nearest(leg.search(items, leg.inference(items), 1)))
        return items
