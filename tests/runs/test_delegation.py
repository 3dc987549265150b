"""A cluster's worker reads the lexicon in place of the driver, but only if it sees the very same file."""

import shutil
from contextlib import chdir

import pytest
from disturbing import Processes
from running import sample, write_job

from bigkpca import run_job
from bigkpca.engine.cluster.scheduler import connect
from bigkpca.engine.stages.memo import Memo
from bigkpca.engine.stages.stage import quietly
from bigkpca.engine.store.files import files_at
from bigkpca.errors import UserError
from bigkpca.job.file import JobFile
from bigkpca.runs.control.delegation import run_delegated
from bigkpca.runs.damage import inspect
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.planning.checked_job import CheckedJob


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("cluster"))
    yield processes
    processes.end()


@pytest.fixture(scope="module")
def cluster(servers):
    address = servers.scheduler()[1]
    servers.worker(address)
    with connect(address) as connected:
        yield connected


@pytest.fixture
def job(subject, tmp_path):
    """The subject's job, with a lexicon of its own."""
    shutil.copy(subject.job.with_name("lexicon.tsv"), tmp_path)
    (tmp_path / "job.toml").write_text(subject.job.read_text().replace("tile = 30", "tile = 300"))
    return tmp_path / "job.toml"


def test_the_driver_reads_no_row_and_the_run_is_the_local_one(job, cluster, tmp_path, monkeypatch):
    local = run_job(job, tmp_path / "local")
    monkeypatch.delattr(CheckedJob, "of")
    spread = run_job(job, tmp_path / "spread", client=cluster.client)
    assert Manifest.read(spread.store.files) == Manifest.read(local.store.files)
    assert spread.store.read_table("lexicon").equals(local.store.read_table("lexicon"))
    assert not inspect(spread.store.files)


def test_another_file_of_the_same_name_on_the_worker_is_not_used(subject, job, cluster, servers, tmp_path):
    (servers.folder / "lexicon.tsv").write_text("singular\n" + "".join(f"wort{n}\n" for n in range(600)))
    # This path leads each process to its own working folder, as a disk that is not shared would.
    with chdir(tmp_path):
        run_job(job, tmp_path / "run", client=cluster.client, options={"lexicon.path": "/proc/self/cwd/lexicon.tsv"})
    assert subject.agrees(tmp_path / "run")


def test_a_bad_lexicon_is_refused_as_on_one_machine(job, cluster, tmp_path):
    with (tmp_path / "lexicon.tsv").open("a") as lines:
        lines.write("x" * 100_001 + "\n")
    with chdir(tmp_path), pytest.raises(UserError, match=r"^lexicon.tsv:602: this word has more than"):
        run_job("job.toml", "run", client=cluster.client)
    assert not (tmp_path / "run").exists()


def test_a_key_that_fails_during_the_run_gets_its_line(cluster, tmp_path):
    keys = {"input": "singular", "target": "gender"}
    job = write_job(
        tmp_path,
        "ndl",
        sample("de_nouns", 300),
        keys,
        ndl={"learning": "rescorla-wagner", "alpha": 1.0, "betas": [1.0, 1.0]},
    )
    with pytest.raises(UserError, match=r"job\.toml:\d+: ndl\.alpha"):
        run_delegated(JobFile.find(job), files_at(tmp_path / "run"), cluster, quietly)


@pytest.mark.parametrize("edited", [False, True])
def test_a_worker_that_lacks_the_plan_reads_the_file_again_unless_it_changed(subject, job, cluster, tmp_path, edited):
    def disturb(stage, done, left):
        if stage.name == "lexicon" and not done:
            cluster.client.run(Memo().get, "other", None, int)
            if edited:
                (tmp_path / "lexicon.tsv").write_text("singular\nein\nanderes\nlexikon\n")

    arguments = JobFile.find(job), files_at(tmp_path / "run"), cluster, disturb
    if edited:
        with pytest.raises(UserError, match=r"lexicon\.tsv has changed"):
            run_delegated(*arguments)
    else:
        assert run_delegated(*arguments) and subject.agrees(tmp_path / "run")
        assert run_delegated(*arguments[:3], quietly) is None
