import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bigkpca.errors import UserError
from bigkpca.evaluation.splits import with_folds
from bigkpca.intake.columns import FOLD, WEIGHT
from bigkpca.job.keys import EvaluateKeys
from bigkpca.runs.rows import as_table


def folds(columns, **keys):
    table = as_table(columns, ["word"])
    table = type(table)(table.name, table.frame.with_columns(**{WEIGHT: 1.0}), table.lines)
    return with_folds(table, EvaluateKeys(**keys), ["word"]).frame[FOLD].to_list()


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
