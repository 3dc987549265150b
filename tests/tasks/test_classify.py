"""The task `classify`."""

import numpy as np
import polars as pl
import pytest
from running import fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.errors import UserError
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items
from bigkpca.models.ranker.ranking import Ranker

NOUNS = {"input": "singular", "target": "gender"}
CLASS = {"target": "class"}
NINE = {"singular": ["blau", "traum", "tau", "baum", "raum", "sau", "frau", "pfau", "stau"], "gender": [*"nmnmmffmm"]}


def words(count, letters="ptkmnslr"):
    generator, syllables = np.random.default_rng(0), [c + v for c in letters for v in "aeiou"]
    return list(dict.fromkeys(map("".join, generator.choice(syllables, (count, 4)))))


def accuracies(run):
    return dict(run.export("scores").select("predictor", "accuracy").rows())


@pytest.fixture(scope="module")
def genders():
    return fit("classify", sample("de_nouns", 5000), NOUNS, evaluate={"test": 0.3})


@pytest.mark.parametrize("route", ["stored", "streamed", "factored"])
@pytest.mark.parametrize("components", ["all", 8])
def test_full_rank_without_a_ridge_gives_the_loadings_of_the_thesis(route, components):
    run = fit(
        "classify", NINE, NOUNS, model={"kernel": "ngram(2)", "components": components, "ridge": 0, "route": route}
    )
    loadings = run.task.model.load(run.store).scorer(Items.of(["saum"]))
    assert loadings[0] == pytest.approx([0.6381, 0.8419, -0.4800], abs=2e-4)
    explanation = run.explain("saum")
    assert (explanation.answer, explanation.exemplars["singular"][0]) == ("m", "sau")
    assert explanation.exemplars["weight"][0] == pytest.approx(0.8657, abs=2e-4)


def test_a_chosen_ridge_keeps_accuracy_up_where_rank_meets_n():
    model, sweep = {"kernel": "ngram(3)", "components": "all"}, {"ridge": [0]}
    run = fit("classify", sample("de_nouns", 2500), NOUNS, model=model, evaluate={"test": 0.2}, sweep=sweep)
    assert accuracies(run)["model"] > 0.03 + run.export("sweep").filter(predictor="model")["accuracy"][0]


def test_the_default_beats_the_baselines_and_is_calibrated(genders):
    scores, predictions = accuracies(genders), genders.export("predictions")
    assert scores.pop("model") > max(scores.values())
    assert predictions["probability"].mean() == pytest.approx(predictions["right"].mean(), abs=0.04)


def test_all_classes_are_ranked_and_score_agrees(genders):
    ranked = genders.predict(["zeitung", "ŋ中", ""], top=4)
    assert ranked["prediction"][0] == "f"
    assert ranked.row(2)[1:3] == ("", None)
    assert ranked[:2].select(pl.sum_horizontal(pl.col("^probability.*$"))).to_numpy() == pytest.approx(1)
    scored = genders.score({"singular": ["zeitung"] * 2, "gender": [ranked["prediction_2"][0], "unseen"]})
    assert scored["probability"].to_list() == pytest.approx([ranked["probability_2"][0], 0])


def test_a_language_is_learnt_as_well_as_its_mirror_image(genders):
    rows = sample("de_nouns", 5000).with_columns(pl.col("singular").str.reverse())
    mirrored = fit("classify", rows, NOUNS, evaluate={"test": 0.3})
    assert "prefix(7)" in mirrored.job.model.kernel
    assert "suffix(7)" in genders.job.model.kernel
    assert accuracies(mirrored)["model"] == pytest.approx(accuracies(genders)["model"], abs=0.02)


def test_exemplars_and_features_each_add_up_to_the_answers_lead(genders):
    loadings, item = genders.task.model.load(genders.store).scorer, Items.of(["blorkung"])
    lead = np.array([1, -1, 0], np.float32)
    assert loadings.exemplars(item, lead).sum() == pytest.approx(loadings(item)[0] @ lead, abs=0.02)
    assert genders.explain("blorkung").features["feature"][0] == "-ung"


@pytest.mark.parametrize("model", [{}, {"components": "all"}, {"components": 30}], ids=str)
def test_loadings_are_exported_by_class_and_feature(model):
    rows = {"word": (some := words(100)), "class": ["a" if word[-1] == "a" else "other" for word in some]}
    run = fit("classify", rows, CLASS, model={"kernel": "suffix(2)", "route": "factored"} | model)
    assert run.export("loadings").row(0)[:2] == ("a", "-a")


@pytest.mark.parametrize("model", [{}, {"loss": "squared", "kernel": "prefix(1) + suffix(1)"}], ids=str)
def test_a_set_of_classes_is_predicted_even_if_no_word_has_it(model):
    some = [word for word in words(1500) if (word[0], word[-1]) != ("p", "a")]
    cells = [f"{word[0]} ; {word[-1]}" if number % 2 else f"{word[-1]};{word[0]};" for number, word in enumerate(some)]
    run = fit("classify", {"word": some, "class": cells}, CLASS | {"classes": ";"}, model=model, evaluate={"test": 0.2})
    assert accuracies(run)["model"] > 0.95
    assert run.predict(["pilotuka"])["prediction"][0] == "a;p"
    chances = run.score({"word": ["pilotuka"] * 3, "class": ["a;p", "p; a", "p"]})["probability"]
    assert chances[0] == chances[1] > 0.5 > chances[2]


@pytest.mark.parametrize("lexicon", [{}, {"classes": "+"}], ids=str)
def test_hundreds_of_classes_are_learnt(lexicon):
    rows = {"word": (some := words(4000)), "class": [f"{word[-3:]}+{word[-1]}" for word in some]}
    assert len(set(rows["class"])) == 200
    assert accuracies(fit("classify", rows, CLASS | lexicon, evaluate={"test": 0.1}))["model"] > 0.95


@pytest.mark.parametrize("model", [{}, {"components": "all"}, {"components": 20}], ids=str)
def test_held_out_rows_never_reach_the_model_that_is_tested(model):
    rows = sample("de_nouns", 300).with_columns(part=pl.Series(["test", "train", "train"] * 100))
    poisoned = rows.with_columns(gender=pl.when(part="test").then(pl.lit("x")).otherwise("gender"))
    runs = [fit("classify", r, NOUNS, model=model, evaluate={"column": "part"}) for r in (rows, poisoned)]
    clean, dirty = (run.export("predictions").select("prediction", "probability") for run in runs)
    assert clean.equals(dirty)


def test_weights_decide_between_the_classes_of_one_word():
    rows = {"word": ["ta", "ta", "ku"], "class": ["a", "b", "c"]}
    for weights, winner in (([9, 1, 1], "a"), ([1, 9, 1], "b")):
        assert (
            fit("classify", rows | {"f": weights}, CLASS | {"weight": "f"}).predict(["ta"])["prediction"][0] == winner
        )


def test_an_interrupted_fit_resumes_from_its_last_epoch(tmp_path, monkeypatch):
    monkeypatch.setenv("BIGKPCA_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr("bigkpca.engine.stages.checkpoint.Checkpoint.due", True)
    rows, visit, epochs = sample("de_nouns", 400), Ranker.run_epoch, []

    def interrupting(*arguments):
        epochs.append(1)
        if len(epochs) == 5:
            raise KeyboardInterrupt
        return visit(*arguments)

    monkeypatch.setattr(Ranker, "run_epoch", interrupting)
    with pytest.raises(KeyboardInterrupt):
        fit("classify", rows, NOUNS, out=tmp_path / "run", workers=Threads(1))
    resumed, both = fit("classify", rows, NOUNS, out=tmp_path / "run"), len(epochs)
    assert resumed.predict(words(20), top=3).equals(fit("classify", rows, NOUNS).predict(words(20), top=3))
    assert both == len(epochs) - both + 1


@pytest.mark.parametrize(
    "model", [{"components": 3}, {"route": "streamed"}, {"ridge": 0}, {"kernel": "soft(ngram(2))"}], ids=str
)
def test_keys_that_need_the_squared_loss_choose_it_or_are_refused(model):
    assert fit("classify", NINE, NOUNS, model=model).job.model.loss == "squared"
    with pytest.raises(UserError, match=f'model.{next(iter(model))}: .* needs loss = "squared"'):
        fit("classify", NINE, NOUNS, model=model | {"loss": "margin"})


@pytest.mark.parametrize(
    ("task", "classes", "lexicon", "message"),
    [
        ("classify", ["a", "a"], {}, 'rows:1: this row and all others have the class "a"'),
        ("classify", ["a;b", "b;a"], {"classes": ";"}, 'all others have the class "a;b"'),
        ("classify", ["a", ";"], {"classes": ";"}, 'rows:2: "class" holds only the separator'),
        ("classify", list(map(str, range(5001))), {}, "5,001 classes, and the limit is 5,000"),
        ("inflect", ["a", "b"], {"classes": ";"}, 'lexicon.classes: does not apply to the task "inflect"'),
    ],
)
def test_bad_classes_are_refused(task, classes, lexicon, message):
    with pytest.raises(UserError, match=message):
        fit(task, {"word": ["ta"] * len(classes), "class": classes}, CLASS | lexicon)


@pytest.mark.parametrize(
    ("kernel", "word", "whole"),
    [
        ("template(suffix(9))", "stra-ße", "-#CCCa-Ce"),
        ("melody(suffix(9))", "straße", "vowels:-#ae"),
        ("characters(skeleton(suffix(9)))", "كَتَب", "-#CVCVC"),
        ("characters(skeleton(suffix(9)))", "किताब", "-#CVCVC"),
    ],
)
def test_views_show_a_kernel_another_side_of_the_word(kernel, word, whole):
    assert parse_kernel(kernel).names(Items.of([word]))[-1] == whole


@pytest.mark.parametrize(
    "tables", [{"model": {"kernel": 'column("gender")'}}, {"sweep": {"kernel": ['column("gender")']}}]
)
def test_a_kernel_may_not_read_the_answers(tables):
    with pytest.raises(UserError, match="would be told its answers"):
        fit("classify", NINE, NOUNS, evaluate={}, **tables)
