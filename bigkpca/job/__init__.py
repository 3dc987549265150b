"""The job file, parsed and frozen.

To add a key, give it a field in its table's section (`keys`, `grammar`, `ndl` or `ldl`), and list it under `takes` in
each task that uses it.
"""
