import errno
import inspect
import os
import pkgutil
import resource
import subprocess
import sys
from collections import namedtuple
from importlib import import_module

import numba
import pytest
from caching import cached_functions
from filelock import FileLock

import bigkpca
from bigkpca.jit import compiled
from bigkpca.jit.fingerprint import fingerprint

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


def test_only_changes_that_the_compiler_would_see_cause_compiling(folder):
    helper = "from constants import FACTOR\n" + HELPER.format(factor="FACTOR")
    (folder / "helper.py").write_text(helper)
    (folder / "constants.py").write_text("FACTOR = 3")
    assert run_together(folder, folder / "c", 1) == ["45 1.5 6j loaded 0"]
    (folder / "helper.py").write_text("OTHER = 1\n" + helper)
    assert run_together(folder, folder / "c", 1) == ["45 1.5 6j loaded 3"]
    (folder / "constants.py").write_text("FACTOR = 4")
    assert run_together(folder, folder / "c", 1) == ["60 2.0 8j loaded 0"]


def test_damaged_entries_are_compiled_again_and_replaced(folder):
    run_together(folder, folder / "c", 1)
    emptied, flipped, _ = (path for path in (folder / "c").iterdir() if path.suffix == ".numba")
    emptied.write_bytes(b"")
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 1
    flipped.write_bytes(data)
    assert run_together(folder, folder / "c", 1) == ["45 1.5 6j loaded 1"]
    assert run_together(folder, folder / "c", 1) == ["45 1.5 6j loaded 3"]


def fresh():
    @compiled
    def doubled(x):
        return 2 * x

    return doubled


def hits_after_a_call():
    function = fresh()
    assert function(21) == 42
    return sum(function.stats.cache_hits.values())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BIGKPCA_CACHE", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_the_cache_works_on_a_file_system_without_locks(cache, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    assert [hits_after_a_call(), hits_after_a_call()] == [0, 1]


def test_a_lock_that_is_never_freed_only_delays(cache, monkeypatch):
    monkeypatch.setattr("bigkpca.jit.cache._LOCK_TIMEOUT", 0.1)
    hits_after_a_call()
    (entry,) = (path for path in cache.iterdir() if path.suffix == ".numba")
    entry.unlink()
    with FileLock(f"{entry}.lock"):
        assert [hits_after_a_call(), hits_after_a_call()] == [0, 1]


def test_a_full_quota_leaves_no_entry(cache):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        hits = [hits_after_a_call(), hits_after_a_call()]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert hits == [0, 0]
    assert {path.suffix for path in cache.iterdir()} <= {".lock"}


@pytest.mark.parametrize("name", ["_reduce", "_rebuild"])
def test_a_changed_private_api_means_plain_compiling(cache, monkeypatch, name):
    monkeypatch.delattr(f"numba.core.compiler.CompileResult.{name}")
    assert [hits_after_a_call(), hits_after_a_call()] == [0, 0]


def test_functions_stay_plain_python_when_compiling_is_disabled(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    assert inspect.isfunction(fresh())
    assert fresh()(21) == 42


def test_every_cached_function_has_a_fingerprint():
    """The cache hides a failure here. conftest.py also checks that all that the tests compiled reached the disk."""
    for module in pkgutil.walk_packages(bigkpca.__path__, "bigkpca."):
        import_module(module.name)
    functions = cached_functions()
    assert "times_by_lanes" in {function.__name__ for function in functions}
    assert len({fingerprint(function, [], None) for function in functions}) == len(functions)


def test_the_order_of_an_arguments_fields_is_part_of_the_name():
    names = {
        fingerprint(fresh(), [numba.typeof(namedtuple("Pair", fields)(1, 2))], None) for fields in ("a b", "a b", "b a")
    }
    assert len(names) == 2


@pytest.mark.parametrize(
    "helper",
    [
        "def factor(): ...\n@overload(factor)\ndef _(): return lambda: {}",
        "@intrinsic\ndef factor(context): return int64(), lambda context, *_: context.get_constant(int64, {})",
    ],
)
def test_a_change_to_an_extension_of_numba_is_noticed(folder, helper):
    imports = "from numba import int64\nfrom numba.extending import intrinsic, overload\n"
    for factor, expected in ((3, "45 1.5 6j loaded 0"), (4, "60 2.0 8j loaded 0"), (3, "45 1.5 6j loaded 3")):
        (folder / "helper.py").write_text(imports + helper.format(factor))
        assert run_together(folder, folder / "c", 1) == [expected]
