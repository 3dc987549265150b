"""The stages that learn a model's mappings."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.targets import DenseTargets
from bigkpca.models.base.trials import Training
from bigkpca.models.kpca.readout import Readout
from bigkpca.models.ldl.lexicon import Design
from bigkpca.models.ldl.linear import LinearProduction
from bigkpca.models.ldl.meanings import VECTORS, Lexomes, read_dimensions
from bigkpca.models.ldl.model import COMPREHENSION, KERNEL_PRODUCTION, SOUNDS
from bigkpca.models.ldl.paradigms import ParadigmProduction
from bigkpca.models.ndl.attachments import node_of
from bigkpca.models.ndl.delta_rule import DeltaRule
from bigkpca.models.ndl.incremental import EventSchedule
from bigkpca.models.ndl.labels import row_slices
from bigkpca.models.ndl.mapping import Mapping, Outputs
from bigkpca.preprocessing.columns import LEXICON


@dataclass(frozen=True)
class Mappings:
    design: Design
    training: Training

    @property
    def sounds(self) -> Mapping | None:
        """On the indirect route, from triphones to meanings."""
        gram = self.design.sounds
        return Mapping(SOUNDS, self.training, gram, self._meanings) if gram else None

    @property
    def comprehension(self) -> Mapping:
        """Least squares is linear in its targets, so letters → triphones → meanings is letters → the triphones' Ŝ."""
        design, outputs = self.design, self._meanings
        if design.sounds:
            outputs = Outputs(design.dimensions, self._heard, read_dimensions, 4 * design.size * design.dimensions)
        return Mapping(COMPREHENSION, self.training, design.forms, outputs)

    @property
    def production(self) -> LinearProduction:
        return LinearProduction(self.design, self.training)

    @property
    def kernel_production(self) -> Mapping | None:
        design = self.design
        outputs = Outputs(design.cues, design.cue_values, design.cue_labels, design.cue_memory)
        return Mapping(KERNEL_PRODUCTION, self.training, design.meanings, outputs) if design.meanings else None

    @property
    def paradigms(self) -> ParadigmProduction | None:
        return ParadigmProduction(self.design, self.training) if self.design.paradigms else None

    def stages(self, events: float, memory_limit: float) -> list[Stage]:
        """An epoch has about so many `events`, and a part has so much `memory_limit`."""
        model, keys = self.design.job.model, self.design.job.ldl

        def schedule(rate: str, start: str | None = None) -> EventSchedule | None:
            if keys.learning == "endstate":
                return None
            rule = DeltaRule(getattr(keys, rate), getattr(keys, rate))
            return EventSchedule(
                rule, keys, events, f"ldl.{rate}", node_of(start) if start and getattr(keys, start) else None
            )

        return [
            *([self.sounds.stage(model, schedule("rate"), memory_limit)] if self.sounds else []),
            self.comprehension.stage(model, schedule("rate", "start"), memory_limit),
            self.production.stage(schedule("production_rate", "production_start")),
            *([self.kernel_production.stage(model, schedule("rate"), memory_limit)] if self.kernel_production else []),
            *([self.paradigms.stage()] if self.paradigms else []),
        ]

    @property
    def _meanings(self) -> Outputs:
        design = self.design
        return Outputs(design.dimensions, design.meaning_values, read_dimensions, design.vector_memory)

    def _heard(self, store: Store) -> DenseTargets:
        assert self.sounds is not None
        gram = self.sounds.gram
        readout, items = Readout(store, self.sounds.name, gram), gram.rows.read(store)
        heard = np.empty((gram.size, self.design.dimensions), np.float32)
        for rows in row_slices(*heard.shape):
            heard[rows] = readout(items.take(rows))
        return DenseTargets(heard)


def invention_stage(design: Design) -> Stage:
    size = 4 * design.lexomes * design.dimensions
    work = partial(_invent, Lexomes.of(design.job))
    return Stage(VECTORS, 1, work, Cost(1e-8 * size, design.vector_memory, size), exact=True)


def _invent(lexomes: Lexomes, part: Part) -> None:
    lexomes.invented(part.store.read_table(LEXICON, columns=lexomes.columns)).write(part, VECTORS)
