import shutil
import subprocess
import time

import numpy as np
import polars as pl
import pytest
from running import COMMAND, fit, sample
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import Folder, files_at
from bigkpca.errors import UserError
from bigkpca.prediction.rows import as_table
from bigkpca.runs import maintenance
from bigkpca.runs.control import driver
from bigkpca.runs.control.status import status
from bigkpca.runs.damage import inspect
from bigkpca.runs.extend.addition import Addition
from bigkpca.runs.extend.extension import discard, extend
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.planning.pipeline import Pipeline
from bigkpca.runs.run import open_run

NOUNS = sample("de_nouns", 330)
WORDS = NOUNS["singular"].to_list()
ONE = Threads(1)
MODEL = {"kernel": "ngram(2)", "components": 6, "route": "stored", "tile": 100, "solver": "randomized"}


def embed(words, out=None, **model):
    return fit("embed", words, out=out, workers=ONE, model=MODEL | model)


def add(folder, words, progress=driver.quietly):
    return extend(files_at(folder), Addition(as_table(words, ["word"])), ONE, progress)


def eigenvalues(run):
    return run.export("eigenvalues")["eigenvalue"].to_numpy()


def assert_like_fresh(run, words, **model):
    fresh = embed(words, solver="dense", **model)
    np.testing.assert_allclose(eigenvalues(run), eigenvalues(fresh), rtol=1e-4)
    np.testing.assert_allclose(run.predict(["Baum"])["pc1"], fresh.predict(["Baum"])["pc1"], atol=0.02)


def tiles(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "/gram/c/" in path.as_posix())
    return {path.relative_to(folder).as_posix(): path.stat().st_ino for path in paths}


def stop_at(name):
    def progress(stage, done, seconds_left):
        if stage.name == name:
            raise KeyboardInterrupt

    return progress


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "run"
    embed(WORDS[:250], folder)
    return folder


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def test_whole_panels_stay_where_they_are_and_everything_else_is_replaced(run):
    before = tiles(run)
    (run / "notes.txt").write_text("mine")
    assert_like_fresh(add(run, WORDS[250:]), WORDS)
    after = tiles(run)
    assert {key: before[key] for key in ("gram/c/0/0", "gram/c/0/1", "gram/c/1/1")}.items() <= after.items()
    assert len(after) == 10
    assert {path.name for path in run.iterdir()} == {"zarr.json", "control", "gram", "generations", "notes.txt"}
    assert status(files_at(run))["state"] == "finished"
    assert inspect(files_at(run)) == []


def test_an_unrefined_run_extends(tmp_path):
    embed(WORDS, tmp_path / "rough", solver="incremental", refine=False)
    exact = eigenvalues(embed([*WORDS, "Baum"], solver="dense"))
    assert eigenvalues(add(tmp_path / "rough", ["Baum"])) == pytest.approx(exact, rel=1e-3)


def test_many_extensions_leave_one_result_and_one_copy_of_each_tile(run):
    for start, stop in ((250, 260), (260, 300), (300, 330)):
        extended = add(run, WORDS[start:stop])
    assert_like_fresh(extended, WORDS)
    assert len(tiles(run)) == 10
    assert [path.parent.name for path in run.rglob("spectrum") if "receipts" not in path.parts] == ["3"]
    assert not (run / "generations/1").exists()
    assert inspect(files_at(run)) == []


def test_a_long_word_widens_only_the_new_tiles(run):
    extended = add(run, ["a" * 300])
    survey = extended.task.gram.survey
    assert (survey.inherited[0][2], survey.dtype) == ("uint8", "uint32")
    assert_like_fresh(extended, [*WORDS[:250], "a" * 300])


def test_a_run_can_be_cleaned_before_and_after_it_is_extended(run):
    maintenance.clean(files_at(run))
    assert_like_fresh(add(run, WORDS[250:300]), WORDS[:300])
    add(run, WORDS[300:])
    maintenance.clean(files_at(run))
    assert tiles(run) == {}
    assert inspect(files_at(run)) == []
    assert_like_fresh(open_run(run), WORDS)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_damaged_old_tile_is_restored_byte_for_byte(run, when):
    tile = run / "gram/c/0/1"
    whole = tile.read_bytes()
    if when == "after":
        add(run, WORDS[250:])
    tile.write_bytes((run / "gram/c/0/0").read_bytes())
    if when == "after":
        assert [damage.keys for damage in maintenance.repair(files_at(run), ONE)] == [["gram/c/0/1"]]
    else:
        add(run, WORDS[250:])
    assert tile.read_bytes() == whole
    assert_like_fresh(open_run(run), WORDS)


def test_an_extension_that_dies_at_any_write_leaves_a_whole_result_and_resumes(original, tmp_path, monkeypatch):
    old, new, writes = eigenvalues(open_run(original)), eigenvalues(embed(WORDS)), []

    def dying(method):
        def write(self, *arguments):
            writes.append(arguments[0] if arguments else "")
            if len(writes) > limit:
                raise KeyboardInterrupt
            return method(self, *arguments)

        return write

    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr(Folder, "put", dying(Folder.put))
    monkeypatch.setattr(Folder, "delete", dying(Folder.delete))
    limit = np.inf
    add(shutil.copytree(original, tmp_path / "undisturbed"), WORDS[250:])
    published = writes.index("zarr.json")
    for last in (3, 5, published // 2, published, published + 1, published + 8):
        run, limit = shutil.copytree(original, tmp_path / str(last)), last
        writes.clear()
        with pytest.raises(KeyboardInterrupt):
            add(run, WORDS[250:])
        limit = np.inf
        np.testing.assert_allclose(eigenvalues(open_run(run)), new if last > published else old, rtol=1e-4)
        np.testing.assert_allclose(eigenvalues(add(run, WORDS[250:])), new, rtol=1e-4)
        assert inspect(files_at(run)) == []
        assert not (run / "spectrum").exists()


def test_an_unfinished_extension_shows_in_the_status_and_resumes_without_its_file(run):
    files = files_at(run)
    with pytest.raises(KeyboardInterrupt):
        add(run, WORDS[250:], stop_at("spectrum"))
    assert (status(files)["state"], status(files)["extending"]) == ("interrupted", True)
    assert inspect(files) == []
    (run / "spectrum/eigenvalues/c/0").unlink()
    assert [damage.keys for damage in inspect(files)] == [["spectrum/eigenvalues/c/0"]]
    assert_like_fresh(driver.resume(Pipeline.stored(Manifest.read(files)), files, ONE), WORDS)
    assert "extending" not in status(files)


def test_other_rows_are_refused_until_an_unfinished_extension_is_discarded(run):
    with pytest.raises(KeyboardInterrupt):
        add(run, WORDS[250:], stop_at("spectrum"))
    with pytest.raises(UserError, match="--discard"):
        add(run, ["Baum"])
    assert discard(files_at(run))
    assert status(files_at(run))["state"] == "finished"
    assert inspect(files_at(run)) == []
    assert_like_fresh(add(run, ["Baum"]), [*WORDS[:250], "Baum"])


def test_repeating_a_command_on_an_extended_run_changes_nothing(run):
    summary = add(run, WORDS[250:]).summary()
    assert "330 rows" in summary
    assert add(run, WORDS[250:]).summary() == embed(WORDS[:250], run).summary() == summary
    with pytest.raises(UserError, match="another lexicon"):
        embed(WORDS[:100], run)


def test_a_damaged_extended_lexicon_is_restored_only_from_all_its_rows(run):
    add(run, WORDS[250:])
    (run / "generations/1/lexicon/0/c/0").unlink()
    with pytest.raises(UserError, match="all the rows"):
        maintenance.repair(files_at(run), ONE)
    with pytest.raises(UserError, match="all the rows"):
        embed(WORDS[:250], run)
    assert_like_fresh(embed(WORDS, run), WORDS)


@pytest.mark.parametrize("route", ["streamed", "factored"])
def test_weighted_runs_without_tiles_extend_too(route, tmp_path):
    model = {key: value for key, value in MODEL.items() if key != "tile" or route != "factored"} | {"route": route}
    rows = pl.DataFrame({"word": WORDS, "count": np.arange(330) % 7})
    fit("embed", rows[:300], {"weight": "count"}, tmp_path, ONE, model=model)
    fresh = fit("embed", rows, {"weight": "count"}, model=MODEL | {"solver": "dense"})
    np.testing.assert_allclose(eigenvalues(add(tmp_path, rows[300:])), eigenvalues(fresh), rtol=1e-4)


def test_bad_new_rows_are_refused_before_the_run_is_touched(tmp_path):
    fit("embed", {"word": WORDS[:20], "count": [1] * 20}, {"weight": "count"}, tmp_path / "run")
    (tmp_path / "more.tsv").write_text("word\tcount\nBaum\t1\nHaus\t-2\n")
    done = CliRunner().invoke(app, ["extend", str(tmp_path / "run"), str(tmp_path / "more.tsv")])
    assert "more.tsv:3" in str(done.exception)
    assert not (tmp_path / "run/generations").exists()


def test_a_killed_command_leaves_the_old_result_and_carries_on_when_given_again(tmp_path):
    run, words = tmp_path / "run", tmp_path / "more.tsv"
    old = eigenvalues(embed(WORDS[:40], run, tile=16))
    pl.DataFrame({"word": WORDS[40:]}).write_csv(words, separator="\t")
    with subprocess.Popen([*COMMAND, "extend", run, words, "--workers", "1"]) as process:
        while process.poll() is None and not (run / "generations/1/control/receipts/gram/0/5").exists():
            time.sleep(0.002)
        process.kill()
    assert status(files_at(run))["state"] == "interrupted"
    np.testing.assert_array_equal(eigenvalues(open_run(run)), old)
    CliRunner().invoke(app, ["extend", str(run), str(words)], catch_exceptions=False)
    assert_like_fresh(open_run(run), WORDS)
