"""Kernel ridge regression on paradigms, with a kernel between their cells that is learnt.

The kernel of two meanings is A(cell, cell') + [same lexeme] Σ(cell, cell'). Its matrix is one small block for each
lexeme plus a part of low rank, so the Woodbury identity solves it exactly in time linear in the words. Only the cells'
means are kept, and a lexeme's block is solved when one of its forms is asked for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bigkpca.engine.stages.stage import Part
from bigkpca.jit import allocating
from bigkpca.kernels.sparse import Sparse
from bigkpca.lexicon.words import offsets_of
from bigkpca.models.ldl.cells import MAX_CELLS, OWN_VARIANCE, MeaningCells, Places

ROUNDS = 12
"""Of expectation maximisation."""
VALUES_PER_BATCH = 500_000
SAMPLE_VALUES = 4_000_000
"""Σ is learnt from as many lexemes as have so many pairs of a word and a common cell."""
_PRIOR_LEXEMES, _COMMON_SHARE = 3.0, 0.05


class Weights(NamedTuple):
    """`means` (n_cells, n_outputs) is what all lexemes share, and `covariance` (n_cells, n_cells) is Σ."""

    means: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True, eq=False)
class MeaningParadigms:
    """Distinct meanings in ascending order, with their mean `outputs` and the `noise` that the ridge gives each."""

    cells: MeaningCells
    places: Places
    outputs: Sparse
    noise: np.ndarray

    @classmethod
    def of(cls, cells: MeaningCells, outputs: Sparse, weights: np.ndarray, ridge: float) -> "MeaningParadigms":
        """`outputs` and `weights` have a row for each of those that `cells` was made from."""
        order = np.argsort(cells.training.keys, kind="stable")
        _, starts, owners = np.unique(cells.training.keys[order], return_index=True, return_inverse=True)
        totals, rows = np.bincount(owners, weights[order]), outputs.take(order)
        shares = np.repeat(weights[order] / totals[owners], np.diff(rows.offsets))
        merged = rows._replace(offsets=rows.offsets[np.append(starts, len(order))], values=rows.values * shares)
        return cls(cells, cells.training.take(order[starts]), merged, ridge * weights.mean() / totals)

    def fit(self, part: Part) -> Weights:
        state = part.checkpoint.load() or {"covariance": self.cells.prior, "done": 0}
        covariance, sample = state["covariance"], self._scatters(self.means(self.cells.prior, part.step("", 0, 0.2)))
        for done in range(state["done"], ROUNDS):
            part.progress(0.2 + 0.6 * done / ROUNDS)
            covariance = self._improved(covariance, sample)
            if part.checkpoint.due:
                part.checkpoint.save(covariance=covariance, done=done + 1)
        return Weights(self.means(covariance, part.step("", 0.8, 1)), covariance)

    def means(self, covariance: np.ndarray, part: Part) -> np.ndarray:
        """(A⁻¹ + Φᵀ D⁻¹ Φ)⁻¹ Φᵀ D⁻¹ C, where D has the blocks and Φ the meanings' coordinates in the common cells."""
        size, done = len(covariance), 0
        precision, sides = np.linalg.inv(self.cells.shared), np.zeros((self.outputs.width, size))
        for rows in self._batches(np.arange(len(self._starts) - 1)):
            part.progress(done / len(self.noise))
            coordinates, blocks = self._blocks(rows, covariance, self.noise[rows])
            solved = np.linalg.solve(blocks, coordinates).reshape(-1, size)
            precision += coordinates.reshape(-1, size).T @ solved
            self.outputs.take(rows.ravel()).transpose_times(solved, sides)
            done += rows.size
        return np.linalg.solve(precision, sides.T)

    def predict(self, weights: Weights, asked: Places) -> np.ndarray:
        """(n_asked, n_outputs). A lexeme that training lacks gets its cell's mean."""
        coordinates, blocks = self.cells.coordinates(asked), self._block_of(asked)
        firsts = np.where(blocks >= 0, self._starts[blocks], -1)
        values = np.zeros((len(blocks), self.outputs.width), np.float32)
        for rows in self._batches(np.unique(blocks[blocks >= 0])):
            here = np.flatnonzero(np.isin(firsts, rows[:, 0]))
            here = here[np.argsort(firsts[here], kind="stable")]
            owners = np.searchsorted(rows[:, 0], firsts[here])
            shares, explained = self._shares(rows, weights.covariance, owners, asked.keys[here], coordinates[here])
            coordinates[here] -= explained
            outputs = self.outputs.take(rows[owners].ravel())
            entries = np.repeat(np.arange(shares.size), np.diff(outputs.offsets))
            terms = (shares.ravel()[entries] * outputs.values).astype(np.float32)
            np.add.at(values.reshape(-1), here[entries // rows.shape[1]] * outputs.width + outputs.columns, terms)
        values += coordinates @ weights.means
        return values

    def _shares(
        self, rows: np.ndarray, covariance: np.ndarray, owners: np.ndarray, keys: np.ndarray, coordinates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For meanings in the blocks `rows[owners]`, where `owners` ascend: how much each of the block's forms counts
        (n, size), and the same mixture of their coordinates (n, n_cells)."""
        known, blocks = self._blocks(rows, covariance, self.noise[rows])
        turns = np.arange(len(owners)) - np.searchsorted(owners, owners)
        asked = np.zeros((len(rows), len(covariance), turns.max() + 1))
        asked[owners, :, turns] = coordinates @ covariance
        similarities = known @ asked
        similarities[owners, :, turns] += (self.places.keys[rows[owners]] == keys[:, None]) * self._own[rows[owners]]
        shares = np.linalg.solve(blocks, similarities)
        return shares[owners, :, turns], (known.mT @ shares)[owners, :, turns]

    def _improved(self, covariance: np.ndarray, sample: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """One step of expectation maximisation, which fills in missing cells. The prior counts as a few lexemes."""
        size, count = len(covariance), sum(len(rows) for rows, _ in sample)
        change = np.zeros((size, size))
        for rows, scatters in sample:
            coordinates, blocks = self._blocks(rows, covariance, 0)
            inverses = np.linalg.inv(blocks)
            excess = inverses @ scatters @ inverses - inverses
            change += coordinates.reshape(-1, size).T @ (excess @ coordinates).reshape(-1, size)
        total = count * covariance + covariance @ change @ covariance + _PRIOR_LEXEMES * self.cells.prior
        return (total + total.T) / (2 * (count + _PRIOR_LEXEMES))

    def _scatters(self, means: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Batches of a sample of blocks, each with R Rᵀ for its residuals R, scaled to the size of the prior."""
        sizes = np.diff(self._starts)
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(sizes > 1))
        chosen = chosen[np.cumsum(sizes[chosen]) * np.maximum(len(means), sizes[chosen]) <= SAMPLE_VALUES]
        columns, squares, sample = np.ascontiguousarray(means.T), means @ means.T, []
        for rows in self._batches(chosen):
            outputs, coordinates = self.outputs.take(rows.ravel()), self._coordinates(rows)
            crossed = (coordinates @ squares / 2 - outputs.times(columns).reshape(coordinates.shape)) @ coordinates.mT
            scatters = crossed + crossed.mT
            add_block_products(outputs, scatters)
            # Each lexeme counts alike, or those with the longest forms would decide.
            variances = np.maximum(np.einsum("gii->g", scatters) / rows.shape[1], 1e-3)
            sample.append((rows, scatters * (self.cells.prior.diagonal().mean() / variances)[:, None, None]))
        return sample

    def _blocks(self, rows: np.ndarray, covariance: np.ndarray, noise: np.ndarray | float) -> tuple[np.ndarray, ...]:
        """rows (..., size) -> Φ (..., size, n_cells) and the blocks (..., size, size)."""
        coordinates, diagonal = self._coordinates(rows), np.arange(rows.shape[-1])
        blocks = coordinates @ covariance @ coordinates.mT
        blocks[..., diagonal, diagonal] += self._own[rows] + noise
        return coordinates, blocks

    def _coordinates(self, rows: np.ndarray) -> np.ndarray:
        return self.cells.coordinates(self.places.take(rows.ravel())).reshape(*rows.shape, -1)

    def _batches(self, blocks: np.ndarray) -> Iterator[np.ndarray]:
        """The rows of some blocks of one size at a time, (n_blocks, size)."""
        sizes = np.diff(self._starts)[blocks]
        for size in np.unique(sizes):
            starts = self._starts[blocks[sizes == size]]
            step = max(1, VALUES_PER_BATCH // (size * max(size, len(self.cells))))
            for first in range(0, len(starts), step):
                yield starts[first : first + step, None] + np.arange(size)

    def _block_of(self, asked: Places) -> np.ndarray:
        """The block that has each meaning, or else one of its lexeme's, or -1."""
        lexemes = self.places.lexemes
        first, end = (np.searchsorted(lexemes, asked.lexemes, side) for side in ("left", "right"))
        rows = np.minimum(np.searchsorted(self.places.keys, asked.keys), end - 1)
        return np.where(first < end, np.searchsorted(self._starts, rows, "right") - 1, -1)

    @cached_property
    def _starts(self) -> np.ndarray:
        """Each block's first row, and then the number of rows. A huge paradigm is cut into even blocks."""
        sizes = np.unique(self.places.lexemes, return_counts=True)[1]
        places = np.arange(len(self.noise)) - np.repeat(offsets_of(sizes)[:-1], sizes)
        lengths = np.ceil(sizes / np.ceil(sizes / MAX_CELLS)).astype(np.int64)
        return np.append(np.flatnonzero(places % np.repeat(lengths, sizes) == 0), len(places))

    @cached_property
    def _own(self) -> np.ndarray:
        """The variance that lets each form be an exception. Σ holds most of a common cell's."""
        return np.where(self.places.cells < len(self.cells), _COMMON_SHARE * OWN_VARIANCE, OWN_VARIANCE)


@allocating
def add_block_products(rows: Sparse, blocks: np.ndarray) -> None:
    """Add X Xᵀ to each of `blocks` (n_blocks, size, size), where X is its run of `rows`."""
    size, dense = blocks.shape[1], np.zeros(rows.width)
    for row in range(len(blocks) * size):
        block, place = divmod(row, size)
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            dense[rows.columns[entry]] += rows.values[entry]
        for other in range(size):
            for entry in range(rows.offsets[block * size + other], rows.offsets[block * size + other + 1]):
                blocks[block, place, other] += rows.values[entry] * dense[rows.columns[entry]]
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            dense[rows.columns[entry]] = 0
