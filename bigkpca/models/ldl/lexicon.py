"""A run's lexicon as matrices, each made when it is first needed."""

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
from bigkpca.models.ldl.cells import MeaningCells
from bigkpca.models.ldl.defaults import cue_kernel
from bigkpca.models.ldl.meanings import VECTORS, Lexomes, Meanings
from bigkpca.models.ldl.nearest import Nearest
from bigkpca.models.ldl.paradigm_kernel import MeaningParadigms
from bigkpca.models.ldl.paths.cues import Cues, Script
from bigkpca.models.ndl.attachments import read_labels
from bigkpca.models.ndl.labels import Index, distinct
from bigkpca.preprocessing.columns import LEXICON, identities


class Shape(NamedTuple):
    """Of the paradigms: the `column` with the lexemes, about how many common `cells`, and a word's lexeme's `forms`."""

    column: str
    cells: int
    forms: float


@dataclass(frozen=True)
class Design:
    """An LDL run without its data: the Gram matrices of its forms, meanings and sounds, and its matrices' sizes."""

    job: Job
    forms: Gram
    meanings: Gram | None
    sounds: Gram | None
    cues: int
    entries: int
    """Of C."""
    lexomes: int
    dimensions: int
    paradigms: Shape | None
    unguarded: bool = False
    """Whether any meaning gets a form and `lwlr` has no bound, as in runs of format versions 1 and 2."""

    @property
    def needs_known_lexome(self) -> bool:
        """Whether production has nothing to go by without one. A kernel on spellings or numbers has."""
        leaves = [leaf for leaf in self.meanings.kernel.walk() if not leaf.children] if self.meanings else []
        reads_lexomes = (
            leaf.separator == self.job.ldl.separator
            if isinstance(leaf, Bundle)
            else isinstance(leaf, Column | Constant)
            for leaf in leaves
        )
        return not self.unguarded and all(reads_lexomes)

    @property
    def size(self) -> int:
        return self.forms.size

    @property
    def hears_cues(self) -> bool:
        """Whether F has a row for each cue of production, in the same order."""
        return self.forms.by_feature and self.forms.kernel == cue_kernel(self.job)

    @property
    def cue_memory(self) -> float:
        return 40 * self.entries

    @property
    def vector_memory(self) -> float:
        """The driver keeps vectors that it loaded, beside a part's own copy."""
        return 4 * self.lexomes * self.dimensions * (1 + Lexomes.of(self.job).loaded) + 200 * self.size

    def meaning_values(self, store: Store) -> Meanings:
        lexicon = Lexicon(self, store)
        return lexicon.meanings(lexicon.frame)

    def cue_values(self, store: Store) -> SparseTargets:
        return SparseTargets(Lexicon(self, store).cues.matrix)

    def cue_labels(self, store: Store) -> pl.Series:
        return Lexicon(self, store).cues.labels(self.forms.rows.spelling)


class Lexicon:
    def __init__(self, design: Design, store: Store) -> None:
        self.design, self.store, self.keys = design, store, design.job.ldl
        self.script, self.lexomes = Script.of(design.job), Lexomes.of(design.job)

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self.store.read_table(LEXICON)

    @cached_property
    def cues(self) -> Cues:
        return Cues(self.script.items(self.frame), self.keys.grams)

    @cached_property
    def _vectors(self) -> tuple[Index, np.ndarray]:
        return Index(read_labels(self.store, f"{VECTORS}/rows")), self.store.read(f"{VECTORS}/values")

    def meanings(self, frame: pl.DataFrame) -> Meanings:
        return Meanings(self.lexomes, *self._vectors, frame)

    def paradigms(self, training: Training) -> MeaningParadigms:
        """The training rows, with their cues."""
        assert self.design.paradigms is not None
        weights = training.stored_weights(self.store)
        rows = np.flatnonzero(weights)
        lexemes = distinct(replace(self.lexomes, columns=(self.design.paradigms.column,)).lists(self.frame))
        cells = MeaningCells(self.lexomes.lists(self.frame[rows]), lexemes)
        return MeaningParadigms.of(cells, self.cues.matrix.take(rows), weights[rows], self.design.job.model.ridge or 0)

    @cached_property
    def semantics(self) -> np.ndarray:
        """S, (n_rows, n_dimensions)."""
        return self.meanings(self.frame).columns()

    @cached_property
    def nearest_meanings(self) -> Nearest:
        return Nearest(self.semantics)

    @cached_property
    def nearest_forms(self) -> Nearest:
        return Nearest(self.cues.matrix)

    @cached_property
    def senses(self) -> np.ndarray:
        """A number for each distinct meaning, (n_rows,)."""
        return identities(self.frame, self.lexomes.columns)

    @cached_property
    def shapes(self) -> np.ndarray:
        """A number for each distinct form, (n_rows,)."""
        return identities(self.frame, [self.script.input])
