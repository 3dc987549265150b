"""Commands on runs whose stages and columns have awkward names."""

import polars as pl
from running import fit, sample
from typer.testing import CliRunner

from bigkpca.cli import app

NOUNS = sample("de_nouns", 40)


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout.splitlines()


def test_long_stage_names_keep_the_columns_of_plan_and_status_in_line(tmp_path):
    NOUNS.write_csv(tmp_path / "nouns.tsv", separator="\t")
    job = tmp_path / "job.toml"
    job.write_text('task = "ldl"\n[lexicon]\npath = "nouns.tsv"\ninput = "singular"\n[evaluate]\ntest = 0.1\n')
    printed("run", job, "--out", tmp_path / "run")
    for lines in (printed("plan", job), printed("status", tmp_path / "run")):
        rows = [line for line in lines if line.startswith("  ")]
        assert "comprehension-1" in "".join(rows) and len(set(map(len, rows))) == 1


def test_explain_takes_a_column_called_word(tmp_path):
    keys = {"input": "singular", "target": "gender", "given": ["word"]}
    fit("classify", NOUNS.with_columns(word=pl.lit("noun")), keys, tmp_path / "run")
    assert printed("explain", tmp_path / "run", "haus", "word=noun")[0].startswith("haus → ")
