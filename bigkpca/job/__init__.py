"""The job file, parsed and frozen."""
