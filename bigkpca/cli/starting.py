"""The command that writes a first job."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bigkpca.cli.reading import Encoding, Format, Header, ReadingOptions, Sheet
from bigkpca.errors import UserError
from bigkpca.lexicon.columns import can_be_stored

app = Typer()


@app.command()
def init(
    file: Annotated[Path, Argument(metavar="FILE", help="A table of words.")],
    out: Annotated[Path | None, Option(metavar="JOB", help="Where to write. The default is beside FILE.")] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="The task, such as embed or classify.")] = None,
    word: Annotated[str | None, Option("--input", metavar="COLUMN", help="The column of words.")] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column of answers.")] = None,
    format: Format = "auto",
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = None,
) -> None:
    """Look at a table and write a commented job for it."""
    from bigkpca.lexicon.formats.choose import format_of
    from bigkpca.lexicon.guess.job_text import job_text
    from bigkpca.lexicon.guess.layout import read_unseen
    from bigkpca.prediction.output.atomic import atomic_write
    from bigkpca.tasks import TASKS, task_class
    from bigkpca.tasks.proposing import guess_job

    out = out or file.with_name(file.name.removesuffix(".gz")).with_suffix(".toml")
    if out.exists():
        raise UserError(f"{out} exists already. Choose another with --out.")
    source = ReadingOptions(format, encoding, sheet, header).source(file)
    hyphenated = bool(task and task_class(task).expects_hyphenated_lists)
    source, table = read_unseen(source, list(filter(None, (word, target))), hyphenated)
    frame = table.frame
    (task, guess), path = guess_job(frame, format_of(source), task, word, target), file.absolute()
    with suppress(ValueError):  # On Windows, there is no relative path to another drive.
        path = Path(os.path.relpath(path, out.absolute().parent))
    read_as = {key: getattr(source, key) for key in ("format", "encoding", "sheet", "header")}
    keys = {"path": path.as_posix()} | {k: v for k, v in read_as.items() if v not in ("auto", "utf-8", None, ())}
    with atomic_write(out) as aside:
        aside.write_text(job_text(task, guess, keys, TASKS), encoding="utf-8")
    how = "with no header, as" if source.header else f"in the format {source.format}, as" if "format" in keys else "as"
    print(f"Read {len(frame):,} rows {how} {', '.join(frame.columns[:30])}.")
    for note in table.notes:
        print(note)
    for name in (name for name in frame.columns if not can_be_stored(name)):
        print(f'The column name "{name}" is reserved, so the job leaves that column out. Rename it to use it.')
    columns = " → ".join(guess.lexicon[key] for key in ("input", "target") if key in guess.lexicon)
    columns = columns or f"{len(guess.lexicon['cells'])} cells"
    command = shlex.join(["bigkpca", "run", out.as_posix(), "--out", f"{out.stem}-run"])
    print(f"Wrote {out}: {task}, {columns}. Check it, and then run:\n  {command}")
