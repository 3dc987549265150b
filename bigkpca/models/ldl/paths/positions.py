"""The support that a predicted form vector gives to each cue at each position, as in JudiLing's `learn_paths`."""

import numpy as np

from bigkpca.engine.solvers.cholesky import Cholesky, add_products
from bigkpca.kernels.sparse import Sparse
from bigkpca.models.ldl.paths.cues import Chains


class Positions:
    """Ŷ = Ĉ M, where M = (CᵀC + ridge I)⁻¹ CᵀY and Y has a column, or slot, for each cue at each position.

    M would be (n_cues, n_slots) and dense, so its two factors are kept apart.
    """

    def __init__(self, cues: Sparse, chains: Chains, weights: np.ndarray, ridge: float, longest: int) -> None:
        """For the training rows: `cues` (n_rows, n_cues), their `chains`, and their `weights` (n_rows,)."""
        from scipy.sparse import csr_array

        used, slots = np.unique(chains.positions * cues.width + chains.cues, return_inverse=True)
        self.slots = np.full((longest, cues.width), -1, np.int32)
        self.slots.flat[used] = np.arange(len(used))
        places = csr_array((weights[chains.owners], slots, chains.offsets), (cues.height, len(used)))
        together = (places.T @ csr_array((cues.values, cues.columns, cues.offsets), (cues.height, cues.width))).tocsr()
        offsets, columns = together.indptr.astype(np.int64), together.indices.astype(np.uint32)
        self._cooccurrences = Sparse(offsets, columns, together.data, cues.width)
        matrix = np.zeros((cues.width, cues.width))
        add_products(cues, cues, weights, 0, matrix)
        self._solve = Cholesky(matrix, ridge * float(weights.mean()))

    def __call__(self, forms: np.ndarray) -> np.ndarray:
        """(n_words, n_cues) -> (n_words, n_slots)."""
        return np.ascontiguousarray(self._cooccurrences.times(self._solve(forms.T.astype(np.float64))).T, np.float32)

    def along(self, supports: np.ndarray, chain: np.ndarray) -> np.ndarray:
        """A chain's step supports, from one word's `supports` (n_slots,). A cue never seen at its position has 0."""
        positions = np.arange(len(chain))
        known = (positions < len(self.slots)) & (chain >= 0)
        slots = np.where(known, self.slots[positions * known, chain], -1)
        return np.where(slots >= 0, supports[slots], 0)
