"""A linear mapping that is learnt from the lexicon's rows, incrementally or as the end state."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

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
from bigkpca.kernels.sparse import Sparse, stack
from bigkpca.lexicon.table import Table
from bigkpca.models.base.targets import SparseTargets, Targets
from bigkpca.models.base.trials import Training
from bigkpca.models.ndl.delta_rule import EventBatch
from bigkpca.models.ndl.end_state import EndState
from bigkpca.models.ndl.incremental import (
    EventSchedule,
    EventSource,
    IncrementalLearning,
    Labels,
    listed,
    require_few_events,
    shuffled,
)
from bigkpca.models.ndl.labels import as_sparse, feature_labels
from bigkpca.preprocessing.columns import WEIGHT

NETWORK = "model/weights"
"""This group holds the weights that NDL learns from all rows or events."""
# The default tolerance is strict, because rare cues have small residuals long before their weights are right.
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Outputs:
    """A mapping is fitted to these `values` (n_rows, width), which take `memory` bytes once they are loaded."""

    width: int
    values: Callable[[Store], Targets]
    labels: Callable[[Store], pl.Series]
    memory: float = 0


@dataclass(frozen=True)
class Mapping:
    """This maps a kernel's features to some outputs. `what` names its stage, and the group of its `Readout`."""

    what: str
    training: Training
    gram: Gram
    outputs: Outputs

    @property
    def name(self) -> str:
        return f"{self.training.group}/{self.what}"

    def stage(self, keys: ModelKeys, schedule: EventSchedule | None, memory_limit: float) -> Stage:
        """Plan incremental learning if there is a `schedule`, and otherwise the end state."""
        name, gram, outputs = self.training.stage(self.what), self.gram, self.outputs
        if schedule:
            if not gram.by_feature:
                raise KeyProblem("model.kernel", f"{gram.kernel} has no explicit features to learn event by event")
            memory = outputs.memory + 2 * costs.products(gram, 1, 1).memory + 16 * GROUP * gram.size
            entries = schedule.events * gram.survey.entries / gram.size
            source = partial(self._event_source, schedule)
            learning = IncrementalLearning(self.name, outputs.width, source, self.labels, schedule)
            return learning.stage(name, gram.survey.features, entries, memory)
        end_state = EndState(self.name, gram, keys)
        cost = end_state.cost(outputs.width, memory_limit - outputs.memory)
        cost = replace(cost, memory=cost.memory + outputs.memory)
        return Stage(name, 1, partial(self._solve, end_state), cost, gram.runs_on_driver())

    def labels(self, store: Store) -> Labels:
        return feature_labels(self.gram, store), self.outputs.labels(store)

    def _solve(self, end_state: EndState, part: Part) -> None:
        weights = self.training.stored_weights(part.store)
        end_state.fit(part.reserving(self.outputs.memory), weights, self.outputs.values(part.store))

    def _event_source(self, schedule: EventSchedule, part: Part) -> EventSource:
        features, store = open_gram(self.gram, part), part.store
        assert isinstance(features, Factored)
        outcomes, weights = self.outputs.values(store), self.training.stored_weights(store)
        return row_events(stack(list(features.sparse_rows())), outcomes, weights, features.keys, schedule.keys.order)


def row_events(
    cues: Sparse, outcomes: Targets, weights: np.ndarray, keys: np.ndarray, order: str | None
) -> EventSource:
    """Turn a lexicon's rows into learning events. A row occurs as many times as its rounded weight."""
    counts = np.rint(weights).astype(np.int64)

    def batches(group: slice, random: np.random.Generator) -> Iterator[EventBatch]:
        if isinstance(outcomes, SparseTargets):
            targets = outcomes.matrix
        else:
            targets = as_sparse(outcomes.columns(group))
            targets = targets._replace(columns=targets.columns + np.uint32(group.start))
        for rows in shuffled(counts, random) if order == "shuffled" else listed(counts):
            yield EventBatch(cues, targets, rows)

    return EventSource(keys, int(counts.sum()), batches)


def check_row_events(lexicon: Table, epochs: int, key: str) -> Table:
    """Check the number of events that the rows make, and note the rows that make none."""
    weights = lexicon.frame[WEIGHT].to_numpy()
    require_few_events(np.rint(weights).sum(), epochs, key)
    return lexicon.noting(np.rint(weights) == 0, "Rows that are never learnt, since their weight rounds to 0")


def model_defaults(job: Job, kernel: str, ridge: float, incremental: bool) -> Job:
    """Fill in `[model]`. Cues are explicit features, on the factored route, unless the job names a route or kernel."""
    if incremental and job.model.route not in ("auto", "factored"):
        raise KeyProblem("model.route", 'learning event by event needs explicit cues, so the route is "factored"')
    if incremental or (job.model.kernel is None and job.model.route == "auto"):
        job = job.changed("model", route="factored")
    if "model.tolerance" not in job.set_keys:
        job = job.changed("model", tolerance=_TOLERANCE)
    return job.defaults("model", kernel=kernel, ridge=ridge)
