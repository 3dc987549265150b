"""A meaning's place in a paradigm: one of its lexomes is the lexeme, and the others make its cell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.kernels.sparse import Sparse
from bigkpca.models.ndl.labels import Index, distinct

MAX_CELLS = 512
"""So many of the commonest cells have weights of their own. Any other is interpolated from them."""
OWN_VARIANCE = 10.0
"""Of a form, beyond what its lexeme's other forms say about it, before anything is learnt."""


@dataclass(frozen=True, eq=False)
class Places:
    """Some meanings' `lexemes`, their `cells`, numbered from the commonest, and the `tags` that make those cells.

    `keys` tell the meanings apart, and sort by lexeme.
    """

    lexemes: np.ndarray
    cells: np.ndarray
    tags: Sparse

    @cached_property
    def keys(self) -> np.ndarray:
        return (self.lexemes << 32) + self.cells

    def take(self, rows: np.ndarray) -> "Places":
        return Places(self.lexemes[rows], self.cells[rows], self.tags.take(rows))


class MeaningCells:
    """Made from each training row's list of lexomes. Its lexeme is the rarest of those that are among `lexemes`.

    With F for 1 + the number of tags that two common cells share, `shared` is F³ + I and `prior` is 5 F + 10 I.
    """

    def __init__(self, lists: pl.Series, lexemes: pl.Series) -> None:
        self._index = Index(distinct(lists))
        lexomes = self._index.indicators(lists)[0]
        rarity = np.argsort(np.argsort(np.bincount(lexomes.columns), kind="stable"))
        self._ranks = np.where(self._index.names.is_in(lexemes.implode()).to_numpy(), rarity, len(rarity))
        self._signs = np.random.default_rng(0).integers(2**63, size=len(rarity))
        ranks, hashes, tags = self._split(lexomes)
        self._hashes, firsts, numbers, counts = np.unique(hashes, True, True, True)
        order = np.lexsort((firsts, -counts))
        self._numbers = np.argsort(order)
        self.training, self._common = Places(ranks, self._numbers[numbers], tags), tags.take(firsts[order[:MAX_CELLS]])
        used, columns = np.unique(self._common.columns, return_inverse=True)
        # The last row, of zeros, serves every tag that no common cell has.
        self._rows = np.full(len(rarity), len(used), np.uint32)
        self._rows[used] = np.arange(len(used))
        self._by_tag = np.ascontiguousarray(self._common._replace(columns=columns, width=len(used) + 1).dense().T)
        overlaps, identity = self._overlaps(self._common), np.eye(len(self))
        self.shared, self.prior = overlaps**3 + identity, 5 * overlaps + OWN_VARIANCE * identity
        self._inverse = np.linalg.inv(self.shared)

    def __len__(self) -> int:
        return self._common.height

    def places(self, lists: pl.Series) -> Places:
        """Unknown lexomes are left out."""
        lexemes, hashes, tags = self._split(self._index.indicators(lists)[0])
        found = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        return Places(lexemes, np.where(self._hashes[found] == hashes, self._numbers[found], len(self._hashes)), tags)

    def coordinates(self, places: Places) -> np.ndarray:
        """Each cell as a combination of the common ones, (n_places, n_cells)."""
        values, rare = np.zeros((len(places.cells), len(self))), places.cells >= len(self)
        values[~rare, places.cells[~rare]] = 1
        if rare.any():
            values[rare] = self._overlaps(places.tags.take(np.flatnonzero(rare))) ** 3 @ self._inverse
        return values

    def labels(self) -> pl.Series:
        names = self._index.names.to_numpy()[self._common.columns]
        return pl.Series([" & ".join(own) or "(none)" for own in np.split(names, self._common.offsets[1:-1])])

    def _split(self, lexomes: Sparse) -> tuple[np.ndarray, np.ndarray, Sparse]:
        """Each row's lexeme, a hash of its other lexomes, and those."""
        owners, ranks = np.repeat(np.arange(lexomes.height), np.diff(lexomes.offsets)), self._ranks[lexomes.columns]
        lexemes, hashes = np.full(lexomes.height, len(self._ranks)), np.zeros(lexomes.height, np.int64)
        np.minimum.at(lexemes, owners, ranks)
        kept = np.flatnonzero((ranks != lexemes[owners]) | (ranks == len(self._ranks)))
        np.add.at(hashes, owners[kept], self._signs[lexomes.columns[kept]])
        tags = Sparse(
            np.searchsorted(kept, lexomes.offsets), lexomes.columns[kept], lexomes.values[kept], lexomes.width
        )
        return lexemes, hashes, tags

    def _overlaps(self, tags: Sparse) -> np.ndarray:
        return tags._replace(columns=self._rows[tags.columns]).times(self._by_tag).astype(np.float64) + 1
