"""Production by the kernel that is learnt from paradigms."""

from dataclasses import dataclass, replace

import polars as pl

from bigkpca.engine.gram import costs
from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.trials import Training
from bigkpca.models.ldl.cells import MAX_CELLS
from bigkpca.models.ldl.lexicon import Design, Lexicon, Shape
from bigkpca.models.ldl.meanings import Lexomes
from bigkpca.models.ldl.model import PARADIGMS
from bigkpca.models.ldl.paradigm_kernel import ROUNDS, SAMPLE_VALUES, VALUES_PER_BATCH
from bigkpca.models.ndl.incremental import Labels
from bigkpca.models.ndl.labels import distinct


def shape_of(lexomes: Lexomes, frame: pl.DataFrame) -> Shape:
    """The first column has the lexemes, unless it holds tags or leaves too many cells. Then the richest one has."""
    lists = {column: replace(lexomes, columns=(column,)).lists(frame) for column in lexomes.columns}
    plain, first = [c for c, own in lists.items() if own.list.len().to_numpy().mean() < 1.5], lexomes.columns[0]

    def cells(column: str) -> int:
        others = [other for other in lists if other != column or other not in plain]
        return frame.select(others).n_unique() if others else 1

    rivals = list(lists) if first not in plain else plain if cells(first) > MAX_CELLS else [first]
    column = max(rivals, key=lambda rival: len(distinct(lists[rival])))
    sizes = frame[column].value_counts(name="#rows")["#rows"].clip(upper_bound=MAX_CELLS).to_numpy().astype(float)
    return Shape(column, min(cells(column), MAX_CELLS), float(sizes @ sizes / sizes.sum()))


@dataclass(frozen=True)
class ParadigmProduction:
    design: Design
    training: Training

    @property
    def name(self) -> str:
        return f"{self.training.group}/{PARADIGMS}"

    def stage(self) -> Stage:
        design, shape = self.design, self.design.paradigms
        assert shape is not None
        sampled = min(design.size, SAMPLE_VALUES / max(shape.cells, shape.forms)) * (shape.forms > 1)
        a_row = 8 * (shape.cells + shape.forms) ** 2 / costs.FLOPS + 2e-8 * (shape.cells + 2 * shape.forms)
        seconds = (2 * design.size + ROUNDS * sampled) * a_row + 3e-6 * design.size
        means = 8 * shape.cells * design.cues
        batch = min(VALUES_PER_BATCH, design.size * max(shape.cells, shape.forms))
        memory = 2 * design.cue_memory + 400 * design.size + 4 * means + 16 * sampled * shape.forms + 100 * batch
        return Stage(self.training.stage(PARADIGMS), 1, self._fit, Cost(seconds, memory, means))

    def labels(self, store: Store) -> Labels:
        return Lexicon(self.design, store).paradigms(self.training).cells.labels(), self.design.cue_labels(store)

    def _fit(self, part: Part) -> None:
        weights = Lexicon(self.design, part.store).paradigms(self.training).fit(part)
        part.store.write(f"{self.name}/weights", weights.means)
        part.store.write(f"{self.name}/covariance", weights.covariance)
