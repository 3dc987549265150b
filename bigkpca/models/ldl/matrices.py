"""The matrices C and S of a stored lexicon."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import Job
from bigkpca.kernels.algebra import Constant
from bigkpca.kernels.columns import Bundle, Column
from bigkpca.models.base.targets import SparseTargets
from bigkpca.models.base.trials import Training
from bigkpca.models.ldl.cells import CellInventory
from bigkpca.models.ldl.cues import Cues, Segmentation, cue_kernel
from bigkpca.models.ldl.meanings import VECTORS, Lexomes, Meanings
from bigkpca.models.ldl.nearest import Nearest
from bigkpca.models.ldl.paradigm_kernel import ParadigmRegression
from bigkpca.models.ndl.attachments import read_labels
from bigkpca.models.ndl.labels import Index, distinct
from bigkpca.preprocessing.columns import LEXICON, identities


class ParadigmLayout(NamedTuple):
    """The lexemes are in `column`. There are about `cells` common cells, and a word's lexeme has about `forms` rows."""

    column: str
    cells: int
    forms: float


@dataclass(frozen=True)
class ModelSpec:
    """This describes an LDL model without its data. `entries` counts the cues of all words.

    Production is by the learnt kernel if there is a `layout`, by a written kernel if there is a `meaning_gram`, and
    otherwise by G. Only the indirect route of comprehension has a `triphone_gram`.
    """

    job: Job
    form_gram: Gram
    meaning_gram: Gram | None
    triphone_gram: Gram | None
    cues: int
    entries: int
    lexomes: int
    dimensions: int
    layout: ParadigmLayout | None
    unguarded: bool = False
    """In format versions 1 and 2, an unknown meaning has a form, an unknown form a `rank`, and `lwlr` no bound."""

    @property
    def needs_known_lexome(self) -> bool:
        """Production needs a lexome that it knows, unless its kernel reads spellings or numbers."""
        for node in self.meaning_gram.kernel.walk() if self.meaning_gram else ():
            splits_otherwise = isinstance(node, Bundle) and node.separator != self.job.ldl.separator
            if splits_otherwise or not (node.children or isinstance(node, Column | Constant)):
                return False
        return not self.unguarded

    @property
    def size(self) -> int:
        return self.form_gram.size

    @property
    def linear_comprehension(self) -> bool:
        """This is true if Ŝ = CF, so that F has a row for each column of C, in the same order."""
        return self.form_gram.by_feature and self.form_gram.kernel == cue_kernel(self.job)

    @property
    def cue_memory(self) -> float:
        return 40 * self.entries

    @property
    def vector_memory(self) -> float:
        """Vectors that were loaded count twice, since the driver keeps them beside a part's own copy."""
        return 4 * self.lexomes * self.dimensions * (1 + Lexomes.of(self.job).loaded) + 200 * self.size

    def meaning_values(self, store: Store) -> Meanings:
        lexicon = Matrices(self, store)
        return lexicon.meanings(lexicon.frame)

    def cue_values(self, store: Store) -> SparseTargets:
        return SparseTargets(Matrices(self, store).cues.matrix)

    def cue_labels(self, store: Store) -> pl.Series:
        return Matrices(self, store).cues.labels(self.form_gram.rows.spelling)


class Matrices:
    """These are the matrices of all rows, held-out ones included. Each is built when it is first needed."""

    def __init__(self, spec: ModelSpec, store: Store) -> None:
        self.spec, self.store, self.keys = spec, store, spec.job.ldl
        self.segmentation, self.lexomes = Segmentation.of(spec.job), Lexomes.of(spec.job)

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self.store.read_table(LEXICON)

    @cached_property
    def cues(self) -> Cues:
        return Cues(self.segmentation.items(self.frame), self.keys.grams)

    @cached_property
    def _vectors(self) -> tuple[Index, np.ndarray]:
        return Index(read_labels(self.store, f"{VECTORS}/rows")), self.store.read(f"{VECTORS}/values")

    def meanings(self, frame: pl.DataFrame) -> Meanings:
        return Meanings(self.lexomes, *self._vectors, frame)

    def paradigms(self, training: Training) -> ParadigmRegression:
        """Set up the regression from the training rows' meanings to their cues."""
        assert self.spec.layout is not None
        weights = training.stored_weights(self.store)
        rows = np.flatnonzero(weights)
        lexemes = distinct(replace(self.lexomes, columns=(self.spec.layout.column,)).lists(self.frame))
        cells = CellInventory(self.lexomes.lists(self.frame[rows]), lexemes)
        return ParadigmRegression.of(cells, self.cues.matrix.take(rows), weights[rows], self.spec.job.model.ridge or 0)

    @cached_property
    def semantic_matrix(self) -> np.ndarray:
        """This is S, (n_rows, n_dimensions)."""
        return self.meanings(self.frame).columns()

    @cached_property
    def nearest_meanings(self) -> Nearest:
        return Nearest(self.semantic_matrix)

    @cached_property
    def meaning_ids(self) -> np.ndarray:
        """Rows with the same meaning have the same number here, (n_rows,)."""
        return identities(self.frame, self.lexomes.columns)

    @cached_property
    def form_ids(self) -> np.ndarray:
        """Rows with the same form have the same number here, (n_rows,)."""
        return identities(self.frame, [self.segmentation.input])
