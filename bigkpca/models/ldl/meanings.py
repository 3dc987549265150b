"""The semantic matrix S, in which a word's meaning is the sum of its lexomes' vectors and perhaps some noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.jit import compiled
from bigkpca.job.keys import Job
from bigkpca.job.ldl import LdlKeys
from bigkpca.kernels.bags import chain
from bigkpca.kernels.sparse import Sparse
from bigkpca.lexicon.words import text_keys
from bigkpca.models.ndl.attachments import Labelled, read_labels
from bigkpca.models.ndl.labels import Index, distinct, tags_of
from bigkpca.preprocessing.lexicon import notations_of
from bigkpca.strings.tags import Notations

VECTORS = "vectors"
"""This group holds the lexomes' vectors."""
LINEAR, LEARNT = "linear", "learnt"
"""These values of `meaning_kernel` name a kind of production, where any other is a kernel's expression."""


@dataclass(frozen=True)
class Lexomes:
    """Lexomes are the values in the meaning columns. They are named `column=value`, unless vectors are `loaded`."""

    columns: tuple[str, ...]
    keys: LdlKeys
    notations: Notations

    @classmethod
    def of(cls, job: Job) -> "Lexomes":
        return cls(job.lexicon.meaning or (job.lexicon.input,), job.ldl, notations_of(job.lexicon))

    @property
    def loaded(self) -> bool:
        return self.keys.meanings in ("vectors", "ndl")

    def lists(self, frame: pl.DataFrame) -> pl.Series:
        separator, notations = self.keys.separator, self.notations
        columns = {name: notations.cut_at(separator if notations[name].separator else None) for name in self.columns}
        return tags_of(frame, columns, qualified=not self.loaded)

    def generate_vectors(self, frame: pl.DataFrame) -> Labelled:
        """Make one-hot vectors, or simulate each from N(m, spread²) with its own m from N(0, 1)."""
        names = distinct(self.lists(frame))
        if self.keys.meanings == "binary":
            return Labelled(names, names, np.eye(len(names), dtype=np.float32))
        assert self.keys.dimensions is not None
        seeds, values = self.seeds(names), np.zeros((len(names), self.keys.dimensions), np.float32)
        add_normal(seeds, 0, self.keys.spread, values)
        means = np.zeros((len(names), 1), np.float32)
        add_normal(seeds, self.keys.dimensions, 1.0, means)
        values += means
        return Labelled(names, dimension_labels(self.keys.dimensions), values)

    def seeds(self, names: pl.Series) -> np.ndarray:
        return text_keys(f"{self.keys.seed} {name}" for name in names)


def dimension_labels(count: int) -> pl.Series:
    return pl.Series([f"s{number + 1}" for number in range(count)])


def read_dimensions(store: Store) -> pl.Series:
    return read_labels(store, f"{VECTORS}/columns")


class Meanings:
    """These are the rows of S for a frame's meanings. `unknown` (n_rows,) counts the lexomes without a vector."""

    def __init__(self, lexomes: Lexomes, index: Index, vectors: np.ndarray, frame: pl.DataFrame) -> None:
        self._lexomes, self._vectors, self._lists = lexomes, vectors, lexomes.lists(frame)
        self.lexomes: Sparse
        self.lexomes, self.unknown = index.indicators(self._lists)

    @property
    def width(self) -> int:
        return self._vectors.shape[1]

    @property
    def complete(self) -> np.ndarray:
        """This marks the rows that have lexomes and a vector for each, (n_rows,)."""
        return (np.diff(self.lexomes.offsets) > 0) & (self.unknown == 0)

    def columns(self, group: slice = slice(0, None)) -> np.ndarray:
        values, keys = self.lexomes.times(self._vectors[:, group]), self._lexomes.keys
        if keys.meanings == "simulated" and keys.noise:
            add_normal(self._seeds, group.start, keys.noise, values)
        return values

    @cached_property
    def _seeds(self) -> np.ndarray:
        # Noise belongs to a meaning and not to a row, so a known meaning gets its own vector back at any time.
        return self._lexomes.seeds("noise " + self._lists.list.sort().list.join("\t"))


@compiled
def add_normal(seeds: np.ndarray, first: int, deviation: float, values: np.ndarray) -> None:
    """Add normal deviates to `values` (n_rows, k). Each depends only on its row's seed and on `first` + its column."""
    for row in range(len(seeds)):
        for column in range(values.shape[1]):
            bits = chain(chain(seeds[row], np.uint64(first + column)), seeds[row])
            radius = np.sqrt(-2 * np.log(np.float32(((bits >> np.uint64(32)) + 1) / 2**32)))
            angle = np.float32(2 * np.pi / 2**32 * (bits & np.uint64(2**32 - 1)))
            values[row, column] += deviation * radius * np.cos(angle)
