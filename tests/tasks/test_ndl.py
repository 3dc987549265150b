"""NDL against the thesis, a plain twin and pyndl."""

import gzip
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import Memory
from bigkpca.errors import UserError
from bigkpca.job.file import parse_job
from bigkpca.models.ndl import end_state
from bigkpca.models.ndl.delta_rule import DeltaRule, EventBatch, learn
from bigkpca.models.ndl.labels import Index
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.control import driver
from bigkpca.runs.planning.checked_job import CheckedJob

# Buch 2011, section 2.1.5.2.
WORDS = ["hand", "hands", "land", "lands", "and", "sad", "as", "lad", "lads", "lass"]
TOY = {
    "word": WORDS,
    "lexeme": ["hand", "hand", "land", "land", "and", "sad", "as", "lad", "lad", "lass"],
    "number": ["", "plural", "", "plural", "", "", "", "", "plural", ""],
    "frequency": [10, 20, 8, 3, 35, 18, 35, 102, 54, 134],
}
COLUMNS = {"meaning": ["lexeme", "number"], "weight": "frequency"}
VALUES = ["and", "lass", "sad", "as", "land", "plural", "lad", "hand"]
OUTCOMES = ["number=plural" if value == "plural" else f"lexeme={value}" for value in VALUES]
LETTERS = "binary(ngram(1, edges=False))"
TABLE_2_19 = """
    0.208 0.274 0.066 0.726 -0.208 -1.066 -0.066 0.000
    -0.024 -0.798 0.226 -0.202 0.024 0.774 0.774 0.000
    -0.759 0.078 -0.163 -0.078 -0.241 0.163 0.163 1.000
    -0.171 0.545 -0.284 -0.545 0.171 0.284 0.284 0.000
    0.623 0.389 -0.235 -0.389 0.377 0.235 -0.765 0.000
    -0.072 0.087 0.159 -0.087 0.072 0.841 -0.159 0.000"""
TABLE_2_20 = """
    0.048 -0.024 0.635 0.564 0.807 0.112 0.136 0.012 -0.060 -0.036
    -0.058 0.029 0.409 0.496 -0.136 -0.437 0.361 0.020 0.108 0.906
    -0.106 0.053 -0.226 -0.067 0.058 0.451 0.225 0.008 0.167 -0.059
    0.058 -0.029 -0.409 -0.496 0.136 0.437 0.639 -0.020 -0.108 0.094
    -0.048 0.024 0.365 0.437 0.194 -0.112 -0.136 -0.012 0.060 0.036
    0.106 0.947 0.226 1.067 -0.058 0.549 -0.225 -0.008 0.833 0.059
    0.106 -0.053 0.226 0.067 -0.058 0.549 -0.225 0.992 0.833 0.059
    1.000 1.000 0.000 0.000 0.000 0.000 0.000 0.000 0.000 0.000"""
TABLE_2_21 = """
    -0.008 0.004 0.635 0.647 0.799 0.154 0.121 -0.022 -0.010 -0.032
    -0.161 0.080 0.320 0.561 -0.121 -0.254 0.252 -0.054 0.187 0.934
    -0.153 0.077 -0.315 -0.086 0.079 0.592 0.131 -0.032 0.197 -0.034
    0.161 -0.080 -0.320 -0.561 0.121 0.254 0.748 0.054 -0.187 0.066
    0.008 -0.004 0.365 0.353 0.201 -0.154 -0.121 0.022 0.010 0.032
    0.314 0.843 -0.005 0.524 0.042 0.663 -0.383 0.087 0.616 0.100
    0.153 -0.077 0.315 0.086 -0.079 0.408 -0.131 1.032 0.803 0.034
    1.000 1.000 0.000 0.000 0.000 0.000 0.000 0.000 0.000 0.000"""

EVENTS = [
    ([word[at : at + 2] for at in range(len(word) - 1)], [word, gender], 1 + number % 3)
    for number, (word, _, gender) in enumerate(sample("de_nouns", 70).rows())
]
RATES = {"alpha": 0.2, "betas": [0.3, 0.1], "maximum": 2.0}


def numbers(text):
    return np.loadtxt(text.strip().splitlines())


def rescorla_wagner_twin(events, alpha, betas, maximum):
    weights, known = defaultdict(float), {outcome for _, outcomes, _ in events for outcome in outcomes}
    for cues, outcomes, frequency in events:
        for outcome in [*known] * frequency:
            activation = sum(weights[cue, outcome] for cue in set(cues))
            change = betas[0] * (maximum - activation) if outcome in outcomes else -betas[1] * activation
            for cue in set(cues):
                weights[cue, outcome] += alpha * change
    return weights


def assert_weights(table, expected):
    found = {(cue, outcome): weight for cue, outcome, weight in table.unpivot(index="cue").rows()}
    assert found.keys() >= expected.keys()
    np.testing.assert_allclose(list(found.values()), [expected.get(pair, 0) for pair in found], atol=1e-12)


def write_events(path, events):
    lines = [f"{'_'.join(cues)}\t{'_'.join(outcomes)}\t{frequency}" for cues, outcomes, frequency in events]
    path.write_bytes(gzip.compress("\n".join(["Cues\tOutcomes\tFrequency", *lines, ""]).encode()))
    return path


def run_file(path, files=None, progress=driver.quietly, lexicon=None, **keys):
    lexicon = {"path": str(path), "input": "cues"} | (lexicon or {})
    job = parse_job({"task": "ndl", "lexicon": lexicon, "ndl": {"source": "events"} | keys})
    return driver.run(CheckedJob.of(job, Inputs()), files or Memory(), Threads(1), progress)


@pytest.mark.parametrize(("kernel", "ridge"), [("binary(ngram(3))", 0), ("binary(ngram(2))", 0), ("ngram(3)", 0.5)])
def test_a_factored_equilibrium_has_the_weights_of_least_norm(kernel, ridge, monkeypatch):
    """On the rows and on the features, with repeated words, which make both matrices singular."""
    words = sample("de_nouns", 700)["singular"].to_list()
    rows = {"word": words + words[:50], "kind": [str(n % 70) for n in range(750)], "count": [1, 7, 300] * 250}
    jobs = {"model": {"kernel": kernel, "ridge": ridge, "solver": "dense"}, "ndl": {"sample": 1}}
    reference = fit("ndl", rows, {"target": "kind", "weight": "count"}, **jobs)
    monkeypatch.setattr(end_state, "DENSE_SIZE", 10)
    monkeypatch.delattr(end_state.Regression, "fit")
    del jobs["model"]["solver"]
    factored = fit("ndl", rows, {"target": "kind", "weight": "count"}, **jobs)
    np.testing.assert_allclose(*(run.export("weights").drop("cue") for run in (factored, reference)), atol=1e-6)


def test_weights_are_those_of_table_2_19():
    weights = fit("ndl", TOY, COLUMNS, model={"kernel": LETTERS}).export("weights").sort("cue")
    assert weights["cue"].to_list() == list("adhlns")
    np.testing.assert_allclose(weights[OUTCOMES], numbers(TABLE_2_19), atol=1e-3)


@pytest.mark.parametrize(
    ("kernel", "route", "table"),
    [(LETTERS, route, TABLE_2_20) for route in ("factored", "stored", "streamed")]
    + [("ngram(1, edges=False)", "auto", TABLE_2_21)],
    ids=["2.20 factored", "2.20 stored", "2.20 streamed", "2.21"],
)
def test_activations_are_those_of_the_thesis(kernel, route, table):
    activations = fit("ndl", TOY, COLUMNS, model={"kernel": kernel, "route": route}).export("activations")
    np.testing.assert_allclose(activations[OUTCOMES].to_numpy().T, numbers(table), atol=1e-3)


@pytest.mark.parametrize("weight", [{}, {"weight": "frequency"}])
def test_weighted_kernel_pca_infers_what_ndl_does(weight):
    """Buch 2011, section 2.4.6."""
    ndl = fit("ndl", TOY, {"meaning": COLUMNS["meaning"]} | weight, model={"kernel": LETTERS})
    pca = fit("embed", TOY, weight, model={"kernel": LETTERS})
    space = pca.task.space(pca.store)
    zeta = space.exemplars(space.points(pca.task.rows.read(pca.store), 0))
    hidden = np.array([[o in row for row in zip(TOY["lexeme"], TOY["number"], strict=True)] for o in VALUES])
    np.testing.assert_allclose(ndl.export("activations")[OUTCOMES].to_numpy().T, hidden @ zeta, atol=1e-6)


def test_predictions_scores_and_measures_follow_from_the_activations():
    run, table = fit("ndl", TOY, COLUMNS, model={"kernel": LETTERS}), numbers(TABLE_2_20)
    predicted = run.predict(["lads", "lazy"], top=9)
    assert {predicted["prediction"][0], predicted["prediction_2"][0]} == {"lexeme=lad", "number=plural"}
    assert predicted["unknown_cues"].to_list() == [0, 2]
    assert predicted["prediction_9"].to_list() == ["", ""]
    assert run.score(TOY)["activation"][3] == pytest.approx(0.437 + 1.067, abs=2e-3)
    measures = run.task.measurer(run.store).of(pl.DataFrame({"word": WORDS}))
    np.testing.assert_allclose(measures["activation_diversity"], np.abs(table).sum(axis=0), atol=5e-3)
    assert measures["activation"].null_count() == len(WORDS)
    assert run.explain("hand").features["feature"][0] == "h"


names = st.lists(st.sampled_from("abcäe"), max_size=4)


@given(st.lists(st.tuples(names, names, st.integers(0, 2)), min_size=1, max_size=8), st.integers(0, 4))
def test_the_compiled_rule_agrees_with_its_definition(events, first):
    index, weights = Index(pl.Series(list("abcäe"))), np.zeros((5, 5 - first))
    cues, outcomes = (
        index.indicators(pl.Series([e[side] for e in events], dtype=pl.List(pl.String)))[0] for side in (0, 1)
    )
    learn(
        weights,
        first,
        EventBatch(cues, outcomes, np.repeat(np.arange(len(events)), [e[2] for e in events])),
        DeltaRule(0.06, 0.02, 2.0),
    )
    twin = rescorla_wagner_twin(events, **RATES)
    np.testing.assert_allclose(weights, [[twin[c, o] for o in "abcäe"[first:]] for c in "abcäe"], atol=1e-12)


def test_an_event_file_is_learnt_in_blocks_with_a_history(tmp_path, monkeypatch):
    monkeypatch.setattr("bigkpca.models.ndl.events.BLOCK", 32)
    run = run_file(write_events(tmp_path / "events.tab.gz", EVENTS), epochs=2, history=2, **RATES)
    assert_weights(run.export("weights"), rescorla_wagner_twin(EVENTS * 2, **RATES))
    halfway = run.export("history").filter(pl.col("events") == sum(event[2] for event in EVENTS))
    assert_weights(halfway.drop("events"), rescorla_wagner_twin(EVENTS, **RATES))
    assert run.predict({"cues": ["_".join(EVENTS[-2][0]) + "_???"]})["unknown_cues"][0] == 1


def test_weights_agree_with_pyndl(tmp_path):
    from pyndl.ndl import dict_ndl

    path = write_events(tmp_path / "events.tab.gz", EVENTS)
    theirs = dict_ndl(str(path), 0.2, (0.3, 0.1), 2.0, remove_duplicates=True)
    expected = {(cue, outcome): weight for outcome, row in theirs.items() for cue, weight in row.items()}
    assert_weights(run_file(path, **RATES).export("weights"), expected)


def test_learning_continues_from_exported_weights(tmp_path):
    first = run_file(write_events(tmp_path / "first.tab.gz", EVENTS[:9]), **RATES)
    first.export("weights").write_csv(tmp_path / "weights.tsv", separator="\t")
    second = run_file(
        write_events(tmp_path / "second.tab.gz", EVENTS[9:15]), start=str(tmp_path / "weights.tsv"), **RATES
    )
    assert_weights(second.export("weights"), rescorla_wagner_twin(EVENTS[:15], **RATES))
    assert str(tmp_path).encode() not in second.store.files.get("zarr.json")


def test_the_equilibrium_of_events_is_that_of_their_lexicon():
    outcomes = [f"{lexeme}_{number}" for lexeme, number in zip(TOY["lexeme"], TOY["number"], strict=True)]
    rows = {"cues": list(map("_".join, WORDS)), "outcomes": outcomes, "frequency": TOY["frequency"]}
    run = fit("ndl", rows, {"input": "cues"}, ndl={"source": "events", "learning": "equilibrium"})
    np.testing.assert_allclose(run.export("weights").sort("cue")[VALUES], numbers(TABLE_2_19), atol=1e-3)


def test_shuffled_tokens_approach_the_equilibrium():
    keys = {"learning": "rescorla-wagner", "epochs": 1000, "alpha": 0.02}
    weights = fit("ndl", TOY, COLUMNS, model={"kernel": LETTERS}, ndl=keys).export("weights")
    np.testing.assert_allclose(weights.sort("cue")[OUTCOMES], numbers(TABLE_2_19), atol=0.05)


def test_each_word_of_a_sentence_is_a_cue_to_each(tmp_path):
    (tmp_path / "text.txt").write_text("The cat sat\n\nthe dog sat down\nthe cat the dog\n")
    lexicon = {"input": "sentence", "format": "words", "lowercase": True}
    run = run_file(tmp_path / "text.txt", lexicon=lexicon, source="corpus", min_count=2, **RATES)
    sentences = [["the", "cat", "sat"], ["the", "dog", "sat"], ["the", "cat", "dog"]]
    assert_weights(run.export("weights"), rescorla_wagner_twin([(s, s, 1) for s in sentences], **RATES))
    assert "Cues left out as rarer than 2: 1." in run.summary()


def test_a_run_resumes_within_its_events_and_refuses_other_events(tmp_path, monkeypatch):
    monkeypatch.setenv("BIGKPCA_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr("bigkpca.models.ndl.events.BLOCK", 32)
    path, files, later = write_events(tmp_path / "events.tab.gz", EVENTS), Memory(), []

    def interrupt(stage, done, left):
        if stage.name == "weights" and done > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_file(path, files, interrupt, history=3, **RATES)
    with pytest.raises(UserError, match='"events" has changed'):
        run_file(write_events(tmp_path / "other.tab.gz", [*EVENTS, EVENTS[0]]), files, history=3, **RATES)
    resumed = run_file(path, files, lambda stage, done, left: later.append(done), history=3, **RATES)
    assert min(done for done in later if done) > 0.4
    assert resumed.export("history").equals(run_file(path, history=3, **RATES).export("history"))


def test_empty_events_are_counted(tmp_path):
    events = [(["a"], ["x"], 1), ([], ["x"], 1), (["a"], [], 2)]
    run = run_file(write_events(tmp_path / "events.tab.gz", events), **RATES)
    assert "Events without cues: 1, first on line 3." in run.summary()
    assert "Events without outcomes: 1, first on line 4." in run.summary()
    assert_weights(run.export("weights"), rescorla_wagner_twin(events, **RATES))
    with pytest.raises(UserError, match="the events have no outcomes"):
        run_file(write_events(tmp_path / "events.tab.gz", events[2:]))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"ndl": {"alpha": 0.5}}, 'ndl.alpha: does not apply .* with learning = "rescorla-wagner"'),
        ({"ndl": {"learning": "rescorla-wagner", "alpha": 1, "betas": [1, 1]}}, "ndl.alpha: the weights grew"),
        ({"ndl": {"learning": "rescorla-wagner"}, "model": {"kernel": "soft(ngram(2))"}}, "no explicit features"),
        ({"ndl": {"source": "corpus"}}, "lexicon.meaning: does not apply"),
    ],
)
def test_a_job_that_cannot_work_names_its_key(tables, message):
    with pytest.raises(UserError, match=message):
        fit("ndl", TOY, COLUMNS, **tables)


def test_equal_values_in_two_columns_are_two_outcomes():
    rows = {"word": ["ta", "at"], "subject": ["1", "2"], "object": ["2", "1"]}
    run = fit("ndl", rows, {"meaning": ["subject", "object"]})
    assert run.export("weights").columns[1:] == ["subject=1", "object=2", "subject=2", "object=1"]


def test_rows_that_make_no_event_are_counted():
    run = fit("ndl", {"word": ["ta", "at"], "f": [2, 0.3]}, {"weight": "f"}, ndl={"learning": "rescorla-wagner"})
    assert "weight rounds to 0: 1, first on line 2" in run.summary()
