import inspect
import json
import time
from pkgutil import resolve_name

import numba
import numpy as np
from filelock import FileLock

from bigkpca.jit import ahead, compiled
from bigkpca.jit.signatures import from_json, name_of, to_json
from bigkpca.kernels.sparse import Sparse


def test_types_survive_json():
    values = (True, np.uint64(1), (0.5, 0.5), np.zeros((2, 3), np.int8).T, np.frombuffer(b"a", np.bool_), None)
    kinds = numba.typeof((*values, Sparse(np.zeros(1, int), np.zeros(1, np.uint32), np.zeros(1), 1)))
    assert from_json(json.loads(json.dumps(to_json(kinds)))) == kinds


def test_the_usual_calls_fit_their_functions():
    """If this fails, run `python scripts/record_calls.py`."""
    for _, name, signature in map(json.loads, ahead.USUAL_CALLS.read_text("utf-8").splitlines()):
        inspect.signature(resolve_name(name).py_func).bind(*from_json(signature))


def test_a_first_compilation_has_another_process_compile_the_usual_calls(tmp_path, monkeypatch):
    @compiled
    def first(x):
        return x

    usual = ahead.usual_calls("embed")[0]
    monkeypatch.setenv("BIGKPCA_CACHE", str(tmp_path))
    monkeypatch.setattr(ahead, "usual_calls", lambda task: [(name_of(first), []), usual])
    with ahead.compiling_ahead("embed", 1):
        first(1)
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob(f"{usual[0].partition(':')[2]}-*[0-9a-f]")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
    function = compiled(resolve_name(usual[0]).py_func)
    function.compile(tuple(from_json(usual[1])))
    assert function.stats.cache_hits


def test_a_process_compiles_other_calls_while_its_own_is_taken(tmp_path, monkeypatch):
    def doubled(x):
        return 2 * x

    monkeypatch.setenv("BIGKPCA_CACHE", str(tmp_path))
    compiled(doubled)(1)
    (entry,) = tmp_path.glob("doubled-*[0-9a-f]")
    entry.unlink()
    functions = {"taken": compiled(doubled), "other": compiled(doubled)}
    monkeypatch.setattr("bigkpca.jit.cache._PATIENCE", 0.1)
    monkeypatch.setattr(ahead, "resolve_name", functions.get)
    monkeypatch.setattr(ahead, "usual_calls", lambda task: [("taken", ["int64"]), ("other", ["float64"])])
    with ahead.compiling_ahead("embed", 0), FileLock(f"{entry}.lock"):
        assert functions["taken"](21) == 42
    assert functions["other"].signatures == [(numba.float64,)]
