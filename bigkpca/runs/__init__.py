"""The lifecycle of a run.

manifest.py, migration.py   record what a run is, and read earlier format versions.
planning/                   turns a job into stages and estimates their costs.
control/                    drives the stages to their end, with a heartbeat and a log.
run.py                      opens a finished run for use.
extend/, generations.py     add rows to it as a new generation.
damage.py, maintenance.py   verify, repair and clean it.
"""
