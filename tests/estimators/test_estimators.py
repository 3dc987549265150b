"""The estimators as scikit-learn's users handle them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client
from running import sample
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from bigkpca import LDL, NDL, Classifier, Inflector, KernelPCA, Markup, UserError, open_run
from bigkpca.kernels.catalogue import Pairwise, ngram, normalized

NOUNS = sample("de_nouns", 600)
WORDS, PLURALS, GENDERS = (NOUNS[name].to_list() for name in ("singular", "plural", "gender"))
VERBS = sample("en_verbs", 60).with_row_index("lexeme").unpivot(index="lexeme", variable_name="tense")
SPOKEN = sample("en_syllables", 600)


def shared_letters(a, b):
    return len(set(a) & set(b))


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, pl.Series, iter])
def test_any_container_of_words_gives_the_same_components(container):
    found = KernelPCA("ngram(2)", 3).fit(container(WORDS[:50]))
    expected = KernelPCA("ngram(2)", 3).fit(WORDS[:50])
    assert found.eigenvalues_ == pytest.approx(expected.eigenvalues_)
    assert found.transform(container(WORDS[:5])) == pytest.approx(expected.transform(WORDS[:5]))


def test_eigenvalues_are_the_weighted_sums_of_squared_coordinates():
    weights = np.arange(100) % 7
    model = KernelPCA(normalized(ngram(3)) + 1, n_components=5)
    coordinates = model.fit_transform(WORDS[:100], sample_weight=weights)
    assert model.eigenvalues_ == pytest.approx(weights @ coordinates**2, rel=1e-5)


def test_kernel_pca_feeds_a_pipeline_under_grid_search():
    pipeline = make_pipeline(KernelPCA("suffix(3)"), LogisticRegression())
    search = GridSearchCV(pipeline, {"kernelpca__n_components": np.array([1, 60])}, cv=2).fit(WORDS, GENDERS)
    assert search.best_params_ == {"kernelpca__n_components": 60}
    assert search.best_score_ > 0.6


@pytest.mark.parametrize(
    ("model", "X", "y", "least"),
    [
        (Classifier(), WORDS, GENDERS, 0.6),
        (Inflector(), WORDS, PLURALS, 0.55),
        (Markup(symbols="spaces"), SPOKEN["phones"].to_list(), SPOKEN["syllables"].to_list(), 0.7),
    ],
    ids=["classify", "inflect", "markup"],
)
def test_an_estimator_survives_clone_grid_search_and_pickle(model, X, y, least):
    with pytest.raises(NotFittedError):
        model.predict(X)
    search = GridSearchCV(make_pipeline(clone(model)), {f"{type(model).__name__.lower()}__ridge": [1.0, 1e7]}, cv=2)
    fitted = search.fit(X, y).best_estimator_[-1]
    assert (fitted.ridge, search.best_score_ > least) == (1.0, True)
    assert pickle.loads(pickle.dumps(fitted)).rank(X[:20]).equals(fitted.rank(X[:20]))
    assert fitted.probability(X[:20], fitted.predict(X[:20])) == pytest.approx(
        fitted.rank(X[:20])["probability"], rel=1e-4
    )
    assert len(fitted.predict([])) == 0


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (NDL(), WORDS, GENDERS),
        (LDL(), pd.DataFrame(VERBS.drop("value").to_dict(as_series=False)), VERBS["value"].to_list()),
    ],
    ids=["ndl", "ldl"],
)
def test_a_discriminative_estimator_survives_clone_grid_search_and_pickle(model, X, y):
    everything = [(np.arange(len(y)), np.arange(len(y)))]
    search = GridSearchCV(
        make_pipeline(clone(model)), {f"{type(model).__name__.lower()}__ridge": [1e7, 0.01]}, cv=everything
    )
    fitted = search.fit(X, y).best_estimator_[-1]
    assert (fitted.ridge, search.best_score_ > 0.8) == (0.01, True)
    assert pickle.loads(pickle.dumps(fitted)).predict(X).tolist() == fitted.predict(X).tolist()
    assert fitted.measures(["wug", "haus"]).height == 2


def test_activations_and_meanings_are_those_that_the_run_exports():
    ndl = NDL().fit(WORDS[:50], GENDERS[:50])
    assert ndl.activations(WORDS[:50]) == pytest.approx(
        ndl.run_.export("activations")[ndl.outcomes_.tolist()].to_numpy()
    )
    ldl = LDL().fit(VERBS.drop("value"), VERBS["value"])
    assert ldl.comprehend(VERBS["value"]) == pytest.approx(ldl.run_.export("Shat")[:, 3:].to_numpy())


def test_labels_keep_their_type_and_probabilities_follow_classes():
    labels = np.array([{"m": 10, "f": 2, "n": -1}[gender] for gender in GENDERS])
    model = Classifier().fit(WORDS, labels)
    chances = model.predict_proba(["zeitung", "mädchen"])
    assert model.predict(["zeitung", "mädchen"]).tolist() == model.classes_[chances.argmax(axis=1)].tolist() == [2, -1]
    assert chances.sum(axis=1) == pytest.approx(1)
    assert cross_val_score(Classifier(), WORDS, labels, cv=2, scoring="neg_log_loss").mean() > -1


@pytest.mark.parametrize(("key", "answers"), [("variants", {"m", "x"}), ("classes", {"m/x"})])
def test_cells_with_several_classes_are_judged_as_in_an_evaluation(key, answers):
    labels = [gender.replace("m", "x/m") for gender in GENDERS]
    model = Classifier(options={f"lexicon.{key}": "/"}).fit(WORDS, iter(labels))
    assert set(model.predict(["lehrling"])) <= answers
    assert model.score(WORDS, labels) > 0.95
    assert model.probability(["lehrling"], ["x/m"])[0] >= model.rank(["lehrling"])["probability"][0] - 1e-6


def test_any_target_of_a_repeated_word_is_right():
    words, forms = WORDS[:50] * 2, [word + ending for ending in "ab" for word in WORDS[:50]]
    assert Inflector().fit(words, pd.DataFrame({"form": forms})).score(words, np.array(forms)[:, None]) == 1


def test_numbers_keep_their_meaning_in_any_container():
    frame = pd.DataFrame({"lemma": WORDS[:100], "cell": [0, 1] * 50})
    model = Inflector().fit(frame, frame["lemma"] + ["s", "ta"] * 50, sample_weight=[1.125, True] * 50)
    assert model.predict(pd.DataFrame({"CELL": [0.0, 1.0], "Lemma": "wug"})).tolist() == ["wugs", "wugta"]
    # Always answering 1 would have an F1 of 0.72.
    assert cross_val_score(NDL(ridge=5), WORDS, [1 + (gender == "f") for gender in GENDERS], scoring="f1").mean() > 0.75


def test_further_columns_are_given():
    frame = pd.DataFrame({"lemma": WORDS[:200] * 2, "cell": ["a"] * 200 + ["b"] * 200})
    model = Inflector().fit(frame, frame["lemma"] + frame["cell"].map({"a": "s", "b": "ta"}))
    assert model.predict([["wug", "a"], ["wug", "b"]]).tolist() == ["wugs", "wugta"]
    assert model.predict(pd.DataFrame({"cell": ["b"], "lemma": ["wug"]})).tolist() == ["wugta"]


def test_a_python_function_is_a_kernel_that_a_run_names_but_never_stores(tmp_path):
    model = KernelPCA(Pairwise(shared_letters), 3, run=tmp_path).fit(WORDS[:40])
    expected = KernelPCA("binary(ngram(1, edges=False))", 3).fit(WORDS[:40]).transform(["saum"])
    assert pickle.loads(pickle.dumps(model)).transform(["saum"]) == pytest.approx(expected)
    with pytest.raises(UserError, match="functions"):
        open_run(tmp_path).predict(["saum"])


def test_a_client_fits_into_a_run_folder(tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://", "memory_limit": None}
    with Client(processes=False, n_workers=1, threads_per_worker=2, **local) as client:
        with pytest.raises(UserError, match="give `run` too"):
            KernelPCA(client=client).fit(WORDS)
        model = KernelPCA(n_components=4, options={"model.route": "stored"}, run=tmp_path, client=client)
        model = pickle.loads(pickle.dumps(clone(model).fit(WORDS)))
    assert model.eigenvalues_ == pytest.approx(KernelPCA(n_components=4).fit(WORDS).eigenvalues_)
    assert open_run(tmp_path).export("eigenvalues")["eigenvalue"].to_list() == model.eigenvalues_.tolist()


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("haus", ["n"], "not a single string"),
        (["haus", np.nan], ["n", "f"], "Row 2 .* keep_default_na"),
        (["haus", "maus"], ["n"], "differ in length"),
        ([], [], "no words"),
        (["haus"], None, "are missing"),
        (np.array(["haus", "maus"], "S"), ["n", "f"], "of type bytes"),
        (["haus", "maus"], [["n"], ["f", "m"]], "one value for each"),
        (pd.DataFrame({"#weight": ["haus", "maus"]}), ["n", "f"], "reserved"),
    ],
)
def test_bad_arguments_are_named(X, y, message):
    with pytest.raises(UserError, match=message):
        Classifier().fit(X, y)
