"""Fitting a transducer."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import LCSseq

from bigkpca.engine.cluster.workers import stop_if_abandoned
from bigkpca.engine.stages.checkpoint import State
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.kernels.items import Items
from bigkpca.lexicon.words import Words, take_runs
from bigkpca.models.transducer.actions import Menus, Paths
from bigkpca.models.transducer.alignment import Costs, count_actions
from bigkpca.models.transducer.coding import Coded, facing, pieces
from bigkpca.models.transducer.factored import Steps, vector_count
from bigkpca.models.transducer.features import Templates
from bigkpca.models.transducer.gated_mlp import first_vectors
from bigkpca.models.transducer.model import ENDS, FittedTransducer, Signature
from bigkpca.models.transducer.reader import Reader
from bigkpca.models.transducer.walk import MARGIN, Learning
from bigkpca.optim.epochs import Schedule

_PACES = {True: (0.05, 0.4), False: (0.1, 0.3)}
"""The rate and the dropout, when copying and when not."""
_FACTOR_RATE, _FACTOR_DROPOUT = 0.06, 0.25
_EASY, _EASY_VISITS = 0.995, 0.3
_MAX_FACTORED = 15_000  # Rows. With more, the features do as well alone, in less time.
_MAX_REPEATED = 3000
_HEAVIEST = 1e4
_MIN_KEPT = {True: 0.25, False: 0.8}
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Recipe:
    """What kind of transducer to train. All folds and shards of a job have the same."""

    brief: bool = False
    """It trains for three epochs only."""
    factored: bool = False
    """It may have the factored softmax."""
    repeated: bool = False
    """It trains twice: without the words set aside, and then afresh, so that both models are as sure."""

    @classmethod
    def for_size(cls, rows: int) -> "Recipe":
        return cls(factored=rows <= _MAX_FACTORED, repeated=rows <= _MAX_REPEATED)


BRIEF = Recipe(brief=True)


def schedule(rows: int, recipe: Recipe) -> Schedule:
    """A small lexicon needs more epochs to see each feature under dropout, and can afford them."""
    count = 3 if recipe.brief else int(np.clip(round(20 * (100 / rows) ** 0.22), 4, 20))
    shares = tuple(0.5 + 1 / (1 + epoch) for epoch in range(count))
    return Schedule(2 * shares, count) if recipe.repeated else Schedule(shares, count - max(count // 3, 2))


def table_bits(features: float) -> int:
    """Room for the weights of so many features, counted at every step. Most steps are too easy to change any."""
    return int(np.clip(np.ceil(np.log2(features + 1)) - 2, 18, 22 if features < 1e8 else 24))


def _suits_copying(items: Items, signature: Signature, inflecting: bool) -> bool:
    """Whether answers keep much of their words. Less will do where tags say what is to change."""
    some = items.sample(500)
    words, answers = pieces(some.texts(), some.spelling), pieces(some.texts(signature.target), signature.spelling)
    kept = sum(map(LCSseq.similarity, words, answers)) / max(len(words.symbols), 1)
    return items.spelling == signature.spelling and kept >= _MIN_KEPT[inflecting or bool(signature.given)]


@dataclass(frozen=True)
class Workload:
    """The mean steps of a row, and features of a step, for planning."""

    steps: float
    features: float

    @classmethod
    def of(cls, items: Items, signature: Signature) -> "Workload":
        some = items.sample(500)
        coded, answers = Coded.of(some, signature.given), pieces(some.texts(signature.target), signature.spelling)
        steps = 2 + np.maximum(coded.words.lengths, answers.lengths).mean()
        return cls(float(steps), _features_per_step(coded, Templates.of(bool(signature.given))))

    def fit_cost(self, rows: int, recipe: Recipe, second_opinion: bool) -> Cost:
        steps, slots = rows * self.steps, 2 << table_bits(rows * self.steps * self.features)
        factored = second_opinion and recipe.factored
        epochs = len(schedule(rows, recipe).shares)
        seconds = 0.1 + steps * (1e-6 + epochs * (2e-6 * factored + 1e-6 + 8e-9 * self.features))
        memory = 1e8 + 14 * slots + (35 + 500 * factored) * steps + 200 * rows
        return Cost(seconds, memory, slots / 2 + 1.5e6 * factored)

    def predict_cost(self, rows: int) -> Cost:
        slots = 2 << table_bits(rows * self.steps * self.features)
        return Cost(self.steps * (8e-6 + 8e-8 * self.features), 1e8 + 5 * slots)


def _features_per_step(coded: Coded, templates: Templates) -> float:
    tags = np.diff(coded.tags.offsets).reshape(-1, 3).cumsum(axis=1)[coded.tags.bundles].mean(axis=0)
    return float(tags[templates.crossings].sum())


@dataclass(eq=False)
class _SecondOpinion:
    """The factored softmax in training."""

    vectors: np.ndarray
    squares: np.ndarray
    steps: Steps

    def run_epoch(self, steps: np.ndarray, epoch: int) -> None:
        random = np.random.default_rng(epoch)
        due = steps[(self.steps.taken[steps] < _EASY) | (random.random(len(steps)) < _EASY_VISITS)]
        self.steps.run_epoch(
            self.vectors, self.squares, random.permutation(due), (_FACTOR_RATE, _FACTOR_DROPOUT, epoch)
        )


@dataclass(eq=False)
class _Pupil:
    """A reader in training."""

    reader: Reader
    coded: Coded
    paths: Paths
    learning: Learning
    taken: np.ndarray
    second: _SecondOpinion | None

    @classmethod
    def of(cls, coded: Coded, answers: Words, weights: np.ndarray, copying: bool, factored: bool) -> "_Pupil":
        words, size, templates = coded.words, len(coded.words.alphabet), Templates.of(copying)
        costs = Costs.for_copying(coded.tape.vowels) if copying else Costs.learnt(words, answers)
        paths = costs.align(words, np.arange(len(words)), answers)
        menus, steps = Menus.of(*count_actions(paths, words, size), words.alphabet, copying), len(paths.actions)
        growth = int((np.diff(paths.offsets) - words.lengths).max()) + 4
        length = (1 << table_bits(steps * _features_per_step(coded, templates))) + MARGIN
        table, squares = np.zeros(length, np.float32), np.zeros(length, np.float32)
        learning = Learning(squares, weights, np.zeros(steps, np.uint8), *_PACES[copying], 0)
        vectors = first_vectors(factored * vector_count(menus, 13 if steps < 40_000 else 14), len(menus.actions))
        reader, second = Reader(costs, menus, templates, growth, table, vectors), None
        if factored:
            second = _SecondOpinion(vectors, np.zeros(len(vectors), np.float32), reader.steps(coded, paths, weights)[1])
        return cls(reader, coded, paths, learning, np.ones(steps, np.float32), second)

    def run_epoch(self, rows: np.ndarray, epoch: int) -> None:
        stop_if_abandoned()
        self.reader.walk(self.coded, self.paths, rows, 0, self.learning._replace(seed=epoch + 1), taken=self.taken)
        if self.second:
            self.second.run_epoch(take_runs(self.paths.offsets, rows)[0], epoch)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        learning, second = self.learning, self.second
        arrays = {"table": self.reader.table, "squares": learning.squares, "rests": learning.rests, "taken": self.taken}
        if second:
            arrays |= {"vectors": second.vectors, "vector-squares": second.squares, "second": second.steps.taken}
        return arrays


class ReaderTraining:
    """A `Optimizer`. Its readers share nothing, so they learn at once. `model` changes as they do."""

    def __init__(
        self, part: Part, items: Items, weights: np.ndarray, signature: Signature, inflecting: bool, recipe: Recipe
    ) -> None:
        coded, answers = Coded.of(items, signature.given), pieces(items.texts(signature.target), signature.spelling)
        alphabet = tuple(sorted({*coded.words.alphabet, *answers.alphabet}))
        coded, answers = coded.over(alphabet), answers.over(alphabet)
        self.bundles = coded.tags.whole
        self.copying = copying = _suits_copying(items, signature, inflecting)
        factored = recipe.factored and (bool(signature.given) or not copying)
        shares = np.minimum(weights / weights.mean(), _HEAVIEST).astype(np.float32)

        def pupil(backwards: bool) -> _Pupil:
            return _Pupil.of(coded.facing(backwards), facing(answers, backwards), shares, copying, factored)

        self._pupils = list(part.threads.map(pupil, (False, True)))
        self.schedule = schedule(len(items), recipe)
        self._fresh = deepcopy(self.state()) if recipe.repeated else None
        bigrams = np.unique(self._pupils[0].paths.bigrams()).tolist() if copying else []
        self.model = FittedTransducer(signature, alphabet, tuple(pupil.reader for pupil in self._pupils), bigrams)

    def run_epoch(self, part: Part, rows: np.ndarray, epoch: int) -> float:
        if self._fresh and epoch == self.schedule.joining:
            self.restore(self._fresh)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part.progress(start / len(rows))
            some = rows[start : start + _ROWS_AT_ONCE]
            list(part.threads.map(lambda pupil: pupil.run_epoch(some, epoch), self._pupils))  # noqa: B023
        return 1 - float(np.mean([pupil.taken.mean() for pupil in self._pupils]))

    def state(self) -> State:
        pupils = zip(ENDS, self._pupils, strict=True)
        return {f"{end}-{name}": values for end, pupil in pupils for name, values in pupil.arrays.items()}

    def restore(self, state: State) -> None:
        for name, values in self.state().items():
            values[:] = state[name]
