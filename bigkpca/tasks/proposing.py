"""Choosing the task and the keys of a first job for a table, as `init` does."""

from collections.abc import Iterator

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import can_be_stored, require_storable
from bigkpca.lexicon.guess.proposals import Guess, Request, column_symbols, with_shared_keys
from bigkpca.lexicon.guess.survey import Survey
from bigkpca.tasks import TASKS, task_class


def guess_job(
    frame: pl.DataFrame, format: str, task: str | None, word: str | None, target: str | None
) -> tuple[str, Guess]:
    """Propose a task and its keys for a table that was read in `format`. The user may have named task or columns."""
    require_storable(filter(None, (word, target)))
    storable = pl.DataFrame([column for column in frame if can_be_stored(column.name)])
    request = Request(Survey(storable, column_symbols(format, frame.columns)), format, word, target, task is not None)
    if not request.words or word == target is not None:
        raise UserError("No column of the table holds words. Name one with --input.")
    for name, attempt in _attempts(task, request):
        if guess := task_class(name).propose(attempt):
            return name, with_shared_keys(guess, request.table)
    # The last task that is tried accepts any table of words, so only one that the user has named can fail.
    raise UserError(task_class(str(task)).no_proposal.format(task=task))


def _attempts(task: str | None, request: Request) -> Iterator[tuple[str, Request]]:
    """Yield the named task alone, or else the tasks that are usual for the format, and then all tasks."""
    if task:
        yield task, task_class(task).usual_request(request) or request
        return
    yield from ((name, usual) for name in TASKS if (usual := task_class(name).usual_request(request)))
    yield from ((name, request) for name in TASKS)
