"""An output that cannot be written leaves the old one whole, and gives one message."""

import gc
import os
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from running import bigkpca
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.errors import UserError
from bigkpca.prediction.output.tables import save_table
from bigkpca.runs.run import open_run

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


@contextmanager
def files_limited_to(size):
    """The system refuses to let any file of this process grow further."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        # An import would leave a cut bytecode file behind.
        with patch("sys.dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz", "out.xlsx", "out.parquet"])
@pytest.mark.parametrize("rows", [20, 3000])
def test_a_table_that_does_not_fit_leaves_the_old_one(tmp_path, name, rows):
    table = pl.DataFrame({"probability": np.random.default_rng(0).random(rows)})
    save_table([table, table], tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(UserError, match=f"{name} could not be written: File too large"), files_limited_to(100):
        save_table([table, table], tmp_path / name)
    gc.collect()
    assert contents(tmp_path) == before
    save_table([table], tmp_path / name)


@pytest.mark.parametrize("name", ["map.pdf", "page.html"])
def test_a_report_or_figure_that_does_not_fit_leaves_the_old_one(subject, tmp_path, name):
    run = open_run(subject.whole)
    write = run.report if name.endswith("html") else run.figure
    write(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(UserError, match="The earlier file is unchanged"), files_limited_to(2000):
        write(tmp_path / name)
    assert contents(tmp_path) == before


def test_a_prediction_that_cannot_save_its_first_batch_leaves_nothing_behind(subject, tmp_path):
    words = subject.job.with_name("lexicon.tsv")
    arguments = ["predict", str(subject.whole), str(words), "--out", str(tmp_path / "out.tsv")]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    before = contents(tmp_path)
    with pytest.raises(UserError, match="Free some space"), files_limited_to(2000):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert contents(tmp_path) == before


def test_a_job_that_does_not_fit_is_not_left_half_written(subject, tmp_path):
    arguments = ["init", str(subject.job.with_name("lexicon.tsv")), "--out", str(tmp_path / "job.toml")]
    with pytest.raises(UserError, match="could not be written"), files_limited_to(50):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert not contents(tmp_path)


def test_the_command_says_only_one_line_of_a_workbook_that_does_not_fit(subject, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    # Python would leave cut bytecode files behind.
    options = {"preexec_fn": limit, "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}, "check": False}
    failed = bigkpca("export", subject.whole, "eigenvalues", "--out", tmp_path / "out.xlsx", **options)
    assert failed.returncode == 1 and failed.stderr.count("\n") == 1 and "Free some space" in failed.stderr
