import errno
import fcntl
import os
import shutil
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from running import bigkpca, fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.gram.tiles import tile_reader
from bigkpca.engine.stages.stage import on_request_part
from bigkpca.engine.store.files import files_at
from bigkpca.errors import DamageError, UserError
from bigkpca.runs.control.log import portable
from bigkpca.runs.control.status import status
from bigkpca.runs.damage import inspect
from bigkpca.runs.maintenance import clean, repair
from bigkpca.runs.run import open_run

FROZEN = Path(__file__).parents[2] / "storage" / "frozen"
HARMS = {
    "lost": lambda path: path.unlink(),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "altered": lambda path: path.write_bytes(path.read_bytes()[:-9] + b"\xa5" * 9),
}


def contents(run):
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in run.rglob("*") if path.is_file()}


@pytest.mark.parametrize("harm", HARMS)
def test_verify_names_any_damaged_file(subject, tmp_path, harm):
    subject.fit(run := tmp_path / "run", tile=300)
    assert not inspect(files_at(run))
    for key, data in contents(run).items():
        if key != "control/lock":
            HARMS[harm](run / key)
            assert key in {key for damage in inspect(files_at(run)) for key in damage.keys}
            (run / key).write_bytes(data)


def test_the_last_part_of_a_stage_is_redone_byte_for_byte(tmp_path):
    """Alone it could have all threads, with which its sums would round otherwise."""
    lexicon, model = {"input": "singular", "target": "gender"}, {"loss": "squared", "components": 30}
    fit("classify", sample("de_nouns", 3000), lexicon, tmp_path, model=model, evaluate={"test": 0.1})
    before = contents(tmp_path / "spectrum")
    (tmp_path / "spectrum/eigenvalues/c/0").unlink()
    assert repair(files_at(tmp_path), Threads(2))
    assert contents(tmp_path / "spectrum") == before


def test_repair_restores_every_kind_of_file_byte_for_byte(subject, copy):
    before = contents(copy)
    for key, harm in zip(("gram/c/0/1", "gram/c/1/1", "gram/c/2/5"), HARMS.values(), strict=True):
        harm(copy / key)
    for key in ("zarr.json", "gram/zarr.json", "spectrum/zarr.json", "control/receipts/gram/0/7"):
        (copy / key).unlink()
    (copy / f"gram/c/0/0.{'1f' * 16}.partial").write_text("left by a killed writer")
    assert repair(files_at(copy), Threads(2))
    after = contents(copy)
    changed = {key for key in before | after if before.get(key) != after.get(key)}
    assert changed == {"control/state/zarr.json", "control/log/zarr.json"}
    assert not inspect(files_at(copy))


def test_a_lost_receipt_of_the_lexicon_is_repaired_without_the_job(subject, copy):
    (copy / "control/receipts/lexicon/0/0").unlink()
    assert repair(files_at(copy), Threads(2))
    assert subject.agrees(copy)


def test_a_tile_damaged_during_the_run_is_computed_again(subject, copy):
    harms = [HARMS["altered"]]

    def harm(stage, done, left):
        if stage.name == "spectrum" and harms:
            harms.pop()(copy / "gram/c/0/1")

    subject.redo_tiles(copy, Threads(2), harm)
    assert not harms and subject.agrees(copy) and not inspect(files_at(copy))


@pytest.mark.parametrize("origin", ["today", "v1", "v2"])
@pytest.mark.parametrize("key", ["spectrum/bias/c/0/0", "spectrum/bias/zarr.json"])
def test_a_whole_file_in_the_wrong_place_gives_no_answer(subject, tmp_path, origin, key):
    if origin == "today":
        shutil.copytree(subject.whole, tmp_path / "run")
    else:
        with tarfile.open(FROZEN / f"{origin}-runs" / "embed-extended.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
    run = tmp_path / "run"
    assert len(open_run(run).predict(["baum"])) == 1
    group = run / open_run(run).store.prefix
    shutil.copy(group / key.replace("bias", "weights"), group / key)
    with pytest.raises(DamageError, match=key):
        open_run(run).predict(["baum"])


def test_a_tile_that_is_put_in_the_wrong_place_between_passes_is_noticed(subject, copy):
    run = open_run(copy)
    read = tile_reader(run.space.gram, run.store)
    read(0, 1), read(0, 2)
    shutil.copy(copy / "gram/c/0/2", copy / "gram/c/0/1")
    with pytest.raises(DamageError, match="gram/c/0/1"):
        read(0, 1)


def test_a_tile_in_the_wrong_place_is_computed_again(subject, copy):
    sources = [copy / "gram/c/0/2"]

    def harm(stage, done, left):
        if stage.name == "spectrum" and sources:
            shutil.copy(sources.pop(), copy / "gram/c/0/1")

    subject.redo_tiles(copy, Threads(2), harm)
    assert not sources and subject.agrees(copy) and not inspect(files_at(copy))


def test_a_chunk_of_another_lexicon_is_never_taken_for_the_runs_own(subject, copy, tmp_path):
    fit("embed", subject.rows.reverse(), subject.lexicon, tmp_path / "other", model={"components": 2})
    sources = [tmp_path / "other/lexicon/0/c/0"]

    def harm(stage, done, left):
        if sources:
            shutil.copy(sources.pop(), copy / "lexicon/0/c/0")

    with pytest.raises(UserError, match="no whole copy of its lexicon"):
        subject.redo_tiles(copy, Threads(2), harm)
    with pytest.raises(UserError, match="no whole copy of its lexicon"):
        repair(files_at(copy), Threads(2))


def test_work_on_request_may_read_what_it_wrote_over_a_stored_array(subject):
    store = on_request_part(open_run(subject.whole).store).store
    store.write("spectrum/eigenvalues", store.read("spectrum/eigenvalues")[:2])
    assert len(store.read("spectrum/eigenvalues")) == 2


def test_a_power_cut_that_empties_the_last_tiles_and_receipts_loses_nothing(subject, copy):
    unsynced = [
        "gram/c/0/19",
        "gram/c/5/19",
        "gram/c/19/19",
        "control/receipts/gram/0/209",
        "control/receipts/gram/0/7",
    ]

    def cut(stage, done, left):
        while stage.name == "spectrum" and unsynced:
            (copy / unsynced.pop()).write_bytes(b"")

    subject.redo_tiles(copy, Threads(2), cut)
    assert not unsynced and subject.agrees(copy) and not inspect(files_at(copy))


def test_a_cleaned_run_is_whole_and_predicts(subject, copy):
    assert clean(files_at(copy)) == 210
    assert not (copy / "gram").exists() and not inspect(files_at(copy))
    assert open_run(copy).predict(["Baum"]).equals(open_run(subject.whole).predict(["Baum"]))


def test_a_changed_job_or_lexicon_is_refused(subject, copy):
    with pytest.raises(UserError, match="components was 4 and is now 5"):
        subject.fit(copy, components=5)
    with pytest.raises(UserError, match="had 600 rows and now has 599"):
        fit("embed", subject.rows[1:], subject.lexicon, copy, model=subject.model)
    assert subject.agrees(copy)


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting is not allowed here")
    yield folder
    subprocess.run(["umount", "-l", folder], check=True)


def test_a_full_disk_gives_one_message_and_a_run_that_resumes(subject, disk):
    run, ballast = shutil.copytree(subject.whole, disk / "run"), disk / "ballast"

    def fill(stage, done, left):
        if done > 20 and not ballast.exists():
            ballast.write_bytes(bytes(shutil.disk_usage(disk).free))

    with pytest.raises(UserError, match=r"No space left on device\. Free some space"):
        subject.redo_tiles(run, Threads(1), fill)
    ballast.unlink()
    subject.fit(run)
    assert subject.agrees(run) and not inspect(files_at(run))


def test_a_write_past_the_file_size_limit_gives_one_message(subject, tmp_path):
    import resource

    most = (subject.whole / "zarr.json").stat().st_size + 100  # The manifest fits, and the coordinates do not.
    run, limit = tmp_path / "run", lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
    # Python would leave cut bytecode files behind.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    failed = bigkpca("run", subject.job, "--out", run, check=False, preexec_fn=limit, env=env)
    assert failed.returncode == 1 and "File too large" in failed.stderr
    assert status(files_at(run))["state"] == "failed"
    subject.fit(run)
    assert subject.agrees(run)


def test_a_read_only_run_predicts_and_verifies(subject, disk):
    run = shutil.copytree(subject.whole, disk / "run")
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    assert open_run(run).predict(["Baum"]).equals(open_run(subject.whole).predict(["Baum"]))
    assert not inspect(files_at(run))
    with pytest.raises(UserError, match="cannot be written"):
        clean(files_at(run))


def test_a_file_system_without_locks_is_refused_unless_allowed(subject, tmp_path, monkeypatch):
    real, run = fcntl.flock, tmp_path / "run"

    def flock(descriptor, operation):
        if (lock := run / "control/lock").exists() and os.path.samestat(os.fstat(descriptor), lock.stat()):
            raise OSError(errno.ENOLCK, "No locks available")
        real(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(UserError, match="without locks"):
        subject.fit(run)
    monkeypatch.setenv("BIGKPCA_NO_LOCK", "1")
    subject.fit(run)
    assert subject.agrees(run)


def test_a_run_names_no_path_and_no_host(subject):
    assert not [key for key, data in contents(subject.whole).items() if str(subject.whole.parent).encode() in data]
    said = f'{subject.whole}: tls://n1.example:1 on {socket.gethostname()} read "/home/a b/words.tsv" for gram/c/0'
    assert portable(said, files_at(subject.whole)) == 'RUN: ADDRESS on HOST read "words.tsv" for gram/c/0'


def test_a_lost_lexicon_leaves_the_model_in_use_until_the_job_restores_it(subject, copy):
    (copy / "lexicon/0/c/0").unlink()
    with pytest.raises(UserError, match="no whole copy of its lexicon"):
        repair(files_at(copy), Threads(2))
    assert subject.agrees(copy)
    subject.fit(copy)
    assert not inspect(files_at(copy))
