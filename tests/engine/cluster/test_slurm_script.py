"""`deploy/slurm/jobqueue.py`, with shell scripts in place of Slurm's commands."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "deploy/slurm/jobqueue.py"
KILL_JOB_AT_FIRST_TASK = """
import os, signal
from distributed import WorkerPlugin

class Walltime(WorkerPlugin):
    def transition(self, key, start, finish, **others):
        if not key.startswith("first-worker"):
            os.killpg(0, signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(Walltime())
"""


def run_script(subject, folder, sbatch, squeue, *options, scancel="true"):
    for name, text in {"sbatch": sbatch, "squeue": squeue, "scancel": scancel}.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    return subprocess.run(
        [sys.executable, SCRIPT, subject.job, folder / "run", "--host", "127.0.0.1", "--keys-in", folder, *options],
        env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=240,
    )


@pytest.mark.parametrize(
    ("sbatch", "squeue", "cause"),
    [
        ('grep -e "-A " "$1" >&2; exit 1', "true", "refused. #SBATCH -A phonology"),
        ("echo 7", "echo RUNNING None; echo PENDING PartitionTimeLimit", "Slurm shows: PENDING PartitionTimeLimit"),
    ],
)
def test_workers_that_will_never_come_end_the_script(subject, tmp_path, sbatch, squeue, cause):
    done = run_script(subject, tmp_path, sbatch, squeue, "--account", "phonology", "--connect-wait", "3")
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr, done.stderr


def test_a_job_that_ends_is_replaced_though_another_was_refused(subject, tmp_path, monkeypatch):
    (tmp_path / "walltime.py").write_text(KILL_JOB_AT_FIRST_TASK)
    monkeypatch.setenv("DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT", "6s")
    sbatch = """
        if mkdir refused 2>/dev/null; then echo QOSMaxSubmitJobPerUserLimit >&2; exit 1; fi
        if mkdir short 2>/dev/null; then export DASK_DISTRIBUTED__WORKER__PRELOAD="['walltime.py']"; fi
        setsid bash -c "$(cat "$1")" >/dev/null 2>&1 &
        echo $! | tee -a accepted
    """
    sizes = ["--jobs", "2", "--cores", "1", "--worker-memory", "2GiB", "--interface", "lo"]
    done = run_script(subject, tmp_path, sbatch, "true", *sizes, scancel='kill -KILL "-$1"')
    assert done.returncode == 0 and "QOSMaxSubmitJobPerUserLimit" in done.stderr, done.stderr
    assert len((tmp_path / "accepted").read_text().split()) == 2
    assert subject.agrees(tmp_path / "run")
