import os

import pytest

from bigkpca.engine.cluster import limits
from bigkpca.engine.cluster.limits import usable_cores, usable_memory

MB = 1 << 20


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIPS", tmp_path / "memberships")
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    return tmp_path


@pytest.mark.parametrize(
    "files",
    [
        {"memberships": "0::/", "memory.max": 400 * MB, "memory.low": MB, "cpu.max": "250000 100000"},
        {
            "memberships": "0::/job/step",
            "job/memory.high": 400 * MB,
            "job/cpu.max": "300000 100000",
            "job/step/memory.max": "max",
            "job/step/cpu.max": "max 100000",
        },
        {
            "memberships": "4:memory:/job/step\n3:cpu,cpuacct:/seen/by/the/host\n0::/",
            "memory/job/memory.limit_in_bytes": 400 * MB,
            "memory/job/step/memory.limit_in_bytes": 2**63 - 4096,
            "cpu/cpu.cfs_quota_us": 300000,
            "cpu/cpu.cfs_period_us": 100000,
            "cpu/seen/cpu.cfs_quota_us": -1,
            "cpu/seen/cpu.cfs_period_us": 100000,
        },
    ],
)
def test_the_tightest_control_group_counts(groups, files):
    for name, text in files.items():
        (groups / name).parent.mkdir(parents=True, exist_ok=True)
        (groups / name).write_text(f"{text}\n")
    assert (usable_cores(), usable_memory()) == (3, 300 * MB)


@pytest.mark.parametrize(
    "job",
    [
        {"MEM_PER_NODE": "400", "CPUS_ON_NODE": "2"},
        {"MEM_PER_CPU": "200", "CPUS_PER_TASK": "2", "MEM_PER_NODE": "0"},
        {"MEM_PER_CPU": "100", "CPUS_PER_TASK": "2", "CPUS_ON_NODE": "4"},
        {"MEM_PER_GPU": "200", "GPUS_ON_NODE": "2", "CPUS_ON_NODE": "2", "MEM_PER_CPU": ""},
    ],
)
def test_a_slurm_job_keeps_to_what_it_was_given(groups, monkeypatch, job):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert (usable_cores(), usable_memory()) == (2, 300 * MB)
