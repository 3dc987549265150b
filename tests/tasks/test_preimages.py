"""`output = "ngrams"`, from a lexicon to evaluated pre-images."""

import numpy as np
import polars as pl
import pytest
from running import fit, sample

from bigkpca.errors import UserError

NOUNS = {"input": "singular", "target": "plural"}
PHONES = {"input": "phones", "symbols": "spaces"}


def suffixing(count):
    """Words that take -en after a consonant and -s after a vowel."""
    generator = np.random.default_rng(0)
    syllables = [c + v for c in "ptkml" for v in "aiu"]
    words = sorted({"".join(generator.choice(syllables, 2)) + generator.choice(["", "m", "t"]) for _ in range(count)})
    return {"singular": words, "plural": [word + ("s" if word[-1] in "aiu" else "en") for word in words]}


def accuracies(run):
    return dict(run.export("scores").select("predictor", "accuracy").rows())


@pytest.mark.parametrize(
    "model",
    [
        {"kernel": "ngram(3)"},
        {"kernel": "ngram(3)", "prune": False, "beam": 3},
        {"kernel": "ngram(2) + suffix(2)", "route": "stored"},
        {"kernel": "subsequence(2, decay=0.5)"},
        {"kernel": "soft(ngram(2))", "route": "factored"},
    ],
    ids=str,
)
def test_a_regular_suffix_is_learnt_under_any_kernel(model):
    run = fit("inflect", suffixing(500), NOUNS, model={"output": "ngrams"} | model, evaluate={"test": 0.1})
    assert accuracies(run)["model"] > 0.9
    assert accuracies(run)["longest suffix"] > 0.95 > 0.8 > accuracies(run)["majority class"]


def test_held_out_answers_never_reach_the_model_that_is_tested():
    rows = (
        pl.DataFrame(suffixing(300))
        .with_row_index()
        .with_columns(part=pl.when(pl.col("index") % 5 == 0).then(pl.lit("test")).otherwise(pl.lit("train")))
    )
    poisoned = rows.with_columns(plural=pl.when(part="test").then(pl.col("singular") + "xy").otherwise("plural"))
    runs = [fit("inflect", r, NOUNS, model={"output": "ngrams"}, evaluate={"column": "part"}) for r in (rows, poisoned)]
    clean, dirty = (run.export("predictions").select("prediction", "probability") for run in runs)
    assert clean.equals(dirty)
    assert accuracies(runs[1]) == dict.fromkeys(accuracies(runs[1]), 0)


def test_alternatives_are_ranked_and_score_agrees_with_predict():
    run = fit("inflect", sample("de_nouns", 400), NOUNS, model={"output": "ngrams", "kernel": "ngram(3)"})
    ranked = run.predict(["zeitung", "baum", "ŋ中", ""], top=3)
    assert ranked["prediction"][0] == "zeitungen"
    assert (ranked["probability"] >= ranked["probability_2"]).all()
    scored = run.score({"singular": ranked["singular"], "plural": ranked["prediction"]})
    assert scored["probability"][:3].to_numpy() == pytest.approx(ranked["probability"][:3].to_numpy())
    assert (ranked["prediction"][3], ranked["probability"][3], scored["probability"][3]) == ("", None, None)


@pytest.mark.parametrize("scheme", ["simultaneous", "consecutive", "iterative"])
def test_each_scheme_inserts_both_marks_and_nothing_else(scheme):
    model = {"output": "ngrams", "kernel": "ngram(2)", "scheme": scheme, "nucleus": True}
    run = fit("markup", sample("en_syllables", 800), PHONES | {"target": "both"}, model=model, evaluate={"test": 0.2})
    predicted = run.export("predictions")
    assert predicted["prediction"].str.replace_all(r"[.'] | [.']$", "").equals(predicted["phones"])
    assert run.export("scores")["precision"][0] > 0.7
    assert accuracies(run)["model"] > 0.35 > accuracies(run)["majority class"]


def test_a_sweep_shares_one_decomposition_among_components_and_ridges():
    sweep = {"components": [2, 60], "ridge": [0, 1e6], "size": [150]}
    run = fit("inflect", suffixing(400), NOUNS, model={"output": "ngrams"}, evaluate={"folds": 2}, sweep=sweep)
    table = run.export("sweep").filter(predictor="model")
    assert table.select("components", "ridge").rows() == [("2", 0), ("2", 1e6), ("60", 0), ("60", 1e6)]
    assert table["accuracy"].arg_max() == 2
    assert {stage.name: stage.parts for stage in run.pipeline.stages}["spectrum"] == 5


def test_any_of_a_words_targets_is_right():
    rows = suffixing(300)
    rows = {"singular": rows["singular"] * 2, "plural": rows["plural"] + [plural + "s" for plural in rows["plural"]]}
    run = fit("inflect", rows, NOUNS, model={"output": "ngrams"}, evaluate={"folds": 3})
    assert accuracies(run)["longest suffix"] > 0.95


def test_a_target_that_is_not_its_input_with_marks_is_named():
    rows = {"word": ["tata", "pata", "kata"], "marked": ["ta-ta", "pa-ta", "ka-pa"]}
    with pytest.raises(UserError, match=r'rows:3: "ka-pa" is not "kata" with marks added. The marks are -'):
        fit("markup", rows, {"target": "marked"})


def test_the_ridge_suits_weights_from_1_to_1e12():
    rows = sample("de_nouns", 600).with_columns(f=10.0 ** (pl.int_range(600) % 13))
    run = fit("inflect", rows, NOUNS | {"weight": "f"}, model={"output": "ngrams"}, evaluate={"test": 0.2})
    assert accuracies(run)["model"] > 0.35 > accuracies(run)["majority class"]


def test_a_very_long_word_is_refused():
    run = fit("inflect", suffixing(50), NOUNS, model={"output": "ngrams"})
    with pytest.raises(UserError, match=r"rows:2: .* up to 2,000 characters"):
        run.predict(["tam", "ta" * 1001])
