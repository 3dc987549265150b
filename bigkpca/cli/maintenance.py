"""Commands that look after a run."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bigkpca.cli.hosts import Hosts, with_hosts
from bigkpca.cli.options import RunName
from bigkpca.cli.printing import shown_progress
from bigkpca.cli.reading import ReadingOptions, with_reading
from bigkpca.cli.running import resumable
from bigkpca.engine.store.files import files_at
from bigkpca.errors import UserError
from bigkpca.runs.control import heartbeat
from bigkpca.runs.control.log import read_log
from bigkpca.runs.control.status import status as status_of
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.sizes_and_times import time_text

app = Typer()

_DAMAGE_SHOWN = 20


@app.command()
def status(run: RunName, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Show a run's state and how far each stage is. It works during a run."""
    found = status_of(files_at(run))
    if as_json:
        print(json.dumps(found))
        return
    left = f", about {time_text(found['seconds_left'])} left" if "seconds_left" in found else ""
    print(found["state"] + left + (f": {found['message']}" if "message" in found else ""))
    if "extending" in found:
        print("This is an extension. Until it is finished, the earlier result is the one in use.")
    width = max(12, *(len(stage["name"]) for stage in found["stages"]))
    for stage in found["stages"]:
        print(f"  {stage['name']:<{width}}{stage['done']:>10,} of {stage['total']:,}")


@app.command()
def logs(
    run: RunName, follow: Annotated[bool, Option("--follow", "-f", help="Go on until the driver stops.")] = False
) -> None:
    """Print a run's log."""
    files, printed = files_at(run), 0
    Manifest.read(files)
    while True:
        active = follow and heartbeat.last_beat(files)["state"] in heartbeat.ACTIVE
        dropped, lines = read_log(files)
        for line in lines[max(0, printed - dropped) :]:
            print(line, flush=True)
        printed = max(printed, dropped + len(lines))
        if not active:
            return
        time.sleep(1)


@app.command()
def cancel(run: RunName) -> None:
    """Stop a run's driver, wherever it is. Finished parts are kept."""
    files = files_at(run)
    stopped, state = heartbeat.cancel(files), status_of(files)["state"]
    print(f"{run} is {state}." if stopped else f"{run} is {state}, so there is nothing to cancel.")


@app.command()
@with_hosts
def verify(
    run: RunName, hosts: Hosts, repair: Annotated[bool, Option("--repair", help="Recompute what is damaged.")] = False
) -> None:
    """Read and check every file of a run. The exit status is 1 if any is missing or damaged."""
    from bigkpca.runs.damage import inspect

    files = files_at(run)
    if repair:
        from bigkpca.runs import maintenance

        with resumable(run), hosts.open() as workers, shown_progress() as progress:
            found = maintenance.repair(files, workers, progress)
    else:
        found = inspect(files)
    keys = list(dict.fromkeys(key for damage in found for key in damage.keys))
    for key in keys[:_DAMAGE_SHOWN]:
        print(f"{'repaired' if repair else 'missing or damaged'}: {key}")
    if len(keys) > _DAMAGE_SHOWN:
        print(f"and {len(keys) - _DAMAGE_SHOWN:,} more")
    if keys and not repair:
        raise UserError(f"{run} is damaged. Run `bigkpca verify {run} --repair`.")
    print(f"{run} has no damage{' left' if keys else ''}.")


@app.command()
def clean(run: RunName) -> None:
    """Drop a finished run's stored tiles. It still predicts, explains and exports."""
    from bigkpca.runs import maintenance

    tiles = maintenance.clean(files_at(run))
    print(f"Stored tiles dropped: {tiles:,}.")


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
