"""The command that adds words to a run."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bigkpca.cli.hosts import Hosts, with_hosts
from bigkpca.cli.options import RunName
from bigkpca.cli.reading import ReadingOptions, with_reading
from bigkpca.cli.running import resumable
from bigkpca.engine.store.files import files_at
from bigkpca.errors import UserError

app = Typer()


@app.command()
@with_hosts
@with_reading
def extend(
    run: RunName,
    reading: ReadingOptions,
    hosts: Hosts,
    file: Annotated[Path | None, Argument(metavar="FILE", help="New rows, with the lexicon's columns.")] = None,
    vectors: Annotated[str | None, Option(metavar="PATH", help="For LDL, the source of its meanings again.")] = None,
    skip_bad_rows: Annotated[bool, Option("--skip-bad-rows", help="Leave out and count bad rows.")] = False,
    discard: Annotated[bool, Option("--discard", help="Give up an unfinished extension. Give no FILE.")] = False,
) -> None:
    """Add rows to a finished run. Its old result stays in use until the new one is complete."""
    if discard == (file is not None):
        raise UserError("Give either a FILE with the new rows or --discard.")
    from bigkpca.cli.progress import shown_progress
    from bigkpca.runs.extend import extension
    from bigkpca.runs.extend.addition import Addition

    if file is None:
        found = extension.discard(files_at(run))
        print("The unfinished extension is gone." if found else f"{run} has no unfinished extension.")
        return
    addition = Addition(replace(reading.source(file), skip_bad_rows=skip_bad_rows), vectors)
    with resumable(run), hosts.open() as workers, shown_progress() as progress:
        extended = extension.extend(files_at(run), addition, workers, progress)
    print(extended.summary())
