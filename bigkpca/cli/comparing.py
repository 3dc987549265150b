"""The command that compares two runs."""

from typing import Annotated

from typer import Argument, Typer

from bigkpca.cli.tables import Force, TableOut, emit

app = Typer()


@app.command()
def compare(
    a: Annotated[str, Argument(metavar="A", help="A run with an [evaluate] table.")],
    b: Annotated[str, Argument(metavar="B", help="Another, which was tested on the same words.")],
    out: TableOut = None,
    force: Force = False,
) -> None:
    """Print B's accuracy less A's, and then the words where they differ. --out saves those words instead."""
    from bigkpca.runs.run import open_run

    comparison = open_run(a, as_text=True).compare(open_run(b))
    emit([comparison.scores])
    if out is None and len(comparison.words):
        print(flush=True)
    if out or len(comparison.words):
        emit([comparison.words], out, force=force)
