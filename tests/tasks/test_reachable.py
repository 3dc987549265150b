"""`score` says which answers nothing learnt can make."""

import warnings

import polars as pl
import pytest
from running import bigkpca, fit
from syllables import stems

from bigkpca import InputWarning

STEMS = list(dict.fromkeys(stem[:-1] for stem in stems(300)))
SPACED = {"target": "past", "symbols": "spaces"}


def past(stem):
    return " ".join(stem + ("ɨd" if stem[-1] in "td" else "t" if stem[-1] in "kps" else "d"))


@pytest.fixture(scope="module")
def verbs():
    """Some irregular verbs insert a schwa, so that the symbol is known and a transducer can write it."""
    rows = [(" ".join(stem), past(stem)) for stem in STEMS] + [(f"{c} ə m i k", f"{c} ə m ə k") for c in "bdklm"]
    return pl.DataFrame(rows, ["word", "past"], orient="row")


@pytest.fixture(scope="module")
def wugs():
    words = ["b l i t", "b l i t", "s p o d", "s p o d", "n u k"]
    pasts = ["b l i t ɨ d", "b l i t ə d", "s p o d ɨ d", "s p o d ə d", "n u k t"]
    return pl.DataFrame({"word": words, "past": pasts, "rating": [6, 5, 4, 3, 7]})


@pytest.mark.parametrize(
    ("task", "model"),
    [("inflect", {}), ("inflect", {"output": "edits"}), ("inflect", {"shards": 2}), ("transduce", {})],
)
def test_an_ending_that_the_lexicon_spells_otherwise_is_flagged_and_named(verbs, wugs, task, model):
    run, note = fit(task, verbs, SPACED, model=model), 'can make: 2, first on line 2: "b l i t ə d" has "ə d" .* "ɨ d"'
    with pytest.warns(InputWarning, match=note):
        scores = run.score(wugs)
    assert scores.columns[-3:] == ["probability", "reachable", "unknown"]
    assert scores["reachable"].to_list() == [True, False, True, False, True]
    with pytest.warns(InputWarning, match=note):
        run.score(wugs, against="rating")
    ranked = run.predict(wugs["word"], top=3).unpivot(["prediction", "prediction_2", "prediction_3"], index="word")
    with warnings.catch_warnings(action="error"):
        assert run.score(ranked.filter(pl.col("value") != ""), columns={"past": "value"})["reachable"].all()


def test_the_command_prints_the_column_and_the_note(verbs, wugs, tmp_path):
    fit("inflect", verbs, SPACED, tmp_path / "run")
    wugs.write_csv(tmp_path / "wugs.tsv", separator="\t")
    done = bigkpca("score", tmp_path / "run", tmp_path / "wugs.tsv")
    assert [line.split("\t")[-2] for line in done.stdout.splitlines()[:3]] == ["reachable", "true", "false"]
    assert 'first on line 3: "b l i t ə d" has "ə d"' in done.stderr


def test_variants_empty_words_and_unknown_values_are_judged_too(verbs):
    run = fit("inflect", verbs.with_columns(kind=pl.lit("weak")), SPACED | {"variants": "/", "given": ["kind"]})
    rows = [("b i t", "weak", "b i t ə d/b i t ɨ d"), ("", "weak", "d"), ("b i t", "?", "b i t ɨ d")]
    rows.append(("b i t", "?", "b i t ə d"))
    scores = run.score(pl.DataFrame(rows, ["word", "kind", "past"], orient="row"))
    assert scores["reachable"].to_list() == [True, None, True, False]


@pytest.mark.parametrize("model", [{}, {"output": "ngrams", "components": 20}])
def test_a_marking_must_be_its_word_with_known_marks(model):
    words = stems(80)
    cut = ["-".join(word[at : at + 2] for at in range(0, len(word), 2)) for word in words]
    run = fit("markup", {"word": words, "cut": cut}, {"target": "cut"}, model=model)
    with pytest.warns(InputWarning, match='can make: 2, first on line 3: "ta.ko" has ".k" .* "-k"'):
        scores = run.score({"word": ["tako"] * 4, "cut": ["ta-ko", "tak-o", "ta.ko", "ta-ku"]})
    assert scores["reachable"].to_list() == [True, True, False, False]


def test_each_cell_of_a_paradigm_is_judged(verbs):
    run = fit(
        "paradigms",
        verbs.rename({"word": "base"}).with_columns(form=pl.lit("")),
        {"input": "form", "cells": ["base", "past"], "symbols": "spaces"},
    )
    with pytest.warns(InputWarning, match="can make: .*first on line 2"):
        scores = run.score({"base": ["b l i t"] * 3, "past": ["b l i t ɨ d", "b l i t ə d", ""]})
    assert scores["past_reachable"].to_list() == [True, False, None]


def test_classes_get_no_such_column():
    run = fit("classify", {"word": STEMS, "last": [stem[-1] for stem in STEMS]}, {"target": "last"})
    assert run.score({"word": ["blit"], "last": ["t"]}).columns[-2:] == ["probability", "unknown"]


def test_an_unlikely_form_is_reachable_if_learnt_actions_make_it(verbs):
    run = fit("transduce", verbs, SPACED)
    proposed = run.predict(["n u k"], top=12).row(0)
    assert "n u k ɨ d" not in proposed
    assert run.score({"word": ["n u k"], "past": ["n u k ɨ d"]})["reachable"][0]
