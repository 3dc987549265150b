"""The command that prints predictors of reaction times."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bigkpca.cli.options import RunName
from bigkpca.cli.results import Encoding, Format

app = Typer()


@app.command()
def measures(
    run: RunName,
    items: Annotated[Path, Argument(metavar="ITEMS", help="Words or pseudowords, as a list or a table.")],
    paths: Annotated[bool, Option(help="Include LDL's measures of paths, which take longest.")] = True,
    format: Format = "auto",
    encoding: Encoding = "utf-8",
) -> None:
    """Print the items' columns and the measures of an NDL or LDL run."""
    from bigkpca.lexicon.read import read_batches
    from bigkpca.lexicon.source import Source
    from bigkpca.runs.run import BATCH, open_run
    from bigkpca.runs.tables import write_tsv
    from bigkpca.tasks.components import beside

    opened = open_run(run)
    measure = opened.task.measurer(opened.store, paths)
    tables = read_batches(Source(items, format, encoding), measure.required, BATCH, measure.optional)
    write_tsv((beside(table.frame, measure.of(opened.task.admit(table))) for table in tables), sys.stdout.buffer)
