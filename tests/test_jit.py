import os
import subprocess
import sys

import pytest

HELPER = """
from bigkpca.jit import inlined

@inlined
def factor():
    return {factor}
"""
PROGRAM = """
import sys
from bigkpca.jit import compiled
from helper import factor

@compiled
def scaled(x):
    return factor() * x

print("ready", flush=True)
sys.stdin.read()
values = [15, 0.5, 2j]
first = int(sys.argv[1])
results = {x: scaled(x) for x in values[first:] + values[:first]}
print(*(results[x] for x in values), "loaded", sum(scaled.stats.cache_hits.values()))
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.format(factor=3))
    (tmp_path / "program.py").write_text(PROGRAM)
    return tmp_path


def run_together(folder, cache, count):
    """Each process compiles the signatures in another order, and all start at the same moment."""
    environment = os.environ | {"BIGKPCA_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, folder / "program.py"]
    processes = [subprocess.Popen([*command, str(first)], env=environment, **pipes) for first in range(count)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * count
    for process in processes:
        process.stdin.close()
    outputs = []
    for process in processes:
        with process:
            outputs.append(process.stdout.read().strip())
    return outputs


def test_processes_that_fill_a_cold_cache_together_compile_each_signature_once(folder):
    results, loads = zip(*(output.split(" loaded ") for output in run_together(folder, folder / "c", 3)), strict=True)
    assert set(results) == {"45 1.5 6j"}
    assert sum(map(int, loads)) == 6
    assert run_together(folder, folder / "c", 1) == ["45 1.5 6j loaded 3"]


def test_a_change_to_a_called_function_in_another_file_is_noticed(folder):
    assert run_together(folder, folder / "c", 1) == ["45 1.5 6j loaded 0"]
    (folder / "helper.py").write_text(HELPER.format(factor=4))
    assert run_together(folder, folder / "c", 1) == ["60 2.0 8j loaded 0"]


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    # A folder below a file cannot be made, even by root.
    assert run_together(folder, folder / "helper.py" / "c", 1) == ["45 1.5 6j loaded 0"]
    assert {path.name for path in folder.iterdir()} == {"helper.py", "program.py"}
