"""Importing this module before Numba makes it compile for AVX2, even where the processor has wider vectors.

Wider vectors add in another order, and training by epochs magnifies that rounding to about 0.03%. A run that was frozen
on one machine could then not be held to its recorded numbers when it is resumed on another.
"""

import os

from llvmlite.binding import get_host_cpu_features

if get_host_cpu_features().get("avx2"):
    os.environ.setdefault("NUMBA_CPU_NAME", "x86-64-v3")
    os.environ.setdefault("NUMBA_CPU_FEATURES", "")
