"""The export `contradicted` on lexicons with one planted error. Paradigms have their own test."""

from itertools import product

import polars as pl
import pytest
from running import fit

from bigkpca.models.base import contradictions

WORDS = ["".join(letters) for letters in product("ptkb", "aiu", "lmnr", "aiu", "sd")]
PLANTED = 101
ANSWERS = {
    "classify": (lambda word: "f" if word.endswith("s") else "m", "f"),
    "ndl": (lambda word: "f" if word.endswith("s") else "m", "f"),
    "inflect": (lambda word: word + ("es" if word.endswith("s") else "a"), WORDS[PLANTED] + "es"),
    "markup": (lambda word: f"{word[:2]}-{word[2:]}", f"{WORDS[PLANTED][:3]}-{WORDS[PLANTED][3:]}"),
    "transduce": (lambda word: word.translate(str.maketrans("aius", "ɑɪʊʃ")), "tɑrɪʃ"),
}


def lexicon(task):
    answer, error = ANSWERS[task]
    answers = pl.Series(list(map(answer, WORDS))).scatter(PLANTED, error)
    return pl.DataFrame({"word": WORDS, "answer": answers, "source": [f"page {n}" for n in range(len(WORDS))]})


@pytest.mark.parametrize("task", ANSWERS)
def test_a_planted_error_comes_first_with_its_own_columns(task):
    rows, own = lexicon(task), "own_activation" if task == "ndl" else "form_probability"
    table = fit(task, rows, {"target": "answer", "keep": ["source"]}).export("contradicted")
    assert table.select(rows.columns).row(0) == rows.row(PLANTED)
    assert table[own].is_sorted() and table.columns[3:] == ["prediction", table.columns[4], own]


def test_the_model_is_asked_and_not_the_list_of_known_answers():
    run = fit("transduce", lexicon("transduce"), {"target": "answer"})
    assert run.predict([WORDS[PLANTED]])["probability"][0] == 1
    first = run.export("contradicted").row(0, named=True)
    assert first["word"] == WORDS[PLANTED] and first["probability"] < 1


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize("task", ["classify", "inflect"])
def test_a_row_that_the_model_learnt_by_heart_does_not_vouch_for_itself(task, shards):
    rows = lexicon(task).with_columns(count=(pl.int_range(pl.len()) >= 10).cast(int))
    keys = {"shards": shards} | ({"output": "edits"} if task == "inflect" else {})
    run = fit(task, rows, {"target": "answer", "weight": "count"}, model=keys)
    assert run.predict([WORDS[PLANTED]])["prediction"][0] == ANSWERS[task][1]
    table = run.export("contradicted")
    assert table["prediction"][0] == ANSWERS[task][0](WORDS[PLANTED]) and table["form_probability"][0] < 0.1
    assert len(table) == len(rows) - 10


def test_a_long_list_is_cut_and_keeps_its_capitals(monkeypatch):
    monkeypatch.setattr(contradictions, "_MIN_LISTED", 20)
    monkeypatch.setattr(contradictions, "_ROWS_AT_ONCE", 16)
    rows = lexicon("inflect").with_columns(pl.col("word", "answer").str.to_titlecase())
    table = fit("inflect", rows, {"target": "answer"}, model={"output": "edits"}).export("contradicted")
    assert len(table) == 20 and table["word"][0] == WORDS[PLANTED].title()
    assert table["prediction"].str.contains("^[PTKB]").all()
