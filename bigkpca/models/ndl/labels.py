"""The names of cues and outcomes, and their conversion to and from the rows and columns of a matrix."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.gram.listing import feature_rows
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import Job
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.columns import tag_lists
from bigkpca.kernels.naming import feature_names
from bigkpca.kernels.sparse import Sparse
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.lexicon.table import beside
from bigkpca.lexicon.words import offsets_of
from bigkpca.models.base.targets import SparseTargets
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.preprocessing.lexicon import notations_of
from bigkpca.strings.tags import Notation

_VALUES_PER_PIECE = 4_000_000


def tags_of(frame: pl.DataFrame, columns: Mapping[str, Notation], qualified: bool = False) -> pl.Series:
    """List each row's values in some columns, as `column=value` if `qualified`. Empty cells give nothing."""

    def tags(column: str) -> pl.Series:
        values = tag_lists(frame[column], columns[column], Notation.simple_tags).list.filter(pl.element() != "")
        return values.list.eval(pl.lit(f"{column}=") + pl.element()) if qualified else values

    return pl.select(pl.concat_list(map(tags, columns))).to_series()


def flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False)


def distinct(lists: pl.Series) -> pl.Series:
    """Return the distinct items of all lists, in order of first appearance."""
    return flat(lists).unique(maintain_order=True)


class Index:
    """An index numbers some distinct names by their position."""

    def __init__(self, names: pl.Series) -> None:
        self.names, self._type = names, pl.Enum(names)

    def __len__(self) -> int:
        return len(self.names)

    def find(self, names: pl.Series) -> np.ndarray:
        """Return each name's number, or -1 if it is unknown."""
        return names.cast(self._type, strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

    def indicators(self, lists: pl.Series) -> tuple[Sparse, np.ndarray]:
        """Mark each list's names with ones (n_lists, n_names), and count its unknown names (n_lists,)."""
        return presence(self.find(flat(lists)), offsets_of(lists.list.len().to_numpy()), len(self))


def presence(numbers: np.ndarray, offsets: np.ndarray, width: int) -> tuple[Sparse, np.ndarray]:
    """Turn each run of column `numbers` into a row of ones, and count the run's unknown entries, which are -1."""
    known = Vocabulary(np.arange(width, dtype=np.uint64))
    rows = known.rows(Bags.counting(numbers.astype(np.uint64), offsets))
    unknown = np.diff(np.searchsorted(np.flatnonzero(numbers < 0), offsets))
    return rows._replace(values=np.ones(len(rows.columns), np.float32)), unknown


def as_sparse(matrix: np.ndarray) -> Sparse:
    height, width = matrix.shape
    columns = np.tile(np.arange(width, dtype=np.uint32), height)
    return Sparse(np.arange(height + 1) * width, columns, matrix.astype(np.float32).ravel(), width)


def feature_labels(gram: Gram, store: Store) -> pl.Series:
    """Name the rows of a model's weights: features on the factored route, and otherwise words."""
    items = gram.rows.read(store)
    if not gram.by_feature:
        return items.frame[gram.rows.input]
    vocabulary = Vocabulary()
    for _ in feature_rows(gram.kernel, items, vocabulary, add=True):
        pass  # Only the numbering is wanted, so no block is kept.
    return feature_names(gram.kernel, items, vocabulary.keys)


def row_slices(height: int, width: int) -> list[slice]:
    """Cut a matrix's rows into at least one slice, each small enough to print or to hold densely."""
    step = max(1, _VALUES_PER_PIECE // max(width, 1))
    return [slice(start, start + step) for start in range(0, max(height, 1), step)]


def labelled(rows: pl.DataFrame, values: np.ndarray, columns: pl.Series) -> pl.DataFrame:
    return beside(rows, pl.DataFrame(values, schema=columns.to_list(), orient="row"))


@dataclass(frozen=True)
class StoredMatrix:
    """This exports a stored array with labels for its rows and columns."""

    store: Store
    rows: pl.Series
    columns: pl.Series

    def pieces(self, name: str, **constants: int) -> Iterator[pl.DataFrame]:
        # A read decodes whole chunks, so it takes many pieces' worth of rows.
        for band in row_slices(len(self.rows), len(self.columns) // 8):
            rows, values = self.rows[band].to_frame().select(pl.all(), **constants), self.store.read(name, band)
            for piece in row_slices(*values.shape):
                yield labelled(rows[piece], values[piece], self.columns)


@dataclass(frozen=True)
class Outcomes:
    """A row's outcomes are its values in `columns`. With several columns, each is named `column=value`."""

    columns: tuple[str, ...]
    notation: Notation

    @classmethod
    def of(cls, job: Job) -> "Outcomes":
        keys = job.lexicon
        if job.ndl.source != "lexicon":
            return cls(("outcomes",), Notation("_"))
        columns = (*filter(None, [keys.target]), *keys.meaning) or (keys.input,)
        return cls(columns, notations_of(keys).cut_at(job.ndl.separator))

    def lists(self, frame: pl.DataFrame) -> pl.Series:
        return tags_of(frame, dict.fromkeys(self.columns, self.notation), qualified=len(self.columns) > 1)

    def labels(self, store: Store) -> pl.Series:
        return distinct(self.lists(store.read_table(LEXICON, columns=self.columns)))

    def values(self, store: Store) -> SparseTargets:
        """Mark each row's outcomes with ones, (n_rows, n_outcomes), in the order of `labels`."""
        lists = self.lists(store.read_table(LEXICON, columns=self.columns))
        return SparseTargets(Index(distinct(lists)).indicators(lists)[0])
