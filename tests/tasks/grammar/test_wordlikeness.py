from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from running import fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.errors import UserError
from bigkpca.models.grammar.languages import LANGUAGES
from bigkpca.runs.migration import migrated

pytestmark = pytest.mark.filterwarnings("ignore::bigkpca.errors.InputWarning")


def nouns(count):
    return sample("de_nouns", count)["singular"].to_list()


@pytest.fixture(scope="module")
def german():
    return fit("grammar", nouns(3000))


def test_new_words_are_admitted_and_shuffled_ones_are_not():
    words, rng = nouns(2400), np.random.default_rng(0)
    shuffled = ["".join(rng.permutation(list(word))) for word in words[:400]]
    rows = {"word": shuffled + words, "real": ["no"] * 400 + ["yes"] * 2400, "split": ["test"] * 800 + ["train"] * 2000}
    run = fit("grammar", rows, {"target": "real"}, evaluate={"column": "split"}, sweep={"size": [50]})
    figures = run.export("scores").row(0, named=True)
    assert run.job.grammar.model == "ngrams"
    assert 0.02 < figures["false_negatives"] < 0.09
    assert figures["auc"] > 0.95
    assert run.export("sweep")["accuracy"][0] < figures["accuracy"]
    assert "plane" not in run.summary()


def test_short_words_pass_and_strings_of_consonants_fail():
    phones = sample("en_syllables", 20_000).select(word="phones")
    run = fit("grammar", phones, {"symbols": "spaces"})
    judged = run.predict(["ð ə", "b l ɪ k", "l b k", "s t s t s t", "ŋ k t"])
    assert judged["prediction"].to_list() == ["yes", "yes", "no", "no", "no"]


def test_scores_are_graded_and_have_the_planes_columns(german):
    words, plane = ["schlunge", "bnick", "xqzt", "ЖЖЖЖ"], fit("grammar", nouns(30), grammar={"model": "plane"})
    scores = german.score(words)
    assert scores.schema == plane.score(words).schema
    assert german.predict(words).schema == plane.predict(words).schema
    assert (np.diff([1, *scores["wordlikeness"], 0]) < 0).all()
    assert scores["percentile"][0] > 20 > 5 > scores["percentile"][2]
    assert german.predict([]).is_empty()
    assert german.predict([""])["prediction"][0] == "no"


def test_an_explanation_divides_the_distance_among_stretches(german):
    found = german.explain("bnung")
    assert found.features["feature"][0] == "#bn"
    assert found.features["weight"].sum() == pytest.approx(german.score(["bnung"])["distance"][0])
    assert "ung" in found.exemplars["word"][0]


def test_generated_words_are_new_members(german):
    made = german.generate(30, seed=1)
    assert made.equals(german.generate(30, seed=1))
    assert len(set(made["word"]) - set(nouns(3000))) == 30
    assert set(german.predict(made["word"])["prediction"]) == {"yes"}


def test_a_weight_counts_as_repeats_and_a_non_member_as_nothing():
    words, asked = nouns(200), ["schlunge", "xqzt", nouns(200)[0]]
    rows = pl.DataFrame({"word": [*words, "xqzt"], "n": [3] + [1] * 200, "ok": ["yes"] * 200 + ["no"]})
    weighted = fit("grammar", rows, {"weight": "n", "target": "ok"}).score(asked)["wordlikeness"]
    repeated = fit("grammar", words + [words[0]] * 2, workers=Threads(1)).score(asked)["wordlikeness"]
    np.testing.assert_allclose(weighted, repeated)
    assert weighted[2] > fit("grammar", words).score(asked)["wordlikeness"][2]


def test_components_and_neighbours_are_found_on_request():
    run = fit("grammar", nouns(100))
    assert len(run.export("coordinates")) == 100
    assert run.neighbours(nouns(100)[0])["word"][0] == nouns(100)[0]


def test_a_job_that_sets_the_planes_keys_gets_the_plane():
    assert fit("grammar", nouns(30), model={"components": 5}).job.grammar.model == "plane"


def test_a_threshold_changes_the_verdicts_and_not_the_distances():
    runs = (fit("grammar", nouns(100), grammar=keys) for keys in ({}, {"threshold": 0.01}))
    usual, strict = (run.predict(nouns(120)) for run in runs)
    assert usual["distance"].equals(strict["distance"])
    assert (strict["prediction"] == "yes").sum() < (usual["prediction"] == "yes").sum()


def test_a_tier_of_eight_vowels_is_judged_by_degrees():
    rng = np.random.default_rng(0)
    harmonic = ["".join(rng.choice(list(vowels), 4)) for vowels in ("aıou", "eiöü") * 300]
    run = fit("grammar", [*harmonic, "ia", "aei", "eia"])
    assert run.job.grammar.model == "ngrams"
    assert (np.diff(run.score(["aıoa", "aıoe", "aüoe"])["wordlikeness"]) < 0).all()


def test_strings_of_few_symbols_are_pointed_to_the_plane_unless_the_job_has_chosen():
    strings = LANGUAGES["copy"].examples(60, 0, 0)["string"].to_list()
    assert 'model = "plane"' in fit("grammar", strings).summary()
    assert 'model = "plane"' not in fit("grammar", strings, grammar={"model": "ngrams"}).summary()


def test_a_released_run_keeps_its_plane():
    stored = asdict(fit("grammar", nouns(30), grammar={"model": "plane"}).pipeline.manifest)
    del stored["job"]["grammar"]["model"]
    assert migrated(stored, 1)["job"]["grammar"]["model"] == "plane"


@pytest.mark.parametrize("words", [["a"], ["aa", "aa"], ["", "b"]])
def test_the_smallest_lexicons_give_finite_scores(words):
    assert fit("grammar", words, grammar={"model": "ngrams"}).score(["a", "z"])["wordlikeness"].is_finite().all()


@pytest.mark.parametrize(
    ("rows", "model", "message"), [(["(S a)", "(S b)"], {}, "reads strings"), (["a"], {"components": 1}, "not apply")]
)
def test_ngrams_refuse_what_only_a_plane_takes(rows, model, message):
    with pytest.raises(UserError, match=message):
        fit("grammar", rows, model=model, grammar={"model": "ngrams"})
