"""`extend` refuses rows that are coded otherwise than the run's, and remembers the run's keys."""

import polars as pl
import pytest
from running import fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import files_at
from bigkpca.errors import UserError
from bigkpca.prediction.rows import as_table
from bigkpca.runs.extend.addition import Addition
from bigkpca.runs.extend.extension import extend
from bigkpca.runs.run import open_run

ALL = sample("de_nouns", 300).with_columns(marked=pl.col("singular").str.replace(r"^(..)", "$1-"))
NOUNS = ALL.filter(pl.col("gender") != "n", pl.col("singular").str.contains(r"^\pL+$"))
OLD, NEW, NEUTERS = NOUNS[:60], NOUNS[60:100], ALL.filter(gender="n")
ARTICLES = pl.col("gender").replace({"m": "der", "f": "die"})
GENDER = {"input": "singular", "target": "gender"}
GIVEN = {"input": "singular", "target": "marked", "given": ["gender"]}


def extended(folder, rows):
    return extend(files_at(folder), Addition(as_table(rows, rows.columns)), Threads(1))


@pytest.mark.parametrize(
    ("task", "lexicon", "tables"),
    [
        ("classify", GENDER, {}),
        ("classify", GENDER | {"classes": ";"}, {}),
        ("markup", GIVEN, {}),
        ("ndl", GENDER, {}),
        ("ldl", {"input": "plural", "meaning": ["singular", "gender"]}, {"ldl": {"dimensions": 8}}),
        ("grammar", GENDER, {"grammar": {"member": "m"}}),
        ("paradigms", {"input": "plural", "lexeme": "singular", "cell": "gender", "citation": "singular"}, {}),
    ],
)
def test_miscoded_classes_and_values_are_refused_in_long_and_short_files(task, lexicon, tables, tmp_path):
    before = fit(task, OLD, lexicon, tmp_path, **tables).pipeline.manifest.digests
    for rows in NEW, NEW.unique("gender", maintain_order=True):
        with pytest.raises(UserError, match=r'rows:1: "gender" is "d(er|ie)", which training never saw.*Recode'):
            extended(tmp_path, rows.with_columns(ARTICLES))
    assert open_run(tmp_path).pipeline.manifest.digests == before


@pytest.mark.parametrize(
    ("recoded", "message"),
    [
        (pl.col("marked").str.replace("-", "·"), '"marked" is coded otherwise'),
        (pl.col("singular", "marked") + "жщы", '"singular" is coded otherwise'),
    ],
)
def test_words_and_answers_in_other_symbols_are_refused(recoded, message, tmp_path):
    fit("markup", OLD, GIVEN, tmp_path)
    with pytest.raises(UserError, match=message):
        extended(tmp_path, NEW.with_columns(recoded))


def test_a_new_class_among_known_ones_is_added_and_noted_and_known_ones_get_the_runs_spelling(tmp_path):
    fit("classify", OLD, GENDER, tmp_path)
    run = extended(tmp_path, pl.concat([NEW.with_columns(pl.col("gender").str.to_uppercase()), NEUTERS[:20]]))
    assert 'a value of "gender" that is new to the run: 20, first on line 41 ("n")' in run.summary()
    assert set(run.predict(ALL)["prediction"]) == {"f", "m", "n"}


def test_new_outcomes_are_no_surprise_where_each_word_has_its_own(tmp_path):
    fit("ndl", OLD, {"input": "plural", "target": "singular"}, tmp_path)
    assert "new to the run" not in extended(tmp_path, NEW).summary()


@pytest.mark.parametrize("task", ["classify", "ndl"])
def test_a_key_that_was_set_to_its_default_is_remembered(task, tmp_path):
    fit(task, OLD, GENDER, tmp_path, model={"tolerance": 0.003})
    fresh = fit(task, pl.concat([OLD, NEW]), GENDER, model={"tolerance": 0.003})
    assert extended(tmp_path, NEW).job.model == fresh.job.model != fit(task, OLD, GENDER).job.model
    with pytest.raises(UserError, match=r"model\.tolerance was 0\.003 and is now not set"):
        fit(task, OLD, GENDER, tmp_path)
