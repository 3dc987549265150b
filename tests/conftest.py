"""Settings for all tests."""

import os

import one_instruction_set  # noqa: F401

# isort: split
import pytest
from caching import cached_functions
from disturbing import copy, processes, subject  # noqa: F401
from hypothesis import HealthCheck, settings

# The first example of a test may compile, so there is no deadline.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tests share the cores, so idle BLAS threads must not spin.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


@pytest.fixture(scope="session", autouse=True)
def all_compiled_code_is_cached():
    """The cache hides its own failures, each of which would make every process compile again."""
    yield
    missing = [
        (function.__name__, signature)
        for function in cached_functions()
        for signature in function.signatures
        if not function._cache.entry(signature, function.targetctx).exists()
    ]
    assert missing == []
