"""Arguments that several commands share."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bigkpca.engine.cluster.limits import usable_memory
from bigkpca.errors import KeyProblem

if TYPE_CHECKING:
    from bigkpca.runs.planning.checked_job import CheckedJob
    from bigkpca.runs.run import Run

Command = Callable[..., None]

JobName = Annotated[str, Argument(metavar="JOB", help="A job file, or the name of a bundled job such as de_plural.")]
RunName = Annotated[str, Argument(metavar="RUN", help="The run's folder or s3:// address.")]
Out = Annotated[str, Option(metavar="RUN", help="The run's folder or s3:// address.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a key of the job.")]


@contextmanager
def checked_job(job: str, settings: list[str] | None, memory: str | None = None) -> Iterator["CheckedJob"]:
    """Read a job and its lexicon within `memory`. In the block, a problem with a key gets its file and line."""
    from bigkpca.job.file import JobFile, parse_size

    file = JobFile.find(job, settings or ())
    keys, limit = file.parse(), usable_memory() if memory is None else parse_size(memory)

    # These imports are slow, so a misspelt job is refused before them.
    from bigkpca.preprocessing.lexicon import Inputs
    from bigkpca.runs.planning.checked_job import CheckedJob

    try:
        yield CheckedJob.of(keys, Inputs(file.resolve, memory=limit))
    except KeyProblem as problem:
        raise file.locate(problem) from None


def open_finished(run: str) -> "Run":
    """Open a finished run for a command, which prints the user's columns as the text that they were."""
    from bigkpca.runs.run import open_run

    return open_run(run, as_text=True)


def option_group(group: type[Any], name: str) -> Callable[[Command], Command]:
    """Make a decorator that adds an option for each field of a dataclass, and passes the instance as `name`."""
    options = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in fields(group)
    ]

    def with_options(command: Command) -> Command:
        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]

        @wraps(command)
        def gathered(**arguments: Any) -> None:
            values = group(**{option.name: arguments.pop(option.name) for option in options})
            command(**{name: values}, **arguments)

        gathered.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *options)}
        return gathered

    return with_options
