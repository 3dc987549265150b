"""The cache key of a compiled function, which changes with anything that the compiler would see."""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, cast

import llvmlite
import numba
import numpy as np
from numba.extending import is_jitted

_VERSIONED = {*sys.stdlib_module_names, "llvmlite", "numba", "numpy"}


def fingerprint(dispatcher: Any, signature: Any, processor: object) -> str:
    """Hash the function, all that it calls or reads, and the tools' versions, but no path or line number."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    tools = (sys.version, llvmlite.__version__, numba.__version__, np.__version__, processor, settings)
    facts = (tools, *_facts((dispatcher, tuple(signature)), set()))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _facts(value: Any, seen: set[object], names: tuple[str, ...] = ()) -> Iterator[object]:
    """Yield what identifies a value to the compiler. If it is a module, only the attributes in `names` count."""
    if is_jitted(value):
        yield from _facts((value.targetoptions, value.py_func), seen)
    elif isinstance(value, numba.types.Type):
        yield str(value)
        if isinstance(value, numba.types.BaseTuple):
            yield from _facts((getattr(value, "instance_class", None), *cast(Any, value)), seen)
    elif isinstance(value, tuple | list):
        yield getattr(value, "_fields", len(value))
        for member in value:
            yield from _facts(member, seen, names)
    elif isinstance(value, dict):
        yield from _facts(sorted(value.items()), seen, names)
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, np.ndarray):
        yield pickle.dumps(value)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount
        yield from _facts(value.co_consts, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in _VERSIONED:
            for name in sorted(vars(value).keys() & names):
                yield from _facts(getattr(value, name), seen, tuple(set(names) - {name}))
    elif callable(value):
        yield from _callable_facts(value, seen)
    else:
        yield repr(value)


def _callable_facts(value: Any, seen: set[object]) -> Iterator[object]:
    home = getattr(value, "__module__", "numpy")  # Universal functions may have none.
    yield home, value.__name__
    if isinstance(value, type) and hasattr(value, "_fields"):
        yield from _facts((value._fields, value._field_defaults), seen)  # type: ignore[attr-defined]
    elif home.partition(".")[0] in _VERSIONED:
        return
    elif value not in seen:
        seen.add(value)
        # An intrinsic, or a plain function with an overload, is defined by more of its file.
        if getattr(sys.modules[home], value.__name__, None) is value:
            yield Path(str(sys.modules[home].__file__)).read_bytes()
        if isinstance(value, type):
            return  # A class, such as a Numba type of our own, has no code beside that file.
        value = inspect.unwrap(value)
        names = _names(value.__code__)
        read = {name: value.__globals__[name] for name in names if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _facts((value.__code__, value.__defaults__, cells, read), seen, names)


def _names(code: CodeType) -> tuple[str, ...]:
    nested = (name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const))
    return (*code.co_names, *nested)
