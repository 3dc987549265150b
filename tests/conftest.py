"""Settings for all tests."""

import os

from disturbing import copy, processes, subject  # noqa: F401
from hypothesis import HealthCheck, settings

# The first example of a test may compile, so there is no deadline.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tests share the cores, so idle BLAS threads must not spin.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
