"""A softmax over hashed features, fitted by AdaGrad (Duchi, Hazan and Singer 2011).

A feature's weights for all classes lie side by side in one table, from the feature's slot on. So a score costs about
one cache line a feature. The windows of different features may overlap.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bigkpca.jit import inner

VECTOR = 16
"""So many weights are added at once, so a table needs that much room beyond its last class."""
_NEGLIGIBLE = 0.01  # A smaller gradient changes no weight.
_FIRST_SQUARE = 0.1  # Damps a weight's first steps, so that a small surprise makes a small change.


@intrinsic
def _add_vector(_: Any, sums: Any, at: Any, table: Any, start: Any) -> Any:
    """sums[at : at + VECTOR] += table[start : start + VECTOR]. LLVM leaves a loop so short unvectorised."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = []
        for kind, array, index in zip(signature.args[::2], values[::2], values[1::2], strict=True):
            entry = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
            pointers.append(builder.bitcast(entry, ir.VectorType(ir.FloatType(), VECTOR).as_pointer()))
        builder.store(builder.fadd(*(builder.load(pointer, align=4) for pointer in pointers)), pointers[0], align=4)

    return types.void(sums, types.int64, table, types.int64), generate


@inner
def add_weights(table: np.ndarray, slots: np.ndarray, count: np.int64, width: int | np.int64, sums: np.ndarray) -> None:
    """Set `sums` to the sums of the first `width` weights of the first `count` features."""
    for at in range(width + VECTOR):
        sums[at] = 0
    for feature in range(count):
        for at in range(0, width, VECTOR):
            _add_vector(sums, at, table, slots[feature] + at)  # type: ignore[call-arg]


@inner
def descend(
    table: np.ndarray,
    squares: np.ndarray,
    slots: np.ndarray,
    count: np.int64,
    slopes: np.ndarray,
    width: int | np.int64,
    weight: float,
    rate: float,
) -> None:
    """One step down the gradients `slopes` (width,) of an item's scores. `squares` sums the squared gradients."""
    for lane in range(width):
        if slopes[lane] > _NEGLIGIBLE or slopes[lane] < -_NEGLIGIBLE:
            slope = slopes[lane] * weight
            for feature in range(count):
                at = np.uint64(slots[feature] + lane)
                squares[at] += slope * slope
                table[at] -= np.float32(rate) * slope / np.sqrt(squares[at] + np.float32(_FIRST_SQUARE))
