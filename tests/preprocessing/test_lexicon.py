"""Choosing rows and symbols."""

import numpy as np
import polars as pl
import pytest
from running import write_job

from bigkpca.cli.options import checked_job
from bigkpca.errors import UserError
from bigkpca.preprocessing.columns import TOKENS, WEIGHT
from bigkpca.preprocessing.lexicon import spelling_of

ROWS = pl.DataFrame(
    {
        "word": ["Kaktus", "Haus", "Milch", "laufen", ""],
        "plural": ["Kakteen / Kaktusse", "Häuser", "", "läuft", "x"],
        "pos": ["N", "N", "N", "V", "N"],
        "count": ["6", "99", "20", "3", "1"],
    }
)


def checked(folder, **keys):
    job = write_job(folder, "inflect", ROWS, {"input": "word", "target": "plural"} | keys)
    with checked_job(str(job), []) as found:
        return found


def test_rows_with_an_empty_word_or_target_are_left_out_and_counted(tmp_path):
    lexicon = checked(tmp_path).lexicon
    assert lexicon.frame["word"].to_list() == ["Kaktus", "Haus", "laufen"]
    assert lexicon.notes == (
        'Rows left out because "word" is empty: 1, first on line 6.',
        'Rows left out because "plural" is empty: 1, first on line 4.',
    )


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"where.pos": "N"}, ["Kaktus", "Haus"]),
        ({"where.count": [3, 99]}, ["Haus", "laufen"]),
        ({"where.pos.without": "N"}, ["laufen"]),
        ({"where.count.min": 6, "where.count.max": 50}, ["Kaktus"]),
        ({"where.word.matches": "us$", "where.count.min": 7}, ["Haus"]),
    ],
)
def test_where_selects_rows(tmp_path, keys, words):
    assert checked(tmp_path, **keys).lexicon.frame["word"].to_list() == words


def test_a_condition_that_leaves_nothing_shows_what_the_column_holds(tmp_path):
    with pytest.raises(UserError, match=r'no row is left .* "N", "V"'):
        checked(tmp_path, **{"where.pos": "noun"})


def test_variants_become_rows_that_share_a_weight(tmp_path):
    frame = checked(tmp_path, variants="/", weight="count", log_weight=True, lowercase=True).lexicon.frame
    assert frame.select("word", "plural", TOKENS).rows()[:3] == [
        ("kaktus", "kakteen", 3),
        ("kaktus", "kaktusse", 3),
        ("haus", "häuser", 99),
    ]
    assert frame[WEIGHT][2] == pytest.approx(np.log(100))


def test_an_orthography_profile_is_read_into_the_job(tmp_path):
    (tmp_path / "profile.tsv").write_text("Grapheme\tIPA\na\ta\nau\taʊ\nŋm\tŋ͡m\n", encoding="utf-8")
    job = checked(tmp_path, profile="profile.tsv", multigraphs="ch").job
    assert job.lexicon.profile is None
    assert spelling_of(job.lexicon).split_one("ŋmaucha") == ["ŋm", "au", "ch", "a"]
