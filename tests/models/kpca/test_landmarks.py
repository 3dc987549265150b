import numpy as np
import polars as pl
import pytest
from running import fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.gram import landmarks, passes
from bigkpca.models.kpca import spectrum
from bigkpca.models.kpca.plane import total_variance

NOUNS = sample("de_nouns", 3000).select("singular").sort("singular")
NOUNS = NOUNS.with_columns(frequency=np.random.default_rng(0).zipf(2, len(NOUNS)))
ROUGH = {"route": "streamed", "solver": "incremental", "refine": False, "landmarks": 200}


def embed(weight=None, rows=NOUNS, **model):
    lexicon, model = {"input": "singular", "weight": weight}, {"kernel": "ngram(3)", "components": 10} | model
    return fit("embed", rows, lexicon, workers=Threads(1), model=model)


def eigenvalues(run):
    return run.export("eigenvalues")["eigenvalue"].to_numpy()


@pytest.mark.parametrize("weight", [None, "frequency"])
def test_landmarks_leave_few_passes_to_make(weight):
    found = embed(weight, route="stored", solver="incremental")
    np.testing.assert_allclose(eigenvalues(found), eigenvalues(embed(weight, route="factored")), rtol=1e-4)
    assert found.store.document("spectrum/solver")["passes"] <= 4
    assert "approximate" not in found.summary()


def test_a_component_that_no_landmark_has_is_found(monkeypatch):
    foreign = pl.DataFrame({"singular": ["αβγδεζηθικλμνξοπρστυφχψω"] * 25})
    rows, draw = pl.concat([NOUNS.select("singular"), foreign]), landmarks.draw
    monkeypatch.setattr(landmarks, "draw", lambda scores, count: draw(scores[: len(NOUNS)], count))
    exact = embed(rows=rows, route="factored")
    assert abs(exact.export("coordinates")[-1].select(pl.col("^pc.*$")).to_numpy()).argmax() in (8, 9)
    np.testing.assert_allclose(eigenvalues(embed(rows=rows, route="streamed")), eigenvalues(exact), rtol=1e-4)


def test_a_first_stretch_without_any_variance_does_no_harm():
    words, model = ["aa"] * 300 + NOUNS["singular"].to_list()[:300], {"components": 8, "route": "stored"}
    found, exact = (fit("embed", words, model=model | {"solver": solver}) for solver in ("incremental", "dense"))
    np.testing.assert_allclose(eigenvalues(found), eigenvalues(exact), rtol=1e-4)


@pytest.mark.parametrize("weight", [None, "frequency"])
def test_an_unrefined_result_makes_no_pass_and_measures_its_error(weight, monkeypatch):
    exact = embed(weight, route="factored")
    monkeypatch.delattr(passes.Tiled, "matmat")
    rough = embed(weight, **ROUGH)
    report, shortfall = rough.store.document("spectrum/solver"), (1 - eigenvalues(rough) / eigenvalues(exact))
    assert shortfall.min() > 0
    assert shortfall.max() / 2 < report["shortfall"] < 2 * shortfall.max() < 0.3
    assert "200 landmarks, and were not refined" in rough.summary()
    assert f"{report['shortfall']:.1%} too low" in rough.summary()
    coordinates = rough.export("coordinates").select(pl.col("^pc.*$")).to_numpy()
    assert rough.predict(NOUNS[:5]).select(pl.col("^pc.*$")).to_numpy() == pytest.approx(coordinates[:5], abs=1e-4)
    variances = [total_variance(run.task.space(run.store)) for run in (rough, exact)]
    assert variances[0] == pytest.approx(variances[1], rel=0.01)


def test_landmarks_that_do_not_fit_in_memory_give_the_same_result(monkeypatch):
    held, make = embed(**ROUGH), landmarks.Landmarks.__init__
    monkeypatch.setattr(landmarks.Landmarks, "__init__", lambda *arguments: make(*arguments[:-1], 0))
    np.testing.assert_array_equal(eigenvalues(embed(**ROUGH)), eigenvalues(held))


def test_drawn_rows_stand_for_all_and_include_the_heavy():
    scores = np.concatenate([[1e9, 0], np.random.default_rng(1).random(5000)])
    rows, chances = landmarks.draw(scores, 500)
    assert (len(rows), rows[0], chances[0]) == (500, 0, 1)
    assert (scores[rows] / chances)[1:].sum() == pytest.approx(scores[2:].sum(), rel=0.15)


def test_landmarks_chosen_from_a_pool_lose_far_less_than_drawn_ones(monkeypatch):
    model = {"kernel": "normalized(ngram(4, shortest=3))"}
    exact, chosen = (eigenvalues(embed(**model, **keys)) for keys in ({"route": "factored"}, ROUGH))
    monkeypatch.setattr(spectrum, "shape_for_result", lambda *_: landmarks.Shape(200, 200))
    drawn = eigenvalues(embed(**model, **ROUGH))
    assert 0 < (1 - chosen / exact).mean() < 0.7 * (1 - drawn / exact).mean()


def test_a_kernel_of_low_rank_loses_nothing_to_landmarks():
    rows, model = (
        NOUNS.select(pl.col("singular").str.to_lowercase().str.replace_all("[^aeinrst]", "e")),
        {"kernel": "ngram(1)", "components": 5},
    )
    rough, exact = (embed(rows=rows, **model, **keys) for keys in (ROUGH, {"route": "factored"}))
    np.testing.assert_allclose(eigenvalues(rough), eigenvalues(exact), rtol=1e-3)


@pytest.mark.parametrize("panels", [1, 3, 8, 17, 70])
def test_the_groups_of_a_pass_cover_each_tile_once(panels):
    tiles = [tile for group in passes._groups(passes._bands(panels, 2048)) for tile in group.tiles()]
    assert sorted(tiles) == [(row, column) for row in range(panels) for column in range(row, panels)]
