import numpy as np
import polars as pl
import pytest
from running import fit, sample
from scipy import stats
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.errors import UserError
from bigkpca.evaluation.correlations import correlations

GENDER, SPLIT = {"input": "singular", "target": "gender"}, {"test": 0.3}


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def nouns():
    rows = sample("de_nouns", 600).select("singular", "plural", "gender").unique("singular", maintain_order=True)
    return rows.with_columns(count=pl.int_range(pl.len()) ** 2, size=pl.col("singular").str.len_chars() // 5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def good(nouns, folder):
    return fit(
        "classify",
        nouns,
        GENDER | {"keep": ["size"], "weight": "count", "log_weight": True},
        folder / "good",
        evaluate=SPLIT,
    )


@pytest.fixture(scope="module")
def poor(nouns, folder):
    return fit("classify", nouns.reverse(), GENDER, folder / "poor", model={"kernel": "prefix(1)"}, evaluate=SPLIT)


def test_repeating_every_row_does_not_narrow_an_interval(nouns):
    once, often = (fit("ndl", pl.concat([nouns] * n), GENDER, evaluate=SPLIT).export("scores") for n in (1, 8))
    np.testing.assert_allclose(often["high"] - often["low"], once["high"] - once["low"], rtol=0.05)


def test_scores_by_a_column_are_those_of_its_rows(good):
    scores = good.export("scores", by="Size").filter(predictor="model")
    expected = good.export("predictions").group_by("size").agg(words=pl.len(), accuracy=pl.mean("right")).sort("size")
    assert scores.select("size", "words", "accuracy").rows() == expected.rows()


def test_many_numbers_are_scored_in_ascending_bands_of_equal_size(good):
    scores = good.export("scores", by="count").filter(predictor="model")
    edges = [int(edge) for band in scores["count"] for edge in band.split(" to ")]
    assert edges == sorted(set(edges)) and len(scores) == 5 and np.ptp(scores["words"].to_numpy()) <= 1


def test_scores_by_the_models_own_probability_show_its_calibration(good):
    scores = good.export("scores", by="probability")
    model = scores.filter(predictor="model")
    assert model["accuracy"][-1] > model["accuracy"][0] + 0.2
    assert scores.filter(predictor="longest suffix")["words"].equals(model["words"])


def test_a_column_that_was_not_stored_is_refused(good):
    with pytest.raises(UserError, match=r'not store a column "plural".*keep'):
        good.export("scores", by="plural")


def test_the_summary_judges_the_lead_over_the_best_baseline(good, poor):
    assert "Whole words are held out" in good.summary()
    assert "significantly behind (p < 0.001)" in poor.summary()


def test_a_sweep_point_is_labelled_with_the_size_that_it_had(nouns):
    run = fit("ndl", nouns[:100], GENDER, evaluate=SPLIT, sweep={"size": [10, 5000], "ridge": [1.0]})
    assert run.export("sweep").filter(predictor="model")["size"].to_list() == [10, 70] and "size = 70" in run.summary()


def test_a_grammar_has_a_learning_curve():
    keys = {"language": "palin", "train": 30, "test": 20}
    run = fit(
        "grammar", ["unused"], {"input": "string"}, grammar=keys, evaluate={"column": "split"}, sweep={"size": [2, 30]}
    )
    few, many = run.export("sweep").filter(predictor="model")["false_negatives"]
    assert few > many == run.export("scores").filter(predictor="model")["false_negatives"].item()


def test_compare_pairs_the_same_words_in_any_order(good, poor, folder):
    found = poor.compare(good)
    a, b = (run.export("scores")["accuracy"][0] for run in (poor, good))
    by_type = found.scores.row(0, named=True)
    assert (by_type["a"], by_type["b"], by_type["difference"]) == pytest.approx((a, b, b - a))
    assert 0 < by_type["low"] < b - a < by_type["high"] and by_type["p"] < 0.001
    assert found.words["right_b"].sum() - found.words["right_a"].sum() == round((b - a) * by_type["words"])
    figures, words = printed("compare", folder / "poor", folder / "good").stdout.split("\n\n")
    assert len(figures.splitlines()) == 3 and len(words.splitlines()) == len(found.words) + 1


def test_a_run_does_not_differ_from_itself(good):
    found = good.compare(good)
    assert found.scores.select("difference", "p").row(0) == (0, 1) and found.words.is_empty()


@pytest.mark.parametrize("split", [{"test": 0.3, "seed": 1}, {"test": 0.2}, None])
def test_compare_refuses_other_words(good, nouns, split):
    with pytest.raises(UserError, match="not tested on the same words" if split else "holds no words out"):
        good.compare(fit("ndl", nouns, GENDER, evaluate=split))


def test_scores_correlate_with_ratings_averaged_by_item(good, folder):
    items = good.score(sample("de_nouns", 50, seed=1).select("singular", "gender"))
    rating = items["probability"] + np.random.default_rng(0).normal(0, 0.3, 50)
    rows = pl.concat(items.select("singular", "gender", rating=rating + shift) for shift in (-1, 1, None))
    spearman, pearson = good.score(rows, against="rating").to_dicts()
    assert spearman["correlation"] == pytest.approx(stats.spearmanr(items["probability"], rating).statistic)
    expected = stats.pearsonr(items["probability"], rating)
    assert (pearson["items"], pearson["correlation"]) == pytest.approx((50, expected.statistic))
    assert (pearson["low"], pearson["high"]) == pytest.approx(expected.confidence_interval(), abs=0.06)
    rows.write_csv(folder / "ratings.tsv", separator="\t")
    lines = printed("score", folder / "good", folder / "ratings.tsv", "--against", "Rating").stdout.splitlines()
    assert float(lines[1].split("\t")[3]) == pytest.approx(spearman["correlation"])


def test_a_correlation_is_covered_when_each_word_has_several_items():
    random, words, hits = np.random.default_rng(0), np.repeat(np.arange(40), 4), []
    for _ in range(200):
        shared, own = random.normal(size=(3, 40))[:, words], random.normal(size=(2, 160))
        x, y = shared[0] + shared[1:] + own / 2
        found = correlations(pl.DataFrame({"x": x}), y, np.arange(160), words).row(1, named=True)
        hits.append(found["low"] <= 1 / 2.25 <= found["high"])
    assert 0.9 <= np.mean(hits) <= 0.99


def compounds(heads_tell):
    """Half of the nouns are compounds of twenty heads. Their genders are random, or else those of their heads."""
    random = np.random.default_rng(0)
    simple = ["".join(letters) for letters in random.choice(list("abdegiklmnoprstu"), (400, 6))]
    genders = dict(zip(simple, random.choice(list("fmn"), 400).tolist(), strict=True))
    for modifier, head in zip(simple, simple[:20] * 20, strict=True):
        genders[modifier + head] = genders[head] if heads_tell else str(random.choice(list("fmn")))
    return pl.DataFrame({"singular": list(genders), "gender": list(genders.values())})


@pytest.mark.parametrize(("task", "split"), [("classify", {"folds": 3}), ("ndl", SPLIT)])
def test_the_summary_gives_the_accuracy_on_new_heads_where_compounds_flatter_it(task, split):
    run = fit(task, compounds(heads_tell=True), GENDER, evaluate=split)
    tested = run.export("predictions").drop_nulls("fold")
    alone = tested.filter(~pl.col("singular").str.tail(6).is_in(compounds(True)["singular"][:20].implode()))
    assert f"the {len(alone)} of them that share no head with a training word: {alone['right'].mean():.2%}" in (
        run.summary()
    )
    scores = run.export("scores", by="shared_head").filter(pl.col("shared_head").cast(str) == "false")
    assert scores["words", "accuracy"].row(0) == pytest.approx((len(alone), alone["right"].mean()))


@pytest.mark.parametrize(("heads_tell", "heads"), [(False, False), (True, True)])
def test_the_summary_is_silent_on_heads_where_they_do_not_help(heads_tell, heads):
    run = fit("classify", compounds(heads_tell), GENDER, evaluate=SPLIT | {"heads": heads})
    assert "share no head" not in run.summary()


def test_a_column_of_numbers_is_cut_into_bands_though_some_are_missing(nouns):
    rows = nouns.with_columns(
        rank=pl.when(pl.col("count") % 5 > 0).then(pl.col("count").cast(str)).otherwise(pl.lit("NA"))
    )
    scores = fit("ndl", rows, GENDER | {"keep": ["rank"]}, evaluate=SPLIT).export("scores", by="rank")
    assert scores["rank"].n_unique() == 6


def test_ratings_that_r_wrote_as_missing_are_passed_over(good, nouns, folder, tmp_path):
    ratings = [str(number % 7) if number % 4 else ("NA", "NaN", "#N/A")[number % 3] for number in range(60)]
    rated = nouns[:60].with_columns(rating=pl.Series(ratings))
    rated.write_csv(tmp_path / "all.csv")
    rated.filter(pl.col("rating").str.len_chars() == 1).write_csv(tmp_path / "rated.csv")
    found, expected = (
        printed("score", folder / "good", tmp_path / name, "--against", "rating") for name in ("all.csv", "rated.csv")
    )
    assert found.stdout == expected.stdout and "\t45\t" in found.stdout


def test_the_scores_of_ndl_list_its_baseline_and_a_column_called_right_gives_way():
    rows = sample("de_nouns", 100).with_columns(right=pl.lit("mine"))
    run = fit("ndl", rows, GENDER | {"keep": ["right"]}, evaluate=SPLIT)
    assert run.export("scores").filter(tested="held-out")["predictor"].to_list() == ["model", "commonest outcome"]
    predictions = run.export("predictions")
    assert predictions["right"].dtype == pl.Boolean and set(predictions["input_right"]) == {"mine"}


def test_the_baseline_of_a_grammar_has_no_area_under_the_curve():
    rows = sample("de_nouns", 100).with_columns(pl.col("gender").replace_strict({"f": "yes"}, default="no"))
    run = fit("grammar", rows, GENDER, evaluate=SPLIT)
    model, baseline = run.export("scores").iter_rows(named=True)
    assert model["auc"] is not None
    assert (baseline["predictor"], baseline["auc"], baseline["rank"]) == ("majority class", None, None)
