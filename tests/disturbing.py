"""One small stored job, its undisturbed result, and real processes to disturb it with."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count

import pytest
from running import COMMAND, fit, sample, write_job

from bigkpca.cli import app
from bigkpca.engine.store.files import files_at
from bigkpca.errors import UserError
from bigkpca.runs.control import driver
from bigkpca.runs.control.status import status
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.planning.pipeline import Pipeline
from bigkpca.runs.run import open_run

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]


class Subject:
    def __init__(self, folder):
        self.rows, self.lexicon = sample("de_nouns", 600)[["singular"]], {"input": "singular"}
        self.model = {"kernel": "ngram(3)", "components": 4, "route": "stored", "tile": 30}
        self.job = write_job(folder, "embed", self.rows, self.lexicon, model=self.model)
        self.whole = folder / "run"
        self.truth = self.fit(self.whole).export("eigenvalues")["eigenvalue"].to_list()

    def fit(self, out, workers=None, **model):
        return fit("embed", self.rows, self.lexicon, out, workers, model=self.model | model)

    def redo_tiles(self, run, workers, progress=driver.quietly):
        """Take a copy of the finished run back to its start, and drive it from there."""
        files = files_at(run)
        for prefix in ("gram", "spectrum", "control/receipts/gram", "control/receipts/spectrum"):
            files.delete(*files.keys(prefix))
        return driver.resume(Pipeline.stored(Manifest.read(files)), files, workers, progress)

    def agrees(self, run):
        return open_run(run).export("eigenvalues")["eigenvalue"].to_list() == pytest.approx(self.truth, rel=1e-6)


def killed_at_write(number, arguments):
    """Run a command in this process, which is killed just before so many files have got their names."""
    os.environ["BIGKPCA_CHECKPOINT_SECONDS"], writes = "0", count(1)

    def hear(event, details):
        if event == "os.rename" and next(writes) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hear)
    app(arguments)


class Processes:
    def __init__(self, folder):
        self.folder, self.started = folder, []

    def start(self, *command, **options):
        self.started.append(subprocess.Popen(list(map(str, command)), text=True, cwd=self.folder, **options))
        return self.started[-1]

    def driver(self, *arguments, **options):
        return self.start(*COMMAND, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    def dask(self, *arguments, **options):
        return self.start(sys.executable, "-m", "dask", *arguments, *LOOPBACK, stderr=subprocess.DEVNULL, **options)

    def scheduler(self, *options):
        file = self.folder / f"scheduler-{len(self.started)}.json"
        process = self.dask("scheduler", "--port", 0, "--no-dashboard", "--scheduler-file", file, *options)
        self.until(lambda: file.exists() and file.read_text().endswith("}"))
        return process, json.loads(file.read_text())["address"]

    def worker(self, address, *arguments, threads=1, **options):
        return self.dask(
            "worker", address, "--nthreads", threads, "--no-nanny", "--no-dashboard", *arguments, **options
        )

    def until(self, holds):
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline:
            with suppress(UserError):
                if holds():
                    return
            time.sleep(0.01)
        pytest.fail("gave up waiting")

    def until_tiles(self, run):
        self.until(lambda: status(files_at(run))["stages"][1]["done"] > 0)

    def end(self):
        for process in self.started:
            process.send_signal(signal.SIGKILL)
            process.communicate()


@pytest.fixture(scope="session")
def subject(tmp_path_factory):
    return Subject(tmp_path_factory.mktemp("subject"))


@pytest.fixture
def copy(subject, tmp_path):
    return shutil.copytree(subject.whole, tmp_path / "copy")


@pytest.fixture
def processes(tmp_path):
    started = Processes(tmp_path)
    yield started
    started.end()
