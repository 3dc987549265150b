"""Numba's types as JSON."""

from pkgutil import resolve_name
from typing import Any

import numba

types: Any = numba.types


def name_of(value: Any) -> str:
    return f"{value.__module__}:{value.__qualname__}"


def to_json(kind: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return {name_of(kind.instance_class): list(map(to_json, kind))}
    if isinstance(kind, types.BaseTuple):
        return list(map(to_json, kind))
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}{'' if kind.mutable else ' readonly'}"
    return str(kind)


def from_json(value: Any) -> Any:
    if isinstance(value, dict):
        ((name, members),) = value.items()
        return types.BaseTuple.from_types(list(map(from_json, members)), resolve_name(name))
    if isinstance(value, list):
        return types.BaseTuple.from_types(list(map(from_json, value)))
    name, *array = value.split()
    scalar = getattr(types, "boolean" if name == "bool" else name)
    return types.Array(scalar, int(array[0]), array[1], readonly="readonly" in array) if array else scalar
