"""`markup` by sites, from a lexicon to predictions."""

import re
import unicodedata
from itertools import product

import numpy as np
import polars as pl
import pytest
from running import fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.errors import UserError
from bigkpca.lexicon.symbols import Spelling
from bigkpca.models.tagger.labels import MarkWriter
from bigkpca.models.tagger.rules import MarkRules
from bigkpca.models.tagger.training import SiteOptimizer

BOTH = {"input": "phones", "target": "both", "symbols": "spaces"}
MARKED = {"target": "marked"}
ACUTE, GRAVE = "\u0301", "\u0300"


def syllable_lists(count, vowels="aiu"):
    random = np.random.default_rng(0)
    syllables = list(product("ptkmn", vowels))
    words = (
        tuple(syllables[at] for at in random.integers(len(syllables), size=random.integers(2, 5))) for _ in range(count)
    )
    return list(dict.fromkeys(words))


def language(plain, marked, vowels="aiu", separator=""):
    """Each syllable is spelt by `plain` and by `marked`, from its consonant, its vowel and whether it is voiceless."""
    return {
        column: [
            unicodedata.normalize("NFC", separator.join(spell(c, v, c in "ptk") for c, v in word))
            for word in syllable_lists(400, vowels)
        ]
        for column, spell in (("word", plain), ("marked", marked))
    }


def accuracy(run):
    return run.export("scores")["accuracy"][0]


@pytest.fixture(scope="module")
def english():
    rows = sample("en_syllables", 5000)
    return fit("markup", rows[:3000], BOTH), rows[3000:]


@pytest.mark.parametrize("loss", ["margin", "squared"])
def test_syllables_and_stress_beat_every_baseline(loss):
    run = fit("markup", sample("en_syllables", 2000), BOTH, model={"loss": loss}, evaluate={"test": 0.2})
    model, *baselines = run.export("scores")["accuracy"]
    assert model > 0.75 > 0.6 > max(baselines)
    assert (run.export("predictions")["prediction"].str.count_matches("'") == 1).mean() > 0.99


def test_the_summary_names_the_nuclei(english):
    nuclei = next(line for line in english[0].summary().splitlines() if "nuclei" in line).split()
    assert {"aʊ", "ə", "i", "n̩"} <= set(nuclei)
    assert not {"n", "ɹ", "j"} & set(nuclei)


def test_probabilities_match_how_often_answers_are_right(english):
    run, rows = english
    predicted = run.predict(rows[["phones"]])
    right, probabilities = (predicted["prediction"] == rows["both"]).to_numpy(), predicted["probability"].to_numpy()
    for group in (probabilities < 0.8, probabilities >= 0.8):
        assert probabilities[group].mean() == pytest.approx(right[group].mean(), abs=0.06)


def test_alternatives_are_distinct_and_ranked_and_score_agrees(english):
    run, rows = english
    ranked = run.predict(rows[:50, ["phones"]], top=3)
    assert (ranked["probability"] >= ranked["probability_2"]).all()
    assert (ranked["prediction"] != ranked["prediction_2"]).all()
    for suffix in ("", "_3"):
        scored = run.score({"phones": ranked["phones"], "both": ranked[f"prediction{suffix}"]})
        assert scored["probability"].to_numpy() == pytest.approx(ranked[f"probability{suffix}"].to_numpy())


def test_an_answer_that_no_marking_gives_has_probability_zero(english):
    scored = english[0].score({"phones": ["k æ t"] * 4, "both": ["' k æ p", "' ' ' k æ t", "' k æ", "' k æ t"]})
    assert scored["probability"].to_list() == [0, 0, 0, pytest.approx(1, abs=0.05)]


def test_odd_words_keep_their_symbols(english):
    words = ["", "中", "k æ 中 ə", "p s t", " ".join(["t ə"] * 10_000)]
    predicted = english[0].predict(words, top=5)
    assert [" ".join(s for s in answer.split() if s not in ".'") for answer in predicted["prediction"]] == words
    assert predicted["prediction"][0] == ""
    assert predicted["probability"].is_between(0, 1).all()
    with pytest.raises(UserError, match="20,000 symbols allows a `top` of 100 at most"):
        english[0].predict(words, top=1000)


@pytest.mark.parametrize("sections", [1, 3])
def test_explain_shows_the_words_and_features_behind_an_exception(sections):
    words = ["".join(c + v for c, v in word) for word in syllable_lists(600)]
    marked = [word[:-2] + "'ni" if word.endswith("ni") else "'" + word for word in words]
    run = fit("markup", {"word": words, "marked": marked}, MARKED, model={"sections": sections})
    explanation = run.explain("tapakutani")
    assert explanation.answer == "tapakuta'ni"
    assert explanation.exemplars.sort("weight")["marked"][-1].endswith("'ni")
    feature, weight = explanation.features.row(0)
    assert re.match("mark ' at tapakuta_ni: symbols .*ni", feature)
    assert weight > 0
    with pytest.raises(UserError, match="empty word"):
        run.explain("")


@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        (language(lambda c, v, _: c + v, lambda c, v, high: c + v + ("1" if high else "2")), {}),
        (language(lambda c, v, _: c + v, lambda c, v, high: c + v + "!" * (1 + high)), {}),
        (
            language(lambda c, v, _: c + v, lambda c, v, high: c + v + (ACUTE if high else GRAVE), "aäɛ"),
            {"marks": [ACUTE, GRAVE]},
        ),
        (
            language(lambda c, v, _: c + v, lambda c, v, high: c + v[0] + ACUTE * high + v[1:], ["a", "aː", "iː"]),
            {"marks": [ACUTE], "symbols": "ipa"},
        ),
        (
            language(lambda c, v, _: f"{c} {v}", lambda c, v, high: f"{c} {v}{high:d}", ["AH", "IY"], " "),
            {"marks": ["0", "1"], "symbols": "spaces"},
        ),
    ],
    ids=["final digits", "doubled marks", "diacritics", "diacritics inside a symbol", "digits joined to phones"],
)
def test_tones_are_learnt_and_spelt_as_the_targets_are(rows, keys):
    assert accuracy(fit("markup", rows, MARKED | keys, evaluate={"test": 0.2})) == 1


def test_a_given_column_can_decide_the_stress():
    words = [[c + v for c, v in word] for word in syllable_lists(300)]
    rows = {
        "word": ["".join(word) for word in words] * 2,
        "class": ["noun"] * len(words) + ["verb"] * len(words),
        "marked": ["'" + "".join(word) for word in words] + ["".join([*w[:-1], "'", w[-1]]) for w in words],
    }
    run = fit("markup", rows, MARKED | {"given": ["class"]}, evaluate={"test": 0.2})
    assert accuracy(run) > 0.97
    assert run.predict({"word": ["tapaka"], "class": ["unseen"]})["prediction"][0].count("'") == 1
    assert "class=verb" in run.explain("tapaka", **{"class": "verb"}).features["feature"][0]


def test_the_heavier_of_two_answers_wins():
    rows = {"word": ["pataka"] * 2, "marked": ["pa-taka", "pata-ka"]}
    for weights, answer in (([9, 1], "pa-taka"), ([1, 9], "pata-ka")):
        run = fit("markup", rows | {"count": weights}, MARKED | {"weight": "count"})
        assert run.predict(["pataka"])["prediction"][0] == answer


def test_held_out_answers_never_reach_the_model_that_is_tested():
    rows = sample("en_syllables", 900).with_columns(part=pl.Series(["test", "train", "train"] * 300))
    poison = "! . " + pl.col("phones").str.replace_all(" ", " ' ")
    poisoned = rows.with_columns(both=pl.when(part="test").then(poison).otherwise("both"))
    runs = [fit("markup", lexicon, BOTH, evaluate={"column": "part"}) for lexicon in (rows, poisoned)]
    clean, dirty = (run.export("predictions").select("prediction", "probability") for run in runs)
    assert clean.equals(dirty)
    assert accuracy(runs[1]) == 0


def test_neither_threads_nor_an_interruption_change_the_model(tmp_path, monkeypatch):
    rows, sweep, epochs = sample("en_syllables", 2000), SiteOptimizer.sweep, []
    undisturbed = fit("markup", rows, BOTH, workers=Threads(1), model={"ridge": 5})

    def failing_once(optimizer, part, rows, wanted, epoch, damping):
        epochs.append(epoch)
        errors = sweep(optimizer, part, rows, wanted, epoch, damping)
        if len(epochs) == 7:
            raise KeyboardInterrupt
        return errors

    monkeypatch.setattr("bigkpca.engine.stages.checkpoint.Checkpoint.due", True)
    monkeypatch.setattr(SiteOptimizer, "sweep", failing_once)
    with pytest.raises(KeyboardInterrupt):
        fit("markup", rows, BOTH, tmp_path / "run", Threads(3), model={"ridge": 5})
    resumed = fit("markup", rows, BOTH, tmp_path / "run", Threads(3), model={"ridge": 5})
    assert epochs == [0, 1, 2, 3, 4, 5, 6, 6, 7]
    assert resumed.predict(rows[["phones"]]).equals(undisturbed.predict(rows[["phones"]]))


def test_a_model_in_sections_is_about_as_accurate_and_as_confident_as_a_whole_one():
    rows = sample("en_syllables", 4000)
    runs = [fit("markup", rows, BOTH, model={"sections": count}, evaluate={"test": 0.25}) for count in (1, 4)]
    whole, sectioned = (run.export("predictions") for run in runs)
    assert not whole["probability"].equals(sectioned["probability"])
    # So small a lexicon loses a few points in sections, which is why it is kept whole by default.
    assert accuracy(runs[1]) == pytest.approx(accuracy(runs[0]), abs=0.04)
    assert sectioned["probability"].mean() == pytest.approx(accuracy(runs[1]), abs=0.04)


def test_sections_give_one_model_on_any_workers_and_after_an_interruption(tmp_path, monkeypatch):
    rows, sweep, epochs = sample("en_syllables", 1000), SiteOptimizer.sweep, []
    undisturbed = fit("markup", rows, BOTH, workers=Threads(3), model={"sections": 3})

    def failing_once(optimizer, part, rows, wanted, epoch, damping):
        epochs.append(epoch)
        errors = sweep(optimizer, part, rows, wanted, epoch, damping)
        # This is within the second view of the second part.
        if epochs.count(0) == 4 and epochs.count(3) == 4 and epoch == 3:
            raise KeyboardInterrupt
        return errors

    monkeypatch.setattr("bigkpca.engine.stages.checkpoint.Checkpoint.due", True)
    monkeypatch.setattr(SiteOptimizer, "sweep", failing_once)
    with pytest.raises(KeyboardInterrupt):
        fit("markup", rows, BOTH, tmp_path / "run", Threads(1), model={"sections": 3})
    resumed = fit("markup", rows, BOTH, tmp_path / "run", Threads(1), model={"sections": 3})
    assert epochs.count(0) == 6
    assert resumed.predict(rows[["phones"]]).equals(undisturbed.predict(rows[["phones"]]))


def test_sections_may_outnumber_the_contexts():
    rows = {"word": ["aa", "aaa", "aaaa"], "marked": ["'aa", "'aaa", "'aaaa"]}
    run = fit("markup", rows, MARKED, model={"sections": 12})
    assert run.predict(pl.DataFrame({"word": ["aaaaa"]}))["prediction"].to_list() == ["'aaaaa"]
    assert run.explain("aaaaa").answer == "'aaaaa"


def test_precision_and_recall_count_marks_by_kind_and_place():
    rules = MarkRules(frozenset(".'"), MarkWriter(Spelling()))
    counts = rules.counts(["'ta.ta.ta", "pa.'pa", "'ka"], ["ta.'ta.ta", "", "'ka"])
    assert counts.sum().to_dicts() == [{"wanted": 6, "found": 4, "shared": 3}]


def test_a_sweep_varies_ridge_and_size():
    sweep = {"ridge": [0, 1e5], "size": [50, 500]}
    run = fit("markup", sample("en_syllables", 800), BOTH, evaluate={"test": 0.3}, sweep=sweep)
    assert run.export("sweep").filter(predictor="model")["accuracy"].arg_max() == 1


@pytest.mark.parametrize(
    "tables",
    [
        {"model": {"kernel": "ngram(3)"}},
        {"model": {"components": 10}},
        {"model": {"route": "stored"}},
        {"model": {"beam": 3, "output": "edits"}},
        {"model": {"scheme": "iterative"}},
        {"sweep": {"kernel": ["ngram(2)"]}, "evaluate": {"folds": 2}},
    ],
    ids=str,
)
def test_keys_of_the_thesis_method_are_refused_with_a_pointer(tables):
    with pytest.raises(UserError, match='only with output = "ngrams"'):
        fit("markup", {"word": ["tata", "pata"], "marked": ["ta-ta", "pa-ta"]}, MARKED, **tables)


@pytest.mark.parametrize(
    ("words", "marked", "keys", "message"),
    [
        (["tatatata", "pa-patata"], ["ta-ta-ta-ta", "pa-pa-ta-ta"], {}, 'rows:2: the input "pa-patata" already holds'),
        (["tata", "pá"], ["táta", "pá"], {"marks": [ACUTE]}, 'rows:2: the input "pá" already holds'),
        (["tata", "pata"], ["táta", "pá-ta"], {"marks": [ACUTE]}, 'rows:2: "pá-ta" is not "pata" .* as `marks` says'),
        (["tata"] * 200, ["ta-ta"] * 199 + ["ta-xta"], {}, 'rows:200: "ta-xta" has a "x" that its input lacks'),
        (["тата", "пата"], ["та́та", "пата́"], {}, r'set marks = \["\\u0301"\]'),
        (["tata"], ["tata"], {}, "there are no marks"),
        (["a"] * 70, [f"a{chr(0x4E00 + n)}" for n in range(70)], {}, "the limit is 64 marks"),
        (["a"], ["a" + "!" * 70], {}, "too many different runs of marks"),
    ],
)
def test_a_bad_lexicon_is_refused(words, marked, keys, message):
    with pytest.raises(UserError, match=message):
        fit("markup", {"word": words, "marked": marked}, MARKED | keys)


def test_a_new_word_that_holds_a_mark_is_named(english):
    with pytest.raises(UserError, match=r'rows:2: the input "k æ \. t ə" already holds the mark "\."'):
        english[0].predict(["k æ t", "k æ . t ə"])
