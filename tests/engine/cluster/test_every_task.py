"""Every task, loss and output gives one result: undisturbed, on a cluster, and after kills.

The jobs are those of `storage/frozen_jobs.py`, so a new one there is tested here too.
"""

import multiprocessing
import signal
from contextlib import chdir
from io import StringIO

import polars as pl
import pytest
from disturbing import Processes, killed_at_write
from frozen_jobs import cases
from make_frozen import bigkpca, write_inputs
from polars.testing import assert_frame_equal

from bigkpca import UserError, open_run
from bigkpca.engine.store.files import files_at
from bigkpca.runs.damage import inspect

CASES = {name: case for name, case in cases().items() if not (case.extended or case.killed_at)}
RUN = "run job.toml --out"


@pytest.fixture(scope="module", params=CASES)
def folder(request, tmp_path_factory):
    """A job, and its undisturbed run `calm`."""
    with chdir(folder := tmp_path_factory.mktemp(request.param)):
        write_inputs(CASES[request.param])
        bigkpca(f"{RUN} calm")
    return folder


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("cluster"))
    try:
        address = processes.scheduler()[1]
        processes.worker(address), processes.worker(address)
        yield address
    finally:
        processes.end()


def assert_like_calm(run, hosts=""):
    def predictions(command):
        return pl.read_csv(StringIO(bigkpca(command)), separator="\t", quote_char=None)

    assert not inspect(files_at(run))
    ours, calm = open_run(run), open_run("calm")
    pairs = [(predictions(f"predict {run} items.tsv {hosts}"), predictions("predict calm items.tsv"))]
    for name in calm.exports:
        try:
            expected = calm.export(name)
        except UserError:  # Not every route has every table.
            continue
        pairs.append((ours.export(name), expected))
    for found, expected in pairs:
        assert_frame_equal(found, expected, rel_tol=1e-5, abs_tol=1e-5)


def test_a_cluster_gives_the_local_result(folder, address):
    with chdir(folder):
        bigkpca(f"{RUN} spread --scheduler {address}")
        assert_like_calm("spread", f"--scheduler {address}")


def test_a_run_killed_twice_resumes_to_the_same_result(folder):
    # Forks of one process spare each driver its imports.
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["disturbing", "zarr", "scipy.linalg"])
    files = sum(path.is_file() for path in (folder / "calm").rglob("*"))
    with chdir(folder):
        for write in (files * 2 // 3, files // 4):
            driver = forks.Process(target=killed_at_write, args=(write, f"{RUN} killed".split()))
            driver.start()
            driver.join()
            assert driver.exitcode == -signal.SIGKILL
        bigkpca(f"{RUN} killed")
        assert_like_calm("killed")
