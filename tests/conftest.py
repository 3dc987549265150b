"""Settings for all tests."""

from hypothesis import HealthCheck, settings

# The first example of a test may compile, so there is no deadline.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
