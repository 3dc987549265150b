"""Learning a mapping from the lexicon's rows, at once or event by event."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bigkpca.engine.gram import costs
from bigkpca.engine.gram.factored import Factored
from bigkpca.engine.gram.routes import open_gram
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Part, Stage
from bigkpca.engine.stages.tall import GROUP
from bigkpca.engine.store.arrays import Store
from bigkpca.errors import KeyProblem
from bigkpca.job.keys import Job, ModelKeys
from bigkpca.job.ndl import LearningKeys
from bigkpca.kernels.sparse import Sparse, stack
from bigkpca.lexicon.table import Table
from bigkpca.models.base.targets import SparseTargets, Targets
from bigkpca.models.base.trials import Training
from bigkpca.models.ndl.delta_rule import EventBatch, Rule
from bigkpca.models.ndl.end_state import EndState
from bigkpca.models.ndl.labels import as_sparse, feature_labels
from bigkpca.models.ndl.stepwise import EventSource, Labels, Stepwise, listed, require_few_events, shuffled
from bigkpca.preprocessing.columns import WEIGHT

# Rare cues have small residuals long before their weights are right.
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Outputs:
    """What a mapping predicts: its `values` (n_rows, width), their `labels`, and the `memory` that they take."""

    width: int
    values: Callable[[Store], Targets]
    labels: Callable[[Store], pl.Series]
    memory: float = 0


@dataclass(frozen=True)
class EventSchedule:
    """How to learn event by event, from about so many `events` in an epoch."""

    rule: Rule
    keys: LearningKeys
    events: float
    rate_key: str
    start: str | None = None

    def course(self, name: str, width: int, material: Callable[[Part], EventSource]) -> Stepwise:
        return Stepwise(name, width, material, self.rule, self.keys, self.rate_key, self.start)


@dataclass(frozen=True)
class Mapping:
    """From a kernel's features to some outputs. It is stored as a `Readout` in the group `name`."""

    what: str
    training: Training
    gram: Gram
    outputs: Outputs

    @property
    def name(self) -> str:
        return f"{self.training.group}/{self.what}"

    def stage(self, keys: ModelKeys, pace: EventSchedule | None, room: float) -> Stage:
        """Its cost is for a part with so much `room`."""
        name, gram, outputs = self.training.stage(self.what), self.gram, self.outputs
        if pace:
            if not gram.by_feature:
                raise KeyProblem("model.kernel", f"{gram.kernel} has no explicit features to learn event by event")
            memory = outputs.memory + 2 * costs.products(gram, 1, 1).memory + 16 * GROUP * gram.size
            entries = pace.events * gram.survey.entries / gram.size
            course = pace.course(self.name, outputs.width, _Rows(self, pace.keys.order == "shuffled"))
            return course.stage(name, gram.survey.features, entries, memory)
        end = EndState(self.name, gram, keys)
        cost = end.cost(outputs.width, room - outputs.memory)
        return Stage(
            name, 1, _AtOnce(self, end), replace(cost, memory=cost.memory + outputs.memory), runs_on_driver=gram.tiled
        )

    def labels(self, store: Store) -> Labels:
        return feature_labels(self.gram, store), self.outputs.labels(store)


@dataclass(frozen=True)
class _AtOnce:
    mapping: Mapping
    end: EndState

    def __call__(self, part: Part) -> None:
        outputs, weights = self.mapping.outputs, self.mapping.training.stored_weights(part.store)
        self.end.fit(part.reserving(outputs.memory), weights, outputs.values(part.store))


@dataclass(frozen=True)
class _Rows:
    mapping: Mapping
    shuffle: bool

    def __call__(self, part: Part) -> EventSource:
        mapping, store = self.mapping, part.store
        features = open_gram(mapping.gram, part)
        assert isinstance(features, Factored)
        tokens = Tokens(stack(features.blocks), mapping.outputs.values(store), mapping.training.stored_weights(store))
        return tokens.material(features.keys, self.shuffle, lambda: mapping.labels(store))


@dataclass(frozen=True, eq=False)
class Tokens:
    """Each row is an event as many times as its weight, rounded."""

    cues: Sparse
    outcomes: Targets
    weights: np.ndarray

    def material(self, keys: np.ndarray, shuffle: bool, labels: Callable[[], Labels]) -> EventSource:
        counts = np.rint(self.weights).astype(np.int64)

        def lessons(group: slice, random: np.random.Generator) -> Iterator[EventBatch]:
            outcomes = self._outcomes(group)
            for order in shuffled(counts, random) if shuffle else listed(counts):
                yield EventBatch(self.cues, outcomes, order)

        return EventSource(keys, int(counts.sum()), lessons, labels)

    def _outcomes(self, group: slice) -> Sparse:
        if isinstance(self.outcomes, SparseTargets):
            return self.outcomes.matrix
        rows = as_sparse(self.outcomes.columns(group))
        return rows._replace(columns=rows.columns + np.uint32(group.start))


def as_events(lexicon: Table, epochs: int, key: str) -> Table:
    """Check the number of events that the rows make, and note the rows that make none."""
    weights = lexicon.frame[WEIGHT].to_numpy()
    require_few_events(np.rint(weights).sum(), epochs, key)
    return lexicon.noting(np.rint(weights) == 0, "Rows that are never learnt, since their weight rounds to 0")


def model_defaults(job: Job, kernel: str, ridge: float, stepwise: bool) -> Job:
    """Features are the natural form of these models, so they are used unless the job names a route or a kernel."""
    if stepwise and job.model.route not in ("auto", "factored"):
        raise KeyProblem("model.route", 'learning event by event needs explicit cues, so the route is "factored"')
    if stepwise or (job.model.kernel is None and job.model.route == "auto"):
        job = job.changed("model", route="factored")
    if "model.tolerance" not in job.set_keys:
        job = job.changed("model", tolerance=_TOLERANCE)
    return job.defaults("model", kernel=kernel, ridge=ridge)
