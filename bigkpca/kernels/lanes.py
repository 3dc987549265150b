"""Sparse products that keep a run of `LANES` floats in registers.

LLVM maps a run to whatever vectors the processor has. Numba's own loops go through memory, and at this length they
spend more on starting than on summing.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from bigkpca.jit import compiled

LANES = 32
_CACHE_LINE = 64
_AHEAD = np.uint64(24)  # The row of the entry so far ahead is fetched while this one is added.
_intrinsic: Callable[[Callable], Callable] = intrinsic  # Callers leave out the first argument, the typing context.


def aligned(shape: tuple[int, ...], dtype: np.typing.DTypeLike) -> np.ndarray:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    array = np.zeros(math.prod(shape) + _CACHE_LINE, dtype)
    start = -array.ctypes.data % _CACHE_LINE // array.itemsize
    return array[start : start + math.prod(shape)].reshape(shape)


def as_aligned(array: np.ndarray) -> np.ndarray:
    if array.flags.c_contiguous and array.ctypes.data % _CACHE_LINE == 0:
        return array
    copy = aligned(array.shape, array.dtype)
    copy[:] = array
    return copy


class _Run(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Run({dtype})")


@register_model(_Run)
class _RunModel(models.PrimitiveModel):
    def __init__(self, manager: Any, run: _Run) -> None:
        super().__init__(manager, run, ir.VectorType(manager.lookup(run.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = context.get_value_type(_Run(signature.args[0].dtype))
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@_intrinsic
def _load(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _Run(array.dtype)(array, types.int64), generate


@_intrinsic
def _store(_: Any, array: Any, at: Any, run: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, types.int64, run), generate


@_intrinsic
def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for a run to be brought into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte, integer = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, integer, integer, integer])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        start = builder.bitcast(_address(context, builder, signature, arguments), byte)
        for offset in range(0, LANES * array.dtype.bitwidth // 8, _CACHE_LINE):
            # The constants say that this is a read, into every level of the cache, of data.
            builder.call(prefetch, [builder.gep(start, [integer(offset)]), integer(0), integer(3), integer(1)])

    return types.none(array, types.int64), generate


@_intrinsic
def _add_multiple(_: Any, total: Any, factor: Any, run: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, factor, run = arguments
        first = builder.insert_element(ir.Constant(run.type, None), factor, ir.IntType(32)(0))
        factors = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        return builder.fadd(total, builder.fmul(factors, run, flags=["contract"]), flags=["contract"])

    return run(run, run.dtype, run), generate


def fills_lanes(block: np.ndarray) -> bool:
    """Whether the functions below can take a contiguous (height, k) block."""
    return block.dtype.kind == "f" and block.shape[1] % LANES == 0


@compiled
def times_by_lanes(matrix: tuple, block: np.ndarray, product: np.ndarray) -> None:
    """product += matrix block, for a `Sparse` matrix."""
    (offsets, columns, values, _), width = matrix, block.shape[1]
    last = np.uint64(len(columns) - 1)
    for row in range(len(product)):
        for first in range(0, width, LANES):
            run = _load(product, row * width + first)
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                _prefetch(block, columns[min(entry + _AHEAD, last)] * width + first)
                run = _add_multiple(run, values[entry], _load(block, columns[entry] * width + first))
            _store(product, row * width + first, run)


@compiled
def transpose_times_by_lanes(matrix: tuple, block: np.ndarray, total: np.ndarray) -> None:
    """total += matrixᵀ block."""
    (offsets, columns, values, _), width = matrix, block.shape[1]
    last = np.uint64(len(columns) - 1)
    for row in range(len(block)):
        for first in range(0, width, LANES):
            run = _load(block, row * width + first)
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                _prefetch(total, columns[min(entry + _AHEAD, last)] * width + first)
                at = columns[entry] * width + first
                _store(total, at, _add_multiple(_load(total, at), values[entry], run))
