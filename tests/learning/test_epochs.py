"""The epoch driver, and what the summary says of it."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import fit, sample

from bigkpca.errors import UserError
from bigkpca.learning.epochs import set_aside

GENDER = {"input": "singular", "target": "gender"}


@given(st.lists(st.text("abc", max_size=3), min_size=1, max_size=200), st.integers(0, 50))
def test_no_word_is_on_both_sides_of_the_calibration(words, most):
    words = pl.Series(words)
    aside = set_aside(words, most)
    assert not set(words.filter(aside)) & set(words.filter(~aside))
    assert aside.sum() <= min(len(words) // 5, most)


@pytest.mark.parametrize(
    ("task", "table", "lexicon"),
    [
        ("classify", "de_nouns", GENDER),
        ("markup", "en_syllables", {"input": "phones", "target": "stress", "symbols": "spaces"}),
    ],
)
def test_a_tolerance_is_met_and_its_absence_is_told(task, table, lexicon):
    rows = sample(table, 300)
    usual, exact, capped = (
        fit(task, rows, lexicon, model=keys) for keys in ({}, {"tolerance": 1e-4}, {"tolerance": 1e-9, "epochs": 40})
    )
    assert exact.store.document("model/fit")["residual"] <= 1e-4 < usual.store.document("model/fit")["residual"]
    assert "within the tolerance" in exact.summary()
    assert "after 40 epochs" in capped.summary()
    assert "short of convergence" in capped.summary()
    assert "a tenth of the mean k(x, x)" in usual.summary()
    assert "chosen" not in usual.summary()


def test_a_loss_that_other_keys_force_is_told():
    rows = sample("de_nouns", 60)
    assert "since model.route asks for" in fit("classify", rows, GENDER, model={"route": "stored"}).summary()
    assert "asks for" not in fit("classify", rows, GENDER, model={"route": "stored", "loss": "squared"}).summary()
    with pytest.raises(UserError, match="shards"):
        fit("classify", rows, GENDER, model={"route": "stored", "shards": 2})


def test_a_fold_takes_its_edge_from_its_own_training_rows():
    nouns = sample("de_nouns", 900)["singular"]
    halves = [
        nouns[:600].to_frame().with_columns(gender=pl.col("singular").str.head(2), part=pl.lit("a")),
        nouns[600:].to_frame().with_columns(gender=pl.col("singular").str.tail(2), part=pl.lit("b")),
    ]
    facts = fit("classify", pl.concat(halves), GENDER, evaluate={"column": "part"}).pipeline.plan.facts
    assert [facts[f"edge of fold {fold}"]["edge"] for fold in (0, 1)] == ["end", "start"]


def test_a_cap_that_bites_is_counted(monkeypatch):
    rows, plural = sample("de_nouns", 200), {"input": "singular", "target": "plural"}
    assert "left out" not in fit("inflect", rows, plural).summary()
    monkeypatch.setattr("bigkpca.decoding.edits.allowed.MOST_OPTIONS", 8)
    monkeypatch.setattr("bigkpca.decoding.edits.answers.MOST_OPTIONS", 8)
    monkeypatch.setattr("bigkpca.decoding.edits.answers.MOST_RIVALS", 2)
    summary = fit("inflect", rows, plural).summary()
    assert "rarer options were left out, beyond 8: 1." in summary
    assert "rarer rivals" in summary
    far = {"word": ["a", "b", "ab"], "form": ["aa", "bb", "ab" * 110]}
    assert "steps of a search: 1." in fit("inflect", far, {"target": "form"}, model={"output": "ngrams"}).summary()
