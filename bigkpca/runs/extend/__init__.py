"""Adding rows to a finished run."""
