"""The support that a predicted form vector gives to each cue at each position, as in JudiLing's `learn_paths`."""

import numpy as np
from scipy.sparse import csr_array

from bigkpca.engine.solvers.cholesky import Cholesky, add_products
from bigkpca.kernels.sparse import Sparse
from bigkpca.models.ldl.cues import CueSequences


class PositionalSupport:
    """Supports are Ŷ = Ĉ M, where M = (CᵀC + ridge I)⁻¹ CᵀY and Y has a column (slot) for each cue at each position.

    M would be (n_cues, n_slots) and dense, so its two factors are kept apart.
    """

    def __init__(self, cues: Sparse, sequences: CueSequences, weights: np.ndarray, ridge: float, longest: int) -> None:
        """Learn from the training rows' `cues` (n_rows, n_cues), their `sequences` and their `weights` (n_rows,)."""
        used, slots = np.unique(sequences.positions * cues.width + sequences.cues, return_inverse=True)
        self.slots = np.full((longest, cues.width), -1, np.int32)
        self.slots.flat[used] = np.arange(len(used))
        by_slot = csr_array((weights[sequences.owners], slots, sequences.offsets), (cues.height, len(used)))
        by_cue = csr_array((cues.values, cues.columns, cues.offsets), (cues.height, cues.width))
        cooccurrences = (by_slot.T @ by_cue).tocsr()
        offsets, columns = cooccurrences.indptr.astype(np.int64), cooccurrences.indices.astype(np.uint32)
        self._cooccurrences = Sparse(offsets, columns, cooccurrences.data, cues.width)
        matrix = np.zeros((cues.width, cues.width))
        add_products(cues, cues, weights, 0, matrix)
        self._solve = Cholesky(matrix, ridge * float(weights.mean()))

    def __call__(self, c_hat: np.ndarray) -> np.ndarray:
        """Turn Ĉ (n_words, n_cues) into Ŷ (n_words, n_slots)."""
        return np.ascontiguousarray(self._cooccurrences.times(self._solve(c_hat.T.astype(float))).T, np.float32)

    def along(self, supports: np.ndarray, sequence: np.ndarray) -> np.ndarray:
        """Pick a sequence's supports from one word's (n_slots,). A cue never seen at its position has 0."""
        positions = np.arange(len(sequence))
        known = (positions < len(self.slots)) & (sequence >= 0)
        slots = np.where(known, self.slots[positions * known, sequence], -1)
        return np.where(slots >= 0, supports[slots], 0)
