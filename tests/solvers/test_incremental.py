import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import fit, sample

from bigkpca.cluster.workers import Threads
from bigkpca.solvers.eigen import Wanted
from bigkpca.solvers.incremental import batch_ends, condensed, incremental_eigenpairs, updated_eigenpairs
from bigkpca.solvers.krylov import Pace
from bigkpca.stages.stage import passing_part
from bigkpca.store.arrays import Store
from bigkpca.store.files import Memory

NOUNS = sample("de_nouns", 700).select("singular").sort("singular")
NOUNS = NOUNS.with_columns(frequency=np.random.default_rng(0).zipf(2, len(NOUNS)))


def embed(weight=None, **model):
    lexicon = {"input": "singular", "weight": weight}
    return fit("embed", NOUNS, lexicon, workers=Threads(1), model={"components": 10, "tile": 256} | model)


def eigenvalues(run):
    return run.export("eigenvalues")["eigenvalue"].to_numpy()


@pytest.mark.parametrize("weight", [None, "frequency"])
@pytest.mark.parametrize(
    ("route", "kernel"),
    [("stored", "ngram(3)"), ("streamed", "ngram(3)"), ("factored", "ngram(3)"), ("factored", "ngram(1)")],
)
def test_refined_batches_agree_with_the_dense_solver(route, kernel, weight):
    found = embed(weight, kernel=kernel, route=route, solver="incremental")
    np.testing.assert_allclose(eigenvalues(found), eigenvalues(embed(weight, kernel=kernel, solver="dense")), rtol=1e-4)
    assert "approximate" not in found.summary()


def test_an_unrefined_result_says_so_and_its_residual_bounds_its_error():
    rough, exact = embed(solver="incremental", refine=False), eigenvalues(embed(solver="dense"))
    residual = rough.store.document("spectrum/solver")["residual"]
    assert "not refined" in rough.summary()
    assert f"{residual:.1e}" in rough.summary()
    assert 3e-3 < residual <= 0.1
    np.testing.assert_allclose(eigenvalues(rough), exact, rtol=residual)


def test_a_first_batch_without_any_variance_does_no_harm():
    words, model = ["aa"] * 300 + NOUNS["singular"].to_list()[:300], {"components": 8, "route": "stored"}
    found, exact = (fit("embed", words, model=model | {"solver": solver}) for solver in ("incremental", "dense"))
    np.testing.assert_allclose(eigenvalues(found), eigenvalues(exact), rtol=1e-4)


@given(st.integers(1, 10**7), st.integers(1, 5000))
def test_batches_grow_until_they_hold_every_item(size, count):
    ends = batch_ends(size, count)
    assert ends[-1] == size
    assert ends == sorted(set(ends))
    assert ends[0] >= min(size, 2 * count)


class Leading:
    def __init__(self, matrix, size, calls=None):
        self.matrix, self.size, self.calls = matrix[:size, :size], size, [] if calls is None else calls

    def matmat(self, block):
        self.calls.append(self.size)
        return self.matrix @ block


def test_an_update_finds_a_component_that_only_the_new_items_have():
    values = np.concatenate([1 / np.arange(1, 401), [0.101], np.full(39, 1e-3)])
    old = condensed([np.eye(400, 10)], 10, 32)
    operator, part = Leading(np.diag(values), 440), passing_part(Store(Memory()))
    found = updated_eigenpairs(operator, Wanted(10), Pace(32, costly=True), part, old)
    np.testing.assert_allclose(found.values, np.sort(values)[::-1][:10], rtol=1e-4)


def test_a_solver_that_is_interrupted_does_not_repeat_its_finished_batches(monkeypatch):
    monkeypatch.setattr("bigkpca.stages.checkpoint.Checkpoint.due", True)
    features = np.random.default_rng(0).standard_normal((600, 200)) / np.arange(1, 201)
    matrix, part, calls = features @ features.T, passing_part(Store(Memory())), []
    batches = [lambda size=size: Leading(matrix, size, calls) for size in (150, 300, 600)]

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        incremental_eigenpairs([*batches[:2], interrupt], Wanted(5), Pace(17, costly=True), part)
    assert set(calls) == {150, 300}
    calls.clear()
    found = incremental_eigenpairs(batches, Wanted(5), Pace(17, costly=True), part)
    assert set(calls) == {600}
    np.testing.assert_allclose(found.values, np.linalg.eigvalsh(matrix)[::-1][:5], rtol=1e-4)
