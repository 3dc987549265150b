"""The command that prints predictors of reaction times."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bigkpca.cli.options import RunName
from bigkpca.cli.reading import ReadingOptions, with_reading
from bigkpca.cli.tables import Force, TableOut, emit, with_notes_told

app = Typer()


@app.command()
@with_reading
def measures(
    run: RunName,
    reading: ReadingOptions,
    items: Annotated[Path, Argument(metavar="ITEMS", help="Words or pseudowords, as a list or a table.")],
    paths: Annotated[bool, Option(help="Include LDL's measures of paths, which take longest.")] = True,
    out: TableOut = None,
    force: Force = False,
) -> None:
    """Print the items' columns and the measures of an NDL or LDL run."""
    from bigkpca.lexicon.read import read_batches
    from bigkpca.lexicon.table import lined_up
    from bigkpca.prediction.batches import BATCH
    from bigkpca.runs.run import open_run

    opened = open_run(run)
    measure = opened.task.measurer(opened.store, paths)
    source = reading.source_for(opened, items, measure.required)
    tables = read_batches(source, measure.required, BATCH, measure.optional)
    emit(lined_up(partial(opened.measured, measure), with_notes_told(tables)), out, items, force=force)
