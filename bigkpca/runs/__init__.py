"""Planning, running, opening and repairing runs."""
