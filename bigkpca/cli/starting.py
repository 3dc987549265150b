"""The command that writes a first job."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from bigkpca.cli.tables import Encoding, Format, Sheet, source_of
from bigkpca.errors import UserError

app = Typer()

_HEADERS = {"word", "words", "form", "lemma", "spelling", "phones", "tree"}


@app.command()
def init(
    file: Annotated[Path, Argument(metavar="FILE", help="A table of words.")],
    out: Annotated[Path | None, Option(metavar="JOB", help="Where to write. The default is beside FILE.")] = None,
    task: Annotated[Literal["embed", "classify", "inflect", "markup"] | None, Option(help="The task.")] = None,
    word: Annotated[str | None, Option("--input", metavar="COLUMN", help="The column of words.")] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column of answers.")] = None,
    format: Format = "auto",
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> None:
    """Look at a table and write a commented job for it."""
    from bigkpca.lexicon.guess import guess_job, job_text
    from bigkpca.lexicon.read import read_table

    source = source_of(file, format, encoding, sheet)
    out = out or file.with_name(file.name.removesuffix(".gz")).with_suffix(".toml")
    if out.exists():
        raise UserError(f"{out} exists already. Choose another with --out.")
    frame = read_table(source, list(filter(None, (word, target)))).frame
    if frame.width == 1 and not word and frame.columns[0].lower() not in _HEADERS:
        frame = read_table(source, ["word"]).frame
    guess, path = guess_job(frame, task, word, target), file.absolute()
    with suppress(ValueError):  # On Windows, there is no relative path to another drive.
        path = Path(os.path.relpath(path, out.absolute().parent))
    read_as = {"format": format, "encoding": encoding, "sheet": source.sheet}
    keys = {"path": path.as_posix()} | {
        k: value for k, value in read_as.items() if value not in ("auto", "utf-8", None)
    }
    out.write_text(job_text(guess, keys, frame.columns), encoding="utf-8")
    columns = " → ".join(guess.lexicon[key] for key in ("input", "target") if key in guess.lexicon)
    command = shlex.join(["bigkpca", "run", out.as_posix(), "--out", f"{out.stem}-run"])
    print(f"Wrote {out}: {guess.task}, {columns}. Check it, and then run:\n  {command}")
