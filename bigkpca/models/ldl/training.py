"""The stages that learn a model's mappings."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from bigkpca.engine.gram import costs
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.solvers.cholesky import Cholesky
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.targets import DenseTargets, SparseTargets
from bigkpca.models.base.trials import Training
from bigkpca.models.kpca.readout import Readout
from bigkpca.models.ldl.matrices import Matrices, ModelSpec
from bigkpca.models.ldl.meanings import VECTORS, Lexomes, read_dimensions
from bigkpca.models.ldl.model import COMPREHENSION, KERNEL_PRODUCTION, PARADIGMS, PRODUCTION, TRIPHONES
from bigkpca.models.ldl.paradigm_kernel import EM_STEPS, SAMPLE_VALUES, VALUES_PER_BATCH
from bigkpca.models.ndl.attachments import node_of
from bigkpca.models.ndl.delta_rule import DeltaRule
from bigkpca.models.ndl.incremental import EventSchedule, EventSource, IncrementalLearning, Labels
from bigkpca.models.ndl.labels import as_sparse, row_slices
from bigkpca.models.ndl.mapping import Mapping, Outputs, row_events
from bigkpca.preprocessing.columns import LEXICON


@dataclass(frozen=True)
class _Production:
    spec: ModelSpec
    training: Training
    what: ClassVar[str]

    @property
    def name(self) -> str:
        return f"{self.training.group}/{self.what}"


class LinearProduction(_Production):
    """This learns G, from meaning vectors to cues. Its inputs are dense, so it needs no kernel."""

    what = PRODUCTION

    def stage(self, schedule: EventSchedule | None) -> Stage:
        spec, name = self.spec, self.training.stage(PRODUCTION)
        width, held = spec.dimensions, spec.cue_memory + spec.vector_memory
        if schedule:
            learning = IncrementalLearning(self.name, spec.cues, self._event_source, self.labels, schedule)
            return learning.stage(name, width, schedule.events * width, held + 16 * spec.size * width)
        flops = 2 * spec.size * width**2 + width**3 + 4 * width**2 * spec.cues
        memory = held + 8 * width * (4 * width + 4 * spec.cues) + 1e8
        seconds = flops / costs.FLOPS + 3e-8 * spec.size * width
        return Stage(name, 1, self._solve, Cost(seconds, memory, 8 * width * spec.cues))

    def labels(self, store: Store) -> Labels:
        return read_dimensions(store), self.spec.cue_labels(store)

    def _solve(self, part: Part) -> None:
        """Solve the normal equations SᵀS G = SᵀC, whose two sides are summed over blocks of rows."""
        lexicon, width = Matrices(self.spec, part.store), self.spec.dimensions
        weights = self.training.stored_weights(part.store)
        matrix, sides = np.zeros((width, width)), np.zeros((self.spec.cues, width))
        for rows in row_slices(len(weights), width):
            part.progress(rows.start / len(weights))
            meanings = lexicon.meanings(lexicon.frame[rows]).columns().astype(np.float64)
            weighted = meanings * weights[rows, None]
            matrix += meanings.T @ weighted
            lexicon.cues.matrix.rows(rows.start, rows.stop).transpose_times(weighted, sides)
        solution = Cholesky(matrix, (self.spec.job.model.ridge or 0) * weights[weights > 0].mean())(sides.T)
        part.store.write(f"{self.name}/weights", solution)

    def _event_source(self, part: Part) -> EventSource:
        lexicon, weights = Matrices(self.spec, part.store), self.training.stored_weights(part.store)
        meanings, cues = as_sparse(lexicon.semantic_matrix), SparseTargets(lexicon.cues.matrix)
        return row_events(meanings, cues, weights, np.arange(self.spec.dimensions, dtype=np.uint64), lexicon.keys.order)


class ParadigmProduction(_Production):
    """This fits and stores the regression with the learnt kernel."""

    what = PARADIGMS

    def stage(self) -> Stage:
        spec, layout = self.spec, self.spec.layout
        assert layout is not None
        sampled = min(spec.size, SAMPLE_VALUES / max(layout.cells, layout.forms)) * (layout.forms > 1)
        span = layout.cells + layout.forms
        seconds = (2 * spec.size + EM_STEPS * sampled) * (8 * span**2 / costs.FLOPS + 3e-8 * span) + 3e-6 * spec.size
        means = 8 * layout.cells * spec.cues
        batch = min(VALUES_PER_BATCH, spec.size * max(layout.cells, layout.forms))
        memory = 2 * spec.cue_memory + 400 * spec.size + 4 * means + 16 * sampled * layout.forms + 100 * batch
        return Stage(self.training.stage(PARADIGMS), 1, self._fit, Cost(seconds, memory, means))

    def labels(self, store: Store) -> Labels:
        return Matrices(self.spec, store).paradigms(self.training).cells.labels(), self.spec.cue_labels(store)

    def _fit(self, part: Part) -> None:
        weights = Matrices(self.spec, part.store).paradigms(self.training).fit(part)
        part.store.write(f"{self.name}/weights", weights.means)
        part.store.write(f"{self.name}/covariance", weights.covariance)


class Mappings:
    """These are the mappings that are learnt from one set of training rows. One that the job lacks is None.

    The indirect route of comprehension first learns `triphones`, from triphones to meanings. The targets of F are then
    the triphones' Ŝ, which equals going through triphones.
    """

    def __init__(self, spec: ModelSpec, training: Training) -> None:
        def mapping(what: str, gram: Gram | None, outputs: Outputs) -> Mapping | None:
            return Mapping(what, training, gram, outputs) if gram else None

        meanings = Outputs(spec.dimensions, spec.meaning_values, read_dimensions, spec.vector_memory)
        cues = Outputs(spec.cues, spec.cue_values, spec.cue_labels, spec.cue_memory)
        self.spec, self.triphones = spec, mapping(TRIPHONES, spec.triphone_gram, meanings)
        if self.triphones:
            s_hat = partial(_triphone_meanings, self.triphones)
            meanings = replace(meanings, values=s_hat, memory=4 * spec.size * spec.dimensions)
        self.comprehension = Mapping(COMPREHENSION, training, spec.form_gram, meanings)
        self.production = LinearProduction(spec, training)
        self.kernel_production = mapping(KERNEL_PRODUCTION, spec.meaning_gram, cues)
        self.paradigms = ParadigmProduction(spec, training) if spec.layout else None

    def stages(self, events: float, memory_limit: float) -> list[Stage]:
        """Plan a stage for each mapping. An epoch of incremental learning has about `events` events."""
        model, keys = self.spec.job.model, self.spec.job.ldl

        def schedule(rate: str, start: str | None = None) -> EventSchedule | None:
            if keys.learning == "endstate":
                return None
            rule = DeltaRule(getattr(keys, rate), getattr(keys, rate))
            node = node_of(start) if start and getattr(keys, start) else None
            return EventSchedule(rule, keys, events, f"ldl.{rate}", node)

        return [
            *([self.triphones.stage(model, schedule("rate"), memory_limit)] if self.triphones else []),
            self.comprehension.stage(model, schedule("rate", "start"), memory_limit),
            self.production.stage(schedule("production_rate", "production_start")),
            *([self.kernel_production.stage(model, schedule("rate"), memory_limit)] if self.kernel_production else []),
            *([self.paradigms.stage()] if self.paradigms else []),
        ]


def _triphone_meanings(triphones: Mapping, store: Store) -> DenseTargets:
    readout, items = Readout(store, triphones.name, triphones.gram), triphones.gram.rows.read(store)
    s_hat = np.empty((len(items), triphones.outputs.width), np.float32)
    for rows in row_slices(*s_hat.shape):
        s_hat[rows] = readout(items.take(rows))
    return DenseTargets(s_hat)


def vectors_stage(spec: ModelSpec) -> Stage:
    size = 4 * spec.lexomes * spec.dimensions
    work = partial(_write_vectors, Lexomes.of(spec.job))
    return Stage(VECTORS, 1, work, Cost(1e-8 * size, spec.vector_memory, size), exact=True)


def _write_vectors(lexomes: Lexomes, part: Part) -> None:
    lexomes.generate_vectors(part.store.read_table(LEXICON, columns=lexomes.columns)).write(part, VECTORS)
