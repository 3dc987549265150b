import numpy as np
import pytest

from bigkpca.engine.solvers.davidson import davidson_eigenpairs
from bigkpca.engine.solvers.eigen import WantedPairs
from bigkpca.engine.solvers.least_squares import Sketch
from bigkpca.engine.stages.stage import on_request_part
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import Memory

SIZE = 3000
VALUES = 1 / np.arange(1.0, SIZE + 1)


class Diagonal:
    size = SIZE

    def __init__(self, fail_at=None):
        self.passes, self.fail_at = 0, fail_at

    def values(self, block, report):
        self.passes += 1
        if self.passes == self.fail_at:
            raise KeyboardInterrupt
        return block * VALUES[:, None]

    def sides(self, values):
        return values.copy()


def near(lacking=()):
    """The top 200 eigenvectors but those `lacking`, each a little wrong."""
    known = np.setdiff1d(np.arange(200), lacking)
    vectors = np.eye(SIZE, 200)[:, known] + 1e-3 * np.random.default_rng(0).standard_normal((SIZE, len(known)))
    vectors[list(lacking)] = 0
    return Sketch(np.linalg.qr(vectors)[0], VALUES[known])


@pytest.mark.parametrize("lacking", [[], [0], [19], [5, 17, 18, 19], range(200)], ids=str)
def test_components_that_the_start_lacks_are_found(lacking):
    pairs = davidson_eigenpairs(Diagonal(), SIZE, WantedPairs(20), near(lacking), on_request_part(Store(Memory())))
    assert pairs.values == pytest.approx(VALUES[:20], rel=1e-4)
    assert pairs.images(slice(None)) == pytest.approx(VALUES[:, None] * pairs.vectors(slice(None)), abs=1e-12)


@pytest.mark.parametrize("memory", [10**9, 0])
def test_it_resumes_after_its_last_pass_whether_or_not_its_basis_fits(monkeypatch, memory):
    monkeypatch.setattr("bigkpca.engine.stages.checkpoint.Checkpoint.due", True)
    whole, resumed, part = Diagonal(), Diagonal(), on_request_part(Store(Memory()))
    expected = davidson_eigenpairs(whole, SIZE, WantedPairs(20), near([3]), on_request_part(Store(Memory())))
    part = part.reserving(part.threads.memory - memory)
    with pytest.raises(KeyboardInterrupt):
        davidson_eigenpairs(Diagonal(fail_at=3), SIZE, WantedPairs(20), near([3]), part)
    pairs = davidson_eigenpairs(resumed, SIZE, WantedPairs(20), near([3]), part)
    assert resumed.passes == whole.passes - 2
    assert np.abs(pairs.vectors(slice(None))) == pytest.approx(np.abs(expected.vectors(slice(None))), abs=1e-8)
