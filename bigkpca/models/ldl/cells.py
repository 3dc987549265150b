"""The division of a meaning into a lexeme, which is one of its lexomes, and a paradigm cell, which is the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.kernels.sparse import Sparse
from bigkpca.models.ndl.labels import Index, distinct

MAX_CELLS = 512
"""So many of the commonest cells have weights of their own. Any other is interpolated from them."""
OWN_VARIANCE = 10.0
"""This is the prior variance of a form that its lexeme's other forms do not explain."""


@dataclass(frozen=True, eq=False)
class SplitMeanings:
    """Each of these meanings has a lexeme's number, a cell's number, and a row of `tags`, the lexomes of its cell.

    Cells are numbered from the commonest. `keys` identify the meanings, and sort them by lexeme.
    """

    lexemes: np.ndarray
    cells: np.ndarray
    tags: Sparse

    @cached_property
    def keys(self) -> np.ndarray:
        return (self.lexemes << 32) + self.cells

    def take(self, rows: np.ndarray) -> "SplitMeanings":
        return SplitMeanings(self.lexemes[rows], self.cells[rows], self.tags.take(rows))


class CellInventory:
    """These are the cells of the training rows' `lists` of lexomes. A row's lexeme is its rarest one among `lexemes`.

    Let O be 1 + the number of tags that two common cells share. The kernel A between the cells' means is `mean_kernel`,
    O³ + I. The covariance Σ within a lexeme starts from `prior`, 5 O + 10 I.
    """

    def __init__(self, lists: pl.Series, lexemes: pl.Series) -> None:
        self._index = Index(distinct(lists))
        lexomes = self._index.indicators(lists)[0]
        rarity = np.argsort(np.argsort(np.bincount(lexomes.columns), kind="stable"))
        self._ranks = np.where(self._index.names.is_in(lexemes.implode()).to_numpy(), rarity, len(rarity))
        self._codes = np.random.default_rng(0).integers(2**63, size=len(rarity))
        ranks, hashes, tags = self._split(lexomes)
        self._hashes, firsts, numbers, counts = np.unique(hashes, True, True, True)
        order = np.lexsort((firsts, -counts))
        self._numbers = np.argsort(order)
        self.training, self._common = (
            SplitMeanings(ranks, self._numbers[numbers], tags),
            tags.take(firsts[order[:MAX_CELLS]]),
        )
        used, columns = np.unique(self._common.columns, return_inverse=True)
        # The last row, of zeros, serves every tag that no common cell has.
        self._rows = np.full(len(rarity), len(used), np.uint32)
        self._rows[used] = np.arange(len(used))
        self._by_tag = np.ascontiguousarray(self._common._replace(columns=columns, width=len(used) + 1).dense().T)
        overlaps, identity = self._overlaps(self._common), np.eye(len(self))
        self.mean_kernel, self.prior = overlaps**3 + identity, 5 * overlaps + OWN_VARIANCE * identity
        self._inverse = np.linalg.inv(self.mean_kernel)

    def __len__(self) -> int:
        return self._common.height

    def split(self, lists: pl.Series) -> SplitMeanings:
        """Divide each list of lexomes into a lexeme and a cell. Unknown lexomes are left out."""
        lexemes, hashes, tags = self._split(self._index.indicators(lists)[0])
        found = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        return SplitMeanings(
            lexemes, np.where(self._hashes[found] == hashes, self._numbers[found], len(self._hashes)), tags
        )

    def coordinates(self, meanings: SplitMeanings) -> np.ndarray:
        """Express each meaning's cell in the common ones, (n_meanings, n_cells). Others are interpolated through A."""
        values, rare = np.zeros((len(meanings.cells), len(self))), meanings.cells >= len(self)
        values[~rare, meanings.cells[~rare]] = 1
        if rare.any():
            values[rare] = self._overlaps(meanings.tags.take(np.flatnonzero(rare))) ** 3 @ self._inverse
        return values

    def labels(self) -> pl.Series:
        names = self._index.names.to_numpy()[self._common.columns]
        return pl.Series([" & ".join(own) or "(none)" for own in np.split(names, self._common.offsets[1:-1])])

    def _split(self, lexomes: Sparse) -> tuple[np.ndarray, np.ndarray, Sparse]:
        """Return each row's lexeme, a hash of its other lexomes that ignores their order, and those lexomes."""
        owners, ranks = np.repeat(np.arange(lexomes.height), np.diff(lexomes.offsets)), self._ranks[lexomes.columns]
        lexemes, hashes = np.full(lexomes.height, len(self._ranks)), np.zeros(lexomes.height, np.int64)
        np.minimum.at(lexemes, owners, ranks)
        kept = np.flatnonzero((ranks != lexemes[owners]) | (ranks == len(self._ranks)))
        np.add.at(hashes, owners[kept], self._codes[lexomes.columns[kept]])
        tags = Sparse(
            np.searchsorted(kept, lexomes.offsets), lexomes.columns[kept], lexomes.values[kept], lexomes.width
        )
        return lexemes, hashes, tags

    def _overlaps(self, tags: Sparse) -> np.ndarray:
        return tags._replace(columns=self._rows[tags.columns]).times(self._by_tag).astype(np.float64) + 1
