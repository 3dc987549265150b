"""`deploy/slurm/jobqueue.py`, with shell scripts in place of Slurm's commands."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "deploy/slurm/jobqueue.py"


@pytest.mark.parametrize(
    ("sbatch", "squeue", "cause"),
    [
        ('grep -e "-A " "$1" >&2; exit 1', "true", "refused. #SBATCH -A phonology"),
        ("echo 7", "echo RUNNING None; echo PENDING PartitionTimeLimit", "Slurm shows: PENDING PartitionTimeLimit"),
    ],
)
def test_workers_that_will_never_come_end_the_script(subject, tmp_path, sbatch, squeue, cause):
    for name, text in {"sbatch": sbatch, "squeue": squeue, "scancel": "true"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    options = ["--host", "127.0.0.1", "--keys-in", tmp_path, "--account", "phonology", "--connect-wait", "3"]
    done = subprocess.run(
        [sys.executable, SCRIPT, subject.job, tmp_path / "run", *options],
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr, done.stderr
