"""From a job to its stages and their costs. Nothing is written."""
