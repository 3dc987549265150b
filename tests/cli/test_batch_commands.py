import os
import re
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from running import COMMAND, bigkpca

from bigkpca.cli.running import detach
from bigkpca.engine.store.files import files_at
from bigkpca.errors import UserError
from bigkpca.runs.control.status import status
from bigkpca.runs.damage import inspect


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_signalled_driver_resumes_to_the_same_result(subject, processes, tmp_path, number):
    run = tmp_path / "run"
    driver = processes.driver(
        "run", subject.job, "--out", run, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    processes.until_tiles(run)
    driver.send_signal(signal.SIGSTOP)
    assert status(files_at(run))["state"] == "running"
    with pytest.raises(UserError, match="in use by another driver"):
        subject.fit(run)
    driver.send_signal(number)
    driver.send_signal(signal.SIGCONT)
    said = driver.communicate()[1]
    if number != signal.SIGKILL:
        assert driver.returncode == 128 + number and "Stopped." in said and "Traceback" not in said
    assert status(files_at(run))["state"] == "interrupted"
    subject.fit(run)
    assert subject.agrees(run) and not inspect(files_at(run))


def test_a_signal_during_imports_is_clean(subject, processes, tmp_path):
    timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    driver = processes.driver("run", subject.job, "--out", tmp_path / "run", env=timed)
    next(line for line in driver.stderr if "numpy" in line)
    driver.terminate()
    assert "Traceback" not in driver.communicate()[1] and driver.returncode == 143


def test_a_submitted_job_queues_is_cancelled_and_resumes(subject, processes, tmp_path):
    run, (_, address) = tmp_path / "run", processes.scheduler()
    try:
        assert "is queued" in bigkpca("submit", subject.job, "--out", run, "--scheduler", address).stdout
    finally:
        cancelled = bigkpca("cancel", run)
    assert "is cancelled" in cancelled.stdout
    bigkpca("resume", run, "--detach")
    assert re.search(r"(?s)queued.*cancelled.*gram: done.*finished", bigkpca("logs", run, "--follow").stdout)
    assert subject.agrees(run)


def test_submit_reports_a_bad_job_at_once(subject, tmp_path):
    refused = bigkpca("submit", subject.job, "--out", tmp_path / "run", "--set", "model.tile=1", check=False)
    assert refused.returncode == 1 and "model.tile" in refused.stderr and not (tmp_path / "run").exists()


def test_verify_fails_on_damage(copy):
    (copy / "gram/c/0/0").unlink()
    found = bigkpca("verify", copy, check=False)
    assert found.returncode == 1 and "gram/c/0/0" in found.stdout


def test_status_imports_nothing_heavy(subject):
    done = bigkpca("status", subject.whole, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout.startswith("finished")
    assert not re.search(r"\b(numpy|polars|zarr|numba|distributed)\b", done.stderr)


def test_a_closed_pipe_is_quiet(subject):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "status", subject.whole], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.skipif(sys.platform != "linux", reason="lists another process's sockets")
def test_the_dashboard_is_served_on_loopback_only(subject, processes, tmp_path):
    driver = processes.driver("run", subject.job, "--out", tmp_path / "run", "--dashboard")
    link = driver.stderr.readline().removeprefix("Dashboard: ").strip()
    sockets = psutil.Process(driver.pid).net_connections()
    assert {found.laddr.ip for found in sockets if found.status == "LISTEN"} == {"127.0.0.1"}
    assert link.startswith("http://127.0.0.1:") and build_opener(ProxyHandler({})).open(link).status == 200
    assert "Traceback" not in driver.communicate()[1] and subject.agrees(tmp_path / "run")


def test_drivers_that_share_a_cold_compiler_cache_agree(subject, processes, tmp_path):
    cold, runs = os.environ | {"BIGKPCA_CACHE": str(tmp_path / "cache")}, [tmp_path / "a", tmp_path / "b"]
    drivers = [processes.driver("run", subject.job, "--out", run, env=cold) for run in runs]
    assert [driver.wait() for driver in drivers] == [0, 0]
    assert all(map(subject.agrees, runs))


def test_submit_finds_its_driver_behind_a_launcher(subject, processes, tmp_path, monkeypatch, capsys):
    run, (_, address), launcher = tmp_path / "run", processes.scheduler(), tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    try:
        detach(["run", str(subject.job), f"--out={run}", f"--scheduler={address}", "--wait=inf"], str(run))
    finally:
        bigkpca("cancel", run)
    assert "is queued" in capsys.readouterr().out


def test_predict_imports_no_slow_library_that_it_does_not_need(subject, tmp_path):
    """Numba itself imports scipy.linalg when it loads compiled code, so that one is needed."""
    (tmp_path / "word.txt").write_text("haus\n")
    timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    # Compiling imports more, so the second time counts.
    done = [bigkpca("predict", subject.whole, tmp_path / "word.txt", env=timed) for _ in range(2)][1]
    assert "haus" in done.stdout
    assert not re.search(r"(?m) (scipy\.sparse|sklearn|zarr|dask|matplotlib)$", done.stderr)
