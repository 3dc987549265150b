"""G, the linear mapping from meaning vectors to cues. Its inputs are dense, so it needs no kernel."""

from dataclasses import dataclass

import numpy as np

from bigkpca.engine.gram import costs
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.targets import SparseTargets
from bigkpca.models.base.trials import Training
from bigkpca.models.ldl.lexicon import Design, Lexicon
from bigkpca.models.ldl.meanings import read_dimensions
from bigkpca.models.ldl.model import PRODUCTION
from bigkpca.models.ndl.incremental import EventSchedule, EventSource, IncrementalLearning, Labels
from bigkpca.models.ndl.labels import as_sparse, row_slices
from bigkpca.models.ndl.mapping import RowEvents


@dataclass(frozen=True)
class LinearProduction:
    design: Design
    training: Training

    @property
    def name(self) -> str:
        return f"{self.training.group}/{PRODUCTION}"

    def stage(self, schedule: EventSchedule | None) -> Stage:
        design, name = self.design, self.training.stage(PRODUCTION)
        width, held = design.dimensions, design.cue_memory + design.vector_memory
        if schedule:
            learning = IncrementalLearning(self.name, design.cues, self._event_source, schedule)
            return learning.stage(name, width, schedule.events * width, held + 16 * design.size * width)
        flops = 2 * design.size * width**2 + width**3 + 4 * width**2 * design.cues
        memory = held + 8 * width * (4 * width + 4 * design.cues) + 1e8
        return Stage(
            name,
            1,
            self._solve,
            Cost(flops / costs.FLOPS + 3e-8 * design.size * width, memory, 8 * width * design.cues),
        )

    def labels(self, store: Store) -> Labels:
        return read_dimensions(store), self.design.cue_labels(store)

    def _solve(self, part: Part) -> None:
        """The normal equations SᵀS G = SᵀC, summed over blocks of rows."""
        from bigkpca.engine.solvers.cholesky import Cholesky

        lexicon, weights, width = (
            Lexicon(self.design, part.store),
            self.training.stored_weights(part.store),
            self.design.dimensions,
        )
        matrix, sides = np.zeros((width, width)), np.zeros((self.design.cues, width))
        for rows in row_slices(len(weights), width):
            part.progress(rows.start / len(weights))
            meanings = lexicon.meanings(lexicon.frame[rows]).columns().astype(np.float64)
            weighed = meanings * weights[rows, None]
            matrix += meanings.T @ weighed
            lexicon.cues.matrix.rows(rows.start, rows.stop).transpose_times(weighed, sides)
        solution = Cholesky(matrix, (self.design.job.model.ridge or 0) * weights[weights > 0].mean())(sides.T)
        part.store.write(f"{self.name}/weights", solution)

    def _event_source(self, part: Part) -> EventSource:
        store = part.store
        lexicon = Lexicon(self.design, store)
        tokens = RowEvents(
            as_sparse(lexicon.semantics), SparseTargets(lexicon.cues.matrix), self.training.stored_weights(store)
        )
        keys = np.arange(self.design.dimensions, dtype=np.uint64)
        return tokens.source(keys, lexicon.keys.order == "shuffled", lambda: self.labels(store))
