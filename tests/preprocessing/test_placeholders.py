"""Cells that stand for no word."""

import pytest
from running import fit

from bigkpca.errors import UserError
from bigkpca.job.file import parse_job
from bigkpca.prediction.rows import as_table
from bigkpca.preprocessing.columns import WEIGHT
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.planning.checked_job import CheckedJob

STEMS = [start + vowel + end for start in "bdkm" for vowel in "aeo" for end in ("lk", "mp", "sh")]
MARKS = ["#DEF#", "#MISSING#", "#N/A", "—", "--", "NA", "?"]


def read(task, rows, lexicon=None, **tables):
    job = parse_job({"task": task, "lexicon": {"input": "word"} | (lexicon or {}), **tables})
    return CheckedJob.of(job, Inputs(table=as_table(rows, ["word"]))).lexicon


def test_a_defective_cell_is_not_learnt_as_a_form():
    rows = {"word": STEMS, "past": ["#DEF#" if stem[0] == "b" else stem + "ed" for stem in STEMS]}
    run = fit("inflect", rows, {"target": "past"})
    assert run.predict(["bosk"])["prediction"][0] == "bosked"
    assert 'because "past" holds a placeholder: 9' in run.summary()


@pytest.mark.parametrize("task", ["inflect", "transduce", "markup"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_no_placeholder_is_an_answer(task, lowercase):
    rows = {"word": STEMS, "form": MARKS + [f"{stem[:2]}.{stem[2:]}" for stem in STEMS[len(MARKS) :]]}
    keys = {"target": "form", "lowercase": lowercase} | ({"marks": ["."]} if task == "markup" else {})
    assert read(task, rows, keys).frame["word"].to_list() == STEMS[len(MARKS) :]


@pytest.mark.parametrize("sign", ["_", "*", "???", "...", "…", "/", "\\N"])
def test_a_sign_in_place_of_a_form_is_left_out(sign):
    rows = {"word": STEMS, "past": [sign] + [stem + "ed" for stem in STEMS[1:]]}
    assert read("inflect", rows, {"target": "past"}).frame["word"].to_list() == STEMS[1:]
    assert len(read("paradigms", rows, {"input": "form", "cells": ["word", "past"]})) == 2 * len(STEMS) - 1


def test_a_column_that_is_written_in_signs_keeps_them():
    rows = {"word": STEMS, "metre": ["-", "..", "-.", ".-"] * (len(STEMS) // 4)}
    assert len(read("transduce", rows, {"target": "metre"})) == len(STEMS)


@pytest.mark.parametrize("task", ["embed", "grammar", "ndl", "ldl"])
def test_no_placeholder_is_a_word(task):
    assert read(task, STEMS + 3 * MARKS).frame["word"].to_list() == STEMS


@pytest.mark.parametrize("kernel", ['difference(ngram(2), "plural")', 'ngram(2) + on("plural", suffix(2))'])
def test_no_placeholder_is_a_word_that_a_kernel_reads(kernel):
    rows = {"word": STEMS, "plural": MARKS + STEMS[len(MARKS) :]}
    assert len(read("embed", rows, model={"kernel": kernel})) == len(STEMS) - len(MARKS)


@pytest.mark.parametrize(
    "words", [[*STEMS, "NA", "-", "null", "nan"], ["MA", "PA", *["NA"] * 3], [*STEMS, ",", *"???---"], ["+-", *"---"]]
)
def test_words_that_only_look_like_placeholders_stay(words):
    assert read("embed", words).frame["word"].to_list() == words


def test_a_dash_may_name_a_class_or_answer_itself():
    rows = {"word": ["a", "b", "-", "na", "e"], "answer": ["-", "NA", "-", "NA", "#MISSING#"]}
    assert read("classify", rows, {"target": "answer"}).frame["word"].to_list() == ["a", "b", "-", "na"]
    assert read("inflect", rows, {"target": "answer"}).frame["word"].to_list() == ["-", "na"]


def test_a_placeholder_among_variants_takes_no_weight():
    rows = {"word": ["dream", "go"], "past": ["dreamt/#DEF#", "—/went"]}
    frame = read("inflect", rows, {"target": "past", "variants": "/"}).frame
    assert frame.select("past", WEIGHT).rows() == [("dreamt", 1), ("went", 1)]


def test_a_column_of_nothing_but_placeholders_is_refused():
    with pytest.raises(UserError, match='"past" holds only placeholders'):
        read("inflect", {"word": ["a", "b"], "past": ["#DEF#", "—"]}, {"target": "past"})


@pytest.mark.parametrize("keys", [{"lowercase": True}, {"variants": "/"}])
def test_a_paradigms_gaps_are_found_before_its_forms_are_respelt(keys):
    rows = {"word": MARKS + STEMS[len(MARKS) :], "lexeme": STEMS, "cell": ["sg", "pl"] * (len(STEMS) // 2)}
    frame = read("paradigms", rows, {"lexeme": "lexeme", "cell": "cell"} | keys).frame
    assert frame["word"].to_list() == STEMS[len(MARKS) :]
