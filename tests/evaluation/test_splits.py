from dataclasses import replace
from itertools import product

import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bigkpca.errors import UserError
from bigkpca.evaluation.splits import split_line, with_folds
from bigkpca.job.file import parse_job
from bigkpca.job.keys import EvaluateKeys
from bigkpca.lexicon.blocks import Blocks
from bigkpca.prediction.rows import as_table
from bigkpca.preprocessing.columns import FOLD, WEIGHT
from bigkpca.runs.migration import with_stored_folds


def split(columns, given=(), **keys):
    table = as_table(columns, ["word"])
    table = replace(table, data=table.frame.with_columns(**{WEIGHT: 1.0}))
    return with_folds(table, EvaluateKeys(**keys), ["word"], given)


def folds(columns, given=(), **keys):
    return split(columns, given, **keys).frame[FOLD].to_list()


def kept_together(values, assigned):
    return len(set(zip(values, assigned, strict=True))) == len(set(values))


@given(st.lists(st.text("abc", max_size=2), min_size=2, max_size=40), st.integers(2, 5), st.integers(0, 9))
def test_every_fold_has_words_and_no_word_is_in_two(words, count, seed):
    assume(len(set(words)) >= count)
    assigned = folds({"word": words}, folds=count, seed=seed)
    assert set(assigned) == set(range(count))
    assert kept_together(words, assigned)


def test_a_share_is_held_out_and_the_seed_picks_it():
    words = {"word": [str(number) for number in range(1000)]}
    assert folds(words, test=0.25).count(0) == 250
    assert folds(words, test=0.25) == folds(words, test=0.25) != folds(words, test=0.25, seed=1)


def test_groups_stay_together_even_when_a_word_links_two():
    words, lemmas = ["a", "b", "b", "c", *"defghij"], ["1", "1", "2", "2", *"3456789"]
    for seed in range(10):
        assigned = folds({"word": words, "lemma": lemmas}, folds=4, group="lemma", seed=seed)
        assert len(set(assigned[:4])) == 1


def test_compounds_stay_with_their_heads():
    words = ["haus", "baumhaus", "altbaumhaus", "baum", "apfelbaum", "maus", "schmaus", "laus", "raus"]
    heads = ["haus", "haus", "haus", "baum", "baum", "maus", "maus", "laus", "raus"]
    assert kept_together(heads, folds({"word": words}, folds=5, heads=True))


def test_a_column_names_the_test_rows_or_the_folds():
    assert folds({"word": list("abc"), "part": ["train", "Test", "dev"]}, column="part") == [-1, 0, -1]
    assert folds({"word": list("abc"), "part": ["x", "y", "x"]}, column="part") == [0, 1, 0]


def test_more_folds_than_words_is_refused():
    with pytest.raises(UserError, match="10 parts need as many distinct words, and the lexicon has 2"):
        folds({"word": list("aab")}, folds=10)


def test_empty_cells_make_no_group():
    columns = {"word": list(map(str, range(60))), "family": [""] * 54 + ["a"] * 6}
    assert 1 <= folds(columns, group="family", test=0.1).count(0) <= 6


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["train", "dev", "train"], [-1, 0, -1]),
        (["Training", "valid", ""], [-1, 0, -1]),
        (["train", "unseen", ""], [-1, 0, -1]),
        (["train", "1", "2"], [-1, 0, 1]),
        (["trn", "dev", "tst"], [-1, -1, 0]),
        (["train", "dev", "eval"], [-1, -1, 0]),
        (["train", "test_iid", "test-ood"], [-1, 0, 0]),
        (["test1", "test2", "test3"], [0, 1, 2]),
    ],
)
def test_training_rows_are_never_tested(parts, expected):
    assert folds({"word": list("abc"), "part": parts}, column="part") == expected


def test_dev_rows_beside_test_rows_train_with_a_note():
    (note,) = split({"word": list("abc"), "part": ["train", "test", "dev"]}, column="part").notes
    assert note.startswith("Development rows that train") and ": 1, first on line 3" in note


@pytest.mark.parametrize(
    ("parts", "start"), [(["train", "dev", "wugs"], "Rows that train, though"), (["0", "1", "0"], "The two parts")]
)
def test_a_column_that_may_mean_something_else_gets_a_note(parts, start):
    (note,) = split({"word": list("abc"), "part": parts}, column="part").notes
    assert note.startswith(start)


def paradigms(cells):
    """Forty words, of which five are homographs with two genders, and one has variants."""
    lexemes = [*product(range(40), "m"), *product(range(5), "n"), (9, "m")]
    rows = [(str(word), gender, f"{case}{number}", case, number) for word, gender in lexemes for case, number in cells]
    return pl.DataFrame(rows, ["word", "gender", "cell", "case", "number"], orient="row")


@pytest.mark.parametrize("keys", [{"folds": 4}, {"test": 0.25}, {"folds": 4, "group": "word"}])
def test_given_does_not_change_the_split(keys):
    nouns, table = paradigms(["ns"]), paradigms(list(product("nga", "sp")))
    assert folds(nouns, **keys) == folds(nouns, ["gender"], **keys) == folds(nouns, ["cell", "gender"], **keys)
    expected = folds(table, ["cell"], **keys)
    for columns in (["gender", "cell"], ["number", "case"], ["case", "gender", "number", "cell"]):
        assert folds(table, columns, **keys) == expected
    assert kept_together((table["word"] + table["cell"]).to_list(), expected)
    assert abs(expected.count(0) - len(table) / 4) <= (12 if "group" in keys else 2)


def test_paradigms_lose_single_cells_unless_grouped_and_the_summary_says_which():
    for group, start in ((None, "Single cells are held out"), ("word", "Whole words are held out")):
        frame = split(paradigms(list(product("nga", "sp"))), ["cell"], test=0.1, group=group).frame
        assert split_line(Blocks.of(frame), EvaluateKeys(test=0.1, group=group), "word").startswith(start)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"column": "part"}, [1, 0, 1, 0, 1, 1]),
        ({"column": "use"}, [-1, 0, -1] * 2),
        ({"folds": 2}, [1, 1, 0, 0, 1, 0]),
    ],
)
def test_a_released_run_gets_its_own_folds_back(keys, expected):
    columns = {"word": list("aabcde"), "cell": list("xyxxxx"), "part": ["train", "dev"] * 2 + ["train"] * 2}
    columns["use"] = ["train", "test", "test2"] * 2
    job = parse_job({"task": "inflect", "lexicon": {"input": "word", "given": "cell"}, "evaluate": keys})
    today = split(columns, ["cell"], **keys)
    assert with_stored_folds(today, job, {"split by items": True}).frame[FOLD].to_list() == expected
    assert today.frame[FOLD].to_list() != expected
