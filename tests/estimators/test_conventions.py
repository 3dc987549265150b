"""What scikit-learn and Python expect of every estimator."""

import inspect
import io
import pickle
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from distributed import Client
from running import sample
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

import bigkpca
from bigkpca import LDL, NDL, Classifier, KernelPCA, UserError
from bigkpca.estimators import jobs
from bigkpca.estimators.base import Estimator
from bigkpca.prediction.batches import BatchPredictor
from bigkpca.prediction.pipeline import PredictionPipeline

NOUNS = pd.DataFrame(sample("de_nouns", 300).to_dict(as_series=False))
WORDS, GENDERS = NOUNS["singular"], NOUNS["gender"]
PUBLIC = [getattr(bigkpca, name) for name in bigkpca.__all__]
ESTIMATORS = [kind for kind in PUBLIC if isinstance(kind, type) and issubclass(kind, Estimator)]


def test_a_pandas_pipeline_keeps_its_frames_under_cross_validation():
    picked = make_column_transformer(("passthrough", ["pc1", "pc2"]))
    pipeline = make_pipeline(KernelPCA("suffix(2)", 5), picked, LogisticRegression()).set_output(transform="pandas")
    majority = GENDERS.value_counts(normalize=True).max()
    assert cross_val_score(pipeline, WORDS, GENDERS, cv=2, error_score="raise").mean() > majority + 0.05
    assert clone(pipeline)[0].fit_transform(WORDS[10:20]).index.tolist() == list(range(10, 20))


def test_weights_are_routed_to_clones():
    weights = np.arange(len(WORDS)) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        model = Classifier().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        found = cross_validate(model, WORDS, GENDERS, cv=2, params={"sample_weight": weights}, return_estimator=True)
    assert "of weight 0" in found["estimator"][0].run_.summary()


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 8), (-1, 8), (-2, 7), (-20, 1), (np.int64(3), 3)])
def test_n_jobs_counts_as_in_joblib(n_jobs, threads, monkeypatch):
    monkeypatch.setattr(jobs, "usable_cores", lambda: 8)
    assert jobs.workers_for(None, None, None, n_jobs).slots == threads


def test_inputs_are_counted_and_named():
    model = KernelPCA(n_components=2).fit(NOUNS[["singular", "gender"]])
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (2, ["singular", "gender"])
    assert model.fit(WORDS).n_features_in_ == 1 and not hasattr(model, "feature_names_in_")
    assert LDL().fit(np.random.default_rng(0).normal(size=(5, 7)), WORDS[:5]).n_features_in_ == 7


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_whose_fit_failed_is_not_fitted(kind):
    model = kind(n_jobs=0, verbose=False)
    with pytest.raises(UserError):
        model.fit(NOUNS[["singular", "gender", "plural"]], WORDS)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    for name in {"predict", "transform", "predict_proba", "activations", "get_feature_names_out"} & set(dir(model)):
        with pytest.raises(NotFittedError):
            getattr(model, name)(["haus"])
    assert not hasattr(model, "n_features_in_")


def test_a_failed_fit_keeps_the_earlier_model():
    model = Classifier().fit(NOUNS[["singular"]], GENDERS)
    with pytest.raises(UserError, match="differ in length"):
        model.fit(NOUNS[["plural", "singular"]], GENDERS[:5])
    assert model.predict(["zeitung"]).tolist() == ["f"] and model.n_features_in_ == 1


def test_a_table_of_options_adds_to_the_arguments():
    job = Classifier("suffix(2)", options={"model": {"ridge": 2}}).fit(WORDS, GENDERS).run_.job
    assert (job.model.kernel, job.model.ridge) == ("suffix(2)", 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.score([], []), "no rows"),
        (lambda model: model.score(WORDS, GENDERS, [1]), "300 rows, but 1"),
        (lambda model: model.rank(WORDS, 2.5), "`top`"),
        (lambda model: model.predict(None), "not NoneType"),
        (lambda model: model.predict({"word": "haus"}), "single string"),
        (lambda model: model.predict(NOUNS[["singular", "singular"]]), "Several columns"),
    ],
)
def test_bad_questions_are_named(call, message):
    with pytest.raises(UserError, match=message):
        call(Classifier().fit(WORDS[:20], GENDERS[:20]))


def test_variance_and_loadings_are_those_of_plain_pca():
    model = KernelPCA("ngram(1, edges=False)", 3).fit(words := WORDS.str.lower())
    counts = pd.DataFrame({letter: words.str.count(letter) for letter in set("".join(words))})
    _, values, axes = np.linalg.svd(counts - counts.mean(), full_matrices=False)
    assert model.explained_variance_ratio_ == pytest.approx((values**2 / np.sum(values**2))[:3], rel=1e-4)
    loadings = model.loadings_.to_pandas().set_index("feature").loc[counts.columns]
    assert loadings.abs().to_numpy() == pytest.approx(np.abs(axes[:3].T), abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"model.shards": 2}])
def test_probabilities_are_those_of_the_ranking(options):
    rows = pd.DataFrame({"word": WORDS, "long": (WORDS.str.len() > 9).map({True: "yes", False: "no"})})
    model = Classifier(options=options).fit(rows, NOUNS["plural"].str[-1])
    asked = pd.concat([rows[:20], rows[:5].assign(long="")])
    ranked, chances = model.rank(asked, len(model.classes_)).to_pandas(), model.predict_proba(asked)
    assert model.classes_[chances.argmax(axis=1)].tolist() == ranked["prediction"].tolist()
    assert chances.max(axis=1) == pytest.approx(ranked["probability"] / ranked.filter(like="probability").sum(axis=1))


CALLS = [
    (KernelPCA(n_components=2), lambda model: model.transform(WORDS)),
    (Classifier(), lambda model: np.c_[model.predict_proba(WORDS), model.probability(WORDS, model.predict(WORDS))]),
    (NDL(), lambda model: np.c_[model.activations(WORDS), model.measures(WORDS)["highest_activation"]]),
    (LDL(), lambda model: model.comprehend(GENDERS)),
]


@pytest.mark.parametrize("limit", [{"n_jobs": 1}, {"n_jobs": 4, "memory": "100MB"}])
@pytest.mark.parametrize(("model", "call"), CALLS)
def test_answers_keep_to_n_jobs_and_memory(model, call, limit, monkeypatch):
    model, threads, read = (
        clone(model).fit(WORDS[:40], GENDERS[:40]).set_params(**limit),
        set(),
        PredictionPipeline.read,
    )
    monkeypatch.setattr(
        PredictionPipeline, "read", lambda *given: threads.add(threading.current_thread()) or read(*given)
    )
    call(model)
    assert threads == {threading.current_thread()}


def test_answers_come_from_the_client_while_it_is_open(tmp_path, monkeypatch):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://", "memory_limit": None}
    models = [
        clone(m).set_params(run=tmp_path / str(n)).fit(WORDS[:40], GENDERS[:40]) for n, (m, _) in enumerate(CALLS)
    ]
    opened, init, found = [], BatchPredictor.__init__, []
    monkeypatch.setattr(BatchPredictor, "__init__", lambda *a, **k: opened.append(1) or init(*a, **k))
    with Client(processes=False, n_workers=1, threads_per_worker=1, **local) as client:
        for model, (_, call) in zip(models, CALLS, strict=True):
            found.append(call(model.set_params(client=client)))
    assert len(opened) == len(models)
    for model, (_, call), expected in zip(models, CALLS, found, strict=True):
        assert call(model) == pytest.approx(expected)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class ZMQInteractiveShell:
    """The class by which a notebook's kernel is known."""


@pytest.mark.parametrize("place", ["terminal", "notebook", "log"])
@pytest.mark.parametrize("verbose", [None, True, False])
def test_progress_shows_where_somebody_watches(place, verbose, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal() if place == "terminal" else io.StringIO())
    monkeypatch.setattr(jobs, "_DELAY", 0)
    if place == "notebook":
        monkeypatch.setattr("builtins.get_ipython", ZMQInteractiveShell, raising=False)
    KernelPCA(n_components=2, verbose=verbose).fit(WORDS[:20])
    shown = sys.stderr.getvalue()
    assert ("lexicon" in shown) == (place != "log" if verbose is None else verbose)
    assert ("\r" in shown) == (place != "log" and verbose is not False)


def test_a_pickle_remembers_the_names_of_the_series():
    model = pickle.loads(pickle.dumps(Classifier().fit(WORDS, GENDERS)))
    assert model.predict(NOUNS).tolist() == model.predict(WORDS).tolist()
    scored = pickle.loads(pickle.dumps(model.run_)).score(NOUNS)
    assert scored.columns[: NOUNS.shape[1]] == NOUNS.columns.tolist()
    assert scored["probability"].to_list() == model.probability(WORDS, GENDERS).tolist()


def test_a_stored_run_remembers_the_names_of_the_series(tmp_path):
    expected = Classifier(run=tmp_path).fit(WORDS, GENDERS).probability(WORDS, GENDERS).tolist()
    assert bigkpca.open_run(tmp_path).score(NOUNS[["gender", "singular"]])["probability"].to_list() == expected


@pytest.mark.parametrize("container", [pl.LazyFrame, pa.table])
def test_lazy_frames_and_arrow_tables_are_tables(container):
    X, y = container({"singular": WORDS.tolist()}), container({"gender": GENDERS.tolist()})
    model = Classifier().fit(X, y)
    assert model.feature_names_in_.tolist() == ["singular"]
    assert model.predict(X).tolist() == Classifier().fit(WORDS, GENDERS).predict(WORDS).tolist()
    assert model.run_.predict(X).columns[0] == "singular"
    with pytest.raises(UserError, match="Row 2 has no value"):
        model.predict(pa.chunked_array([["haus", None]]))


def test_an_ldl_run_gives_its_neighbours_numbers_as_numbers():
    run = LDL().fit({"lexeme": ["a", "a", "b"], "person": [1, 2, 1]}, ["amo", "amas", "bibo"]).run_
    assert run.neighbours("amas", 1)["person"].to_list() == [2]
    with pytest.raises(UserError, match="evokes no meaning"):
        run.neighbours("ibma", by="meaning")


@pytest.mark.parametrize("public", PUBLIC)
def test_everything_public_has_a_docstring(public):
    owners = [kind for kind in getattr(public, "__mro__", ()) if kind.__module__.startswith("bigkpca")]
    members = {name: member for owner in reversed(owners) for name, member in vars(owner).items() if name[0] != "_"}
    methods = {name for name, member in members.items() if inspect.isroutine(member) or isinstance(member, property)}
    assert public.__doc__
    assert [name for name in methods if not getattr(public, name).__doc__] == []
