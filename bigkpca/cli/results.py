"""Commands that use a finished run."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bigkpca.cli.options import RunName
from bigkpca.errors import UserError

app = Typer()

WordsFile = Annotated[Path, Argument(metavar="FILE", help="A table with the model's input columns, or a word list.")]
Format = Annotated[str, Option(help="The file's format.")]
Encoding = Annotated[str, Option(help="The file's encoding.")]


@app.command()
def predict(
    run: RunName,
    file: WordsFile,
    top: Annotated[int, Option(min=1, metavar="K", help="Give the K best answers.")] = 1,
    format: Format = "auto",
    encoding: Encoding = "utf-8",
) -> None:
    """Print the file's columns and a prediction for each row."""
    from bigkpca.lexicon.read import read_batches
    from bigkpca.lexicon.source import Source
    from bigkpca.runs.run import BATCH, open_run
    from bigkpca.runs.tables import write_tsv

    opened = open_run(run)
    tables = read_batches(Source(file, format, encoding), opened.task.inputs, BATCH)
    write_tsv(opened.predictions(tables, top), sys.stdout.buffer)


@app.command()
def score(run: RunName, file: WordsFile, format: Format = "auto", encoding: Encoding = "utf-8") -> None:
    """Print the probability of each row's own target."""
    from bigkpca.lexicon.read import read_batches
    from bigkpca.lexicon.source import Source
    from bigkpca.runs.run import BATCH, open_run
    from bigkpca.runs.tables import write_tsv

    opened = open_run(run)
    write_tsv(opened.scores(read_batches(Source(file, format, encoding), opened.task.scored, BATCH)), sys.stdout.buffer)


@app.command()
def explain(
    run: RunName,
    word: Annotated[str, Argument(metavar="WORD")],
    given: Annotated[list[str] | None, Argument(metavar="[COLUMN=VALUE]...", help="Any other input columns.")] = None,
) -> None:
    """Show the exemplars and features behind an answer."""
    from bigkpca.runs.run import open_run

    if malformed := [value for value in given or () if "=" not in value]:
        raise UserError(f'Write other columns as COLUMN=VALUE, not "{malformed[0]}". Quote a word that has spaces.')
    explanation = open_run(run).explain(word, **dict(value.split("=", 1) for value in given or ()))
    print(f"{word} → {explanation.answer}")
    for title, table in (("Exemplars", explanation.exemplars), ("Features", explanation.features)):
        if len(table):
            print(f"{title}:")
        for *cells, weight in table.iter_rows():
            print(f"  {weight:+9.4f}  " + "  ".join(map(str, cells)))


@app.command()
def export(
    run: RunName,
    what: Annotated[
        str | None, Argument(metavar="WHAT", help="A table, such as eigenvalues. Omit it for a list.")
    ] = None,
) -> None:
    """Print one of a run's tables as TSV."""
    from bigkpca.runs.run import open_run
    from bigkpca.runs.tables import write_tsv

    opened = open_run(run)
    if what is None:
        print("\n".join(opened.exports))
    else:
        write_tsv(opened.pieces(what), sys.stdout.buffer)
