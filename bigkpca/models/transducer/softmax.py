"""A linear softmax over hashed features, fitted by AdaGrad (Duchi, Hazan and Singer 2011).

A feature hashes to a slot of one flat table, and its row of weights starts there. So scoring all classes costs about
one cache line for each feature. The rows of different features may overlap.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bigkpca.jit import inner

SIMD_WIDTH = 16
_MIN_GRADIENT = 0.01  # A smaller gradient changes no weight.
_INITIAL_ACCUMULATOR = 0.1  # Without it, AdaGrad's first step would be as long for a small gradient as for a large one.


@intrinsic
def _add_vector(_: Any, sums: Any, at: Any, table: Any, start: Any) -> Any:
    """Add `SIMD_WIDTH` weights to `sums` in one instruction. LLVM does not vectorise so short a loop by itself."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = []
        for kind, array, index in zip(signature.args[::2], values[::2], values[1::2], strict=True):
            entry = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
            pointers.append(builder.bitcast(entry, ir.VectorType(ir.FloatType(), SIMD_WIDTH).as_pointer()))
        builder.store(builder.fadd(*(builder.load(pointer, align=4) for pointer in pointers)), pointers[0], align=4)

    return types.void(sums, types.int64, table, types.int64), generate


@inner
def sum_rows(table: np.ndarray, slots: np.ndarray, count: np.int64, width: np.int64, sums: np.ndarray) -> None:
    """Set `sums[:width]` to the sum of the rows at `slots[:count]`. Both arrays need `SIMD_WIDTH` spare entries."""
    for at in range(width + SIMD_WIDTH):
        sums[at] = 0
    for feature in range(count):
        for at in range(0, width, SIMD_WIDTH):
            _add_vector(sums, at, table, slots[feature] + at)  # type: ignore[call-arg]


@inner
def softmax(scores: np.ndarray, size: np.int64) -> None:
    """Turn `scores[:size]` into probabilities in place. A floor keeps each above 0, and saves most calls of `exp`."""
    highest, total = np.float32(-np.inf), np.float32(0)
    for at in range(size):
        highest = scores[at] if scores[at] > highest else highest
    for at in range(size):
        scores[at] = np.float32(1e-7) if scores[at] - highest < -16 else np.exp(scores[at] - highest)
        total += scores[at]
    for at in range(size):
        scores[at] /= total


@inner
def adagrad_step(
    table: np.ndarray,
    squares: np.ndarray,
    slots: np.ndarray,
    count: np.int64,
    gradients: np.ndarray,
    width: np.int64,
    weight: float,
    rate: float,
) -> None:
    """Move the rows at `slots[:count]` against `weight` × `gradients[:width]`. `squares` is AdaGrad's accumulator."""
    for column in range(width):
        if gradients[column] > _MIN_GRADIENT or gradients[column] < -_MIN_GRADIENT:
            gradient = gradients[column] * weight
            for feature in range(count):
                at = np.uint64(slots[feature] + column)
                squares[at] += gradient * gradient
                table[at] -= np.float32(rate) * gradient / np.sqrt(squares[at] + np.float32(_INITIAL_ACCUMULATOR))
