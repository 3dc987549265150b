"""Through the command, each task ends where a fresh run on all the rows does."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from running import fit, sample
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.errors import UserError
from bigkpca.runs.run import open_run

NOUNS = sample("de_nouns", 48).with_columns(marked=pl.col("singular").str.replace(r"^(..)", "$1-"))
TILES = {"route": "stored", "tile": 16}
JOBS = {
    "classify": ({"target": "gender"}, {"evaluate": {}}),
    "inflect": ({"target": "plural"}, {}),
    "transduce": ({"target": "marked"}, {}),
    "markup": ({"target": "marked"}, {}),
    "grammar": ({}, {"model": TILES}),
    "ndl": ({"target": "gender"}, {"evaluate": {}}),
    "ldl": ({"meaning": ["plural", "gender"]}, {"ldl": {"dimensions": 20}}),
}


def extend(folder, *options):
    NOUNS[40:].write_csv(folder / "more.tsv", separator="\t")
    arguments = ["extend", folder / "run", folder / "more.tsv", *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def assert_like_fresh(folder, task, lexicon, tables, *options):
    lexicon = {"input": "singular"} | lexicon
    fit(task, NOUNS[:40], lexicon, folder / "run", **tables)
    assert "Extended by 8 rows" in extend(folder, *options)
    extended, fresh = open_run(folder / "run"), fit(task, NOUNS, lexicon, **tables)
    assert_frame_equal(extended.predict(NOUNS[38:42]), fresh.predict(NOUNS[38:42]), abs_tol=1e-4)
    if "evaluate" in tables:
        assert_frame_equal(extended.export("scores"), fresh.export("scores"))


@pytest.mark.parametrize("task", JOBS)
def test_a_task_is_fitted_and_evaluated_again(task, tmp_path):
    assert_like_fresh(tmp_path, task, *JOBS[task])


def test_a_grammar_of_ngrams_is_fitted_and_evaluated_again(tmp_path):
    assert_like_fresh(tmp_path, "grammar", {}, {"evaluate": {"folds": 2}})


def test_the_folds_of_the_thesis_method_share_the_old_tiles(tmp_path):
    model = {"kernel": "ngram(2)", "components": 12, "ridge": 1, "output": "ngrams"} | TILES
    assert_like_fresh(tmp_path, "inflect", {"target": "plural"}, {"model": model, "evaluate": {"folds": 2}})
    assert open_run(tmp_path / "run").pipeline.manifest.facts["gram"]["inherited"]


def test_starting_weights_come_from_the_runs_own_copy(tmp_path):
    (tmp_path / "start.tsv").write_text("cue\tf\tm\ne\t0.5\t-0.5\n")
    keys = {"learning": "rescorla-wagner", "start": str(tmp_path / "start.tsv")}
    assert_like_fresh(tmp_path, "ndl", {"target": "gender"}, {"ndl": keys})


def test_new_lexomes_get_their_vectors_from_the_file(tmp_path):
    path, values = tmp_path / "meanings.vec", np.random.default_rng(0).standard_normal((len(NOUNS), 8))
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(NOUNS["plural"], values, strict=True))
    path.write_text("\n".join(lines) + "\n", "utf-8")
    tables = {"ldl": {"meanings": "vectors", "path": str(path)}}
    assert_like_fresh(tmp_path, "ldl", {"meaning": ["plural"]}, tables, "--vectors", path)
    with pytest.raises(UserError, match="--vectors"):
        extend(tmp_path)


def test_a_run_from_before_its_kernel_listed_features_keeps_its_answers_and_its_loss(tmp_path, monkeypatch):
    lexicon, kernel = {"input": "singular", "target": "plural"}, {"kernel": "subsequence(2)"}
    with monkeypatch.context() as earlier:
        earlier.setattr("bigkpca.kernels.sequences._LONGEST_LISTED", 0)
        fit("inflect", NOUNS[:40], lexicon, tmp_path / "run", model=kernel)
        searched = fit("inflect", NOUNS[:40], lexicon, tmp_path / "search", model=kernel | {"output": "ngrams"})
        answers = searched.predict(NOUNS[40:42])
    assert_frame_equal(open_run(tmp_path / "search").predict(NOUNS[40:42]), answers)
    extend(tmp_path)
    assert open_run(tmp_path / "run").job.model.loss == "squared"
    assert fit("inflect", NOUNS, lexicon, model=kernel).job.model.loss == "margin"
