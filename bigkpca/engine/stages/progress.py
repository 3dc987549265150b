"""The callback through which long work reports its progress."""

from collections.abc import Callable

from bigkpca.engine.stages.stage import Stage

Progress = Callable[[Stage, float, float], None]
"""It gets a stage, the number of its parts that are done, and its seconds left. Any thread may call it."""


def quietly(stage: Stage, done: float, seconds_left: float) -> None:
    """Report nothing."""
