"""Every bundled job runs, here on a sample of its lexicon."""

from pathlib import Path

import pytest
from lexicon.invented_celex import write_disc

from bigkpca.cli.options import checked_job
from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import Memory
from bigkpca.job.file import JobFile, bundled_jobs
from bigkpca.runs.control import driver


@pytest.fixture(scope="module")
def disc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("celex")
    write_disc(folder, 300, ["german", "english"])
    return folder


@pytest.mark.parametrize("name", bundled_jobs())
def test_a_bundled_job_runs(name, disc):
    job, settings = JobFile.find(name).parse(), []
    if name.startswith("celex/"):
        settings.append(f"lexicon.path={disc}")
    elif job.lexicon.path and not JobFile.find(name).resolve("", job.lexicon.path).exists():
        pytest.skip(f"needs {Path(job.lexicon.path).name}")
    if job.lexicon.dataset or job.lexicon.path:
        settings.append("lexicon.sample=150")
    if job.evaluate and job.evaluate.folds:
        settings.append("evaluate.folds=2")
    with checked_job(name, settings) as checked:
        run = driver.run(checked, Memory(), Threads(2))
    assert run.summary().startswith(f"Task: {job.task}")
    assert all(run.export(table).width for table in run.exports)
