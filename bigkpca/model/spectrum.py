"""Kernel PCA, weighted or not: finding and storing the components (Buch 2011, appendices B and C)."""

from dataclasses import dataclass, replace

import numpy as np

from bigkpca.errors import UserError
from bigkpca.gram import costs
from bigkpca.gram.spec import Gram
from bigkpca.job.keys import ModelKeys
from bigkpca.model.centred import DENSE_SIZE, Centred
from bigkpca.model.readout import write_readout
from bigkpca.solvers.eigen import DENSE_BYTES_AN_ENTRY, Eigenpairs, Wanted, dense_eigenpairs
from bigkpca.solvers.krylov import WIDTH, WORKING_BLOCKS, Pace, expected_vectors, krylov_eigenpairs
from bigkpca.stages.stage import Cost, Part
from bigkpca.stages.tall import GROUP, column_groups, write_group

_FLOAT32_SPAN = 5e3  # Eigenvalues that span more need float64 products.


def expected_passes(count: int) -> float:
    """Of 32 columns, to find and project so many components."""
    return (expected_vectors(count) + count) / WIDTH


@dataclass(frozen=True)
class Decomposition:
    """The top `count` components of a Gram matrix, to be stored in the group `name`.

    It gets `eigenvalues`, the `coordinates` of all rows, a `Readout` of coordinates, and `solver`'s report.
    """

    name: str
    gram: Gram
    count: int
    keys: ModelKeys

    def cost(self, size: int) -> Cost:
        """For `size` training rows."""
        gram, count = self.gram, min(self.count, size)
        functions = gram.survey.features if gram.factored else gram.size
        size = int(min(size, functions))
        stored = 4 * count * (gram.size + functions)
        finish = costs.products(gram, len(column_groups(count)), GROUP)
        finish += Cost(stored * costs.SECONDS_A_BYTE_WRITTEN, 0, stored)
        held = finish.memory + 8 * min(count, GROUP) * (gram.size + functions)
        if self._dense(size):
            solve = costs.products(gram, 2 * size / 512, 512).seconds + 10 * size**3 / costs.FLOPS
            return finish + Cost(solve, held + DENSE_BYTES_AN_ENTRY * size**2 + 8192 * functions)
        vectors = expected_vectors(count, self._pace.width)
        solve = costs.products(gram, vectors / self._pace.width, self._pace.width).seconds
        solve += (3 * size * vectors**2 + 2 * size * vectors * count + 25 * vectors**3) / costs.FLOPS
        held += 4 * WORKING_BLOCKS * size * self._pace.width + 16 * vectors**2
        return finish + Cost(solve, held, comfort=4 * size * vectors)

    def fit(self, part: Part, weights: np.ndarray) -> None:
        centred = Centred(self.gram, part, weights)
        pairs = self._eigenpairs(centred, part.reserving(centred.memory).step("solve", 0, 0.85))
        count, groups = len(pairs.values), column_groups(len(pairs.values))
        if count == 0:
            raise UserError(f"The training words all look the same to {self.gram.kernel}, so they have no components.")
        for number, group in enumerate(groups):
            part.progress(0.85 + 0.15 * number / len(groups))
            vectors = pairs.vectors(group)
            if not centred.primal:
                vectors /= np.sqrt(pairs.values[group]).astype(vectors.dtype)
            functions, bias, coordinates = centred.functional(vectors)
            signs = _signs(coordinates, centred.rows)
            for array in (functions, bias, coordinates):
                array *= signs
            write_readout(part, self.name, centred.whole, count, group, (functions, bias))
            write_group(part, f"{self.name}/coordinates", count, group, coordinates)
            del vectors, functions, coordinates
        part.store.write(f"{self.name}/eigenvalues", pairs.values)
        part.store.write_document(f"{self.name}/solver", {"residual": pairs.residual, "passes": pairs.passes})

    @property
    def _pace(self) -> Pace:
        costly = not self.gram.factored
        return Pace(2 * WIDTH if self.count > (400, 64)[costly] else WIDTH, costly)

    def _dense(self, size: int) -> bool:
        automatic = self.keys.solver == "auto" and size <= max(DENSE_SIZE, 4 * self.count)
        return automatic or self.keys.solver == "dense"

    def _eigenpairs(self, centred: Centred, part: Part) -> Eigenpairs:
        wanted = Wanted(min(self.count, centred.size), self.keys.tolerance, centred.floor)
        if self._dense(centred.size):
            return dense_eigenpairs(centred, wanted)
        part = part.reserving(4 * GROUP * self.gram.size)
        if centred.dtype == np.float32:
            pairs = krylov_eigenpairs(centred, replace(wanted, dtype=centred.dtype), self._pace, part)
            if len(pairs.values) == wanted.count and pairs.values[0] < _FLOAT32_SPAN * pairs.values[-1]:
                return pairs
            del pairs
        return krylov_eigenpairs(centred, wanted, self._pace, part)


def _signs(coordinates: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Signs that put each component's longer tail on its positive side. In a tie, earlier rows count for more."""
    rows = rows[:: max(1, len(rows) // 20_000)]
    sample = coordinates[rows].astype(np.float64)
    skew = (1 + 1e-3 / np.sqrt(1 + np.arange(len(rows)))) @ (sample * np.abs(sample))
    return np.where(skew < 0, -1, 1).astype(coordinates.dtype)
