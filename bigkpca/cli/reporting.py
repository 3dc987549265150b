"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from bigkpca.cli.options import RunName
from bigkpca.cli.tables import Force

app = Typer()


@app.command()
def report(
    run: RunName,
    out: Annotated[Path | None, Option(metavar="FILE", help="The page. The default is RUN's name with .html.")] = None,
    figures: Annotated[Path | None, Option(metavar="FOLDER", help="Also save each figure as SVG and PDF.")] = None,
    no_words: Annotated[bool, Option("--no-words", help="Leave out all words, as a licence may demand.")] = False,
    force: Force = False,
) -> None:
    """Write one self-contained HTML page about a run."""
    from bigkpca.report.page import write_report
    from bigkpca.runs.run import open_run

    name = Path(run).resolve().name
    out = out or Path(f"{name}.html")
    write_report(open_run(run), name, out, figures, words=not no_words, force=force)
    print(out)
