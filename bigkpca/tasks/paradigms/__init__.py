"""The task `paradigms`."""
