"""Users' files are neither deleted nor overwritten."""

import errno
import gzip
import inspect
import os
import shlex
import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest
import zarr
from running import bigkpca as process
from running import sample, write_job
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.errors import UserError
from bigkpca.prediction.output.tables import save_table

NOUNS = sample("de_nouns", 48)
PREDICTIONS = pl.DataFrame({"word": ["wug"], "prediction": ["wugs"], "probability": [0.9]})
RELEASED = Path(__file__).parents[2] / "storage" / "frozen" / "v1-runs"
MINE = (
    "mine.zarr/zarr.json",
    "predictions/errors.tsv",
    "scratch/ideas.txt",
    "scratch/spectrum/ideas.txt",
    "notes/thesis.partial",
    "spectrum/plot.png",
    "spectrum/coordinates/c/notes.txt",
    "gram/notes.txt",
    "control/receipts/gram/notes.txt",
    "generations/1/notes.txt",
    "generations/2/notes.txt",
)


def bigkpca(command):
    done = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def contents(*paths):
    return {file: file.read_bytes() for path in map(Path, paths) for file in (path, *path.rglob("*")) if file.is_file()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = {"kernel": "ngram(2)", "components": 3, "route": "stored", "tile": 16}
    write_job(tmp_path, "embed", NOUNS[:40], {"input": "singular"}, model=model)
    NOUNS[40:].write_csv("more.tsv", separator="\t")
    bigkpca("run job.toml --out run")


@pytest.mark.parametrize("origin", ["today", "embed-extended", "killed-in-extension"])
def test_upkeep_deletes_only_what_the_run_wrote(folder, origin):
    if origin != "today":
        shutil.rmtree("run")
        with tarfile.open(RELEASED / f"{origin}.tar.xz") as archive:
            archive.extractall(filter="data")
    for inner in ("tenfold", "scratch/trial"):
        bigkpca(f"run job.toml --out run/{inner}")
    Path(f"run/tenfold/gram/c/0/0.{'0' * 32}.partial").write_text("being written")
    for name in ("backup", "scratch/backup"):
        shutil.copytree("run/tenfold/spectrum", f"run/{name}")
    zarr.create_array("run/spectrum/rotated", shape=(2,), dtype=float)[:] = 1
    for name in MINE:
        Path("run", name).parent.mkdir(parents=True, exist_ok=True)
        Path("run", name).write_text('{"mine": true}')
    mine = contents(*(f"run/{name}" for name in (*MINE, "tenfold", "scratch/trial", "backup", "scratch/backup")))
    mine |= contents("run/spectrum/rotated")
    if origin.startswith("killed"):
        assert "gone" in bigkpca("extend run --discard")
    bigkpca("extend run more.tsv")
    max(Path("run/generations").glob("*/spectrum/eigenvalues/c/0")).unlink()
    assert "repaired" in bigkpca("verify run --repair")
    bigkpca("clean run")
    assert "no damage" in bigkpca("verify run")
    left = contents("run")
    assert {path: left.get(path) for path in mine} == mine
    newest = max(Path("run/generations").glob("*/zarr.json")).parent
    others = {path.as_posix() for path in left.keys() - mine.keys() if newest not in path.parents}
    assert {key for key in others if not key.startswith("run/control/")} == {
        "run/zarr.json",
        "run/generations/zarr.json",
    }


@pytest.mark.skipif(os.name != "posix", reason="links need a privilege")
def test_tiles_behind_a_link_are_dropped(folder):
    Path("run/gram").rename("fast-disk")
    Path("run/gram").symlink_to(Path("fast-disk").absolute())
    Path("fast-disk/notes.txt").write_text("mine")
    assert "dropped: 6." in bigkpca("clean run")
    assert [path.name for path in Path("fast-disk").iterdir()] == ["notes.txt"]
    assert "no damage" in bigkpca("verify run")


def test_a_delete_that_fails_is_reported_and_can_be_repeated(folder, monkeypatch):
    def refuse(path, missing_ok=False, unlink=Path.unlink):
        if path.match("gram/c/0/*"):
            raise PermissionError(errno.EACCES, "Permission denied")
        unlink(path, missing_ok)

    with monkeypatch.context() as patch, pytest.raises(UserError, match="delete gram/c/0/0: Permission denied, nor 2"):
        patch.setattr(Path, "unlink", refuse)
        bigkpca("clean run")
    bigkpca("clean run")
    assert not Path("run/gram").exists() and "no damage" in bigkpca("verify run")


@pytest.mark.parametrize(
    "command", ["export run coordinates", "predict run more.tsv", "neighbours run baum", "rotate run"]
)
def test_a_table_replaces_only_an_earlier_output(folder, command):
    Path("other.tsv").write_text(bigkpca(command), encoding="utf-8")
    NOUNS.write_excel("mine.xlsx")
    NOUNS.write_parquet("mine.parquet")
    Path("broken.xlsx").write_text("not a workbook")
    before = contents(".")
    for name in ("lexicon.tsv", "job.toml", "other.tsv", "mine.xlsx", "mine.parquet", "broken.xlsx"):
        with pytest.raises(UserError, match="--force"):
            bigkpca(f"{command} --out {name}")
    assert contents(".") == before
    for name in ("own.tsv", "own.tsv.gz", "own.xlsx", "own.parquet") * 2:
        bigkpca(f"{command} --out {name}")
    bigkpca(f"{command} --out other.tsv --force")
    assert (
        gzip.decompress(Path("own.tsv.gz").read_bytes()) == Path("other.tsv").read_bytes() == bigkpca(command).encode()
    )


def test_a_users_table_with_the_columns_of_predictions_is_kept(tmp_path):
    (out := tmp_path / "out.tsv").write_text(mine := "word\tprediction\tprobability\nhaus\tn\t0.9\n")
    with pytest.raises(UserError, match="--force"):
        save_table([PREDICTIONS], out)
    assert out.read_text() == mine


@pytest.mark.parametrize(
    "command",
    [
        "predict run more.tsv --out out.tsv",
        "export run coordinates --out out.xlsx",
        "report run --out out.html",
        "figure run --out out.svg",
    ],
)
def test_an_output_is_kept_once_the_user_has_changed_one_byte(folder, command):
    before, out = {*Path().iterdir()}, Path(command.split()[-1])
    bigkpca(command)
    assert {*Path().iterdir()} == {*before, out}
    written = out.stat()
    out.write_bytes(corrected := out.read_bytes()[:-2] + b"!\n")
    os.utime(out, ns=(written.st_atime_ns, written.st_mtime_ns))
    with pytest.raises(UserError, match="--force"):
        bigkpca(command)
    assert out.read_bytes() == corrected


def test_an_output_that_is_corrected_while_the_next_is_made_is_kept(tmp_path):
    def pieces():
        out.write_text("corrected")
        yield PREDICTIONS

    save_table([PREDICTIONS], out := tmp_path / "out.tsv")
    with pytest.raises(UserError, match="--force"):
        save_table(pieces(), out)
    assert contents(tmp_path) == {out: b"corrected"}


def test_a_copy_of_an_output_is_the_users_own(tmp_path):
    save_table([PREDICTIONS], tmp_path / "out.tsv")
    with pytest.raises(UserError, match="--force"):
        save_table([PREDICTIONS], shutil.copy(tmp_path / "out.tsv", tmp_path / "final.tsv"))


def test_without_a_usable_cache_outputs_are_written_and_kept(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BIGKPCA_CACHE", str(tmp_path / "file"))
    save_table([PREDICTIONS], tmp_path / "out.tsv")
    with pytest.raises(UserError, match="--force"):
        save_table([PREDICTIONS], tmp_path / "out.tsv")


@pytest.mark.skipif(os.name != "posix", reason="links need a privilege")
def test_a_replaced_output_keeps_its_link_and_stays_private(tmp_path):
    save_table([PREDICTIONS[:0]], out := tmp_path / "out.tsv")
    out.chmod(0o600)
    (link := tmp_path / "link.tsv").symlink_to(out)
    save_table([PREDICTIONS], link)
    assert link.is_symlink() and "wugs" in out.read_text() and out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command", ["report run", "export run eigenvalues", "predict run more.tsv"])
@pytest.mark.parametrize("key", ["zarr.json", "spectrum/eigenvalues/c/0"])
def test_even_force_spares_the_runs_own_files(folder, command, key):
    before = contents("run")
    with pytest.raises(UserError, match="a run's own file"):
        bigkpca(f"{command} --out run/{key} --force")
    assert contents("run") == before


def test_a_report_replaces_only_its_own_page_and_figures(folder):
    for _ in range(2):
        bigkpca("report run --figures figures")
    Path("run.html").unlink()
    Path("figures/map.pdf").write_text("mine")
    before = contents(".")
    for options in ("--figures figures", "--out job.toml"):
        with pytest.raises(UserError, match="--force"):
            bigkpca(f"report run {options}")
    assert contents(".") == before
    bigkpca("report run --figures figures --force")
    assert Path("figures/map.pdf").read_bytes().startswith(b"%PDF")


def test_every_command_that_saves_a_table_can_be_forced():
    commands = [
        command.callback for group in app.registered_groups for command in group.typer_instance.registered_commands
    ]
    options = {command.__name__: inspect.signature(command).parameters for command in commands}
    guarded_write = {
        name for name, known in options.items() if "out" in known and name not in ("plan", "run", "submit", "init")
    }
    assert "export" in guarded_write and {name for name in guarded_write if "force" not in options[name]} == set()


@pytest.mark.parametrize("name", ["p.xls", "p.ods", "p.tsv.zip", "p.xlsx.gz", "p.CSV.gz"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, name):
    with pytest.raises(UserError, match=r"\.xlsx"):
        save_table([pl.DataFrame({"a": [1]})], tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="arguments are text elsewhere")
def test_an_argument_that_is_not_utf8_is_named():
    assert r'"b\xe4r" is not UTF-8' in process("explain", "run", os.fsdecode(b"b\xe4r"), check=False).stderr
