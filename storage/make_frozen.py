"""Freeze runs in the current format version: `python storage/make_frozen.py [NAME...]`.

Each becomes one archive: the run, the files that it was made from, and `printed.json`, which has what each command
printed. For a killed run, that is what they printed once a copy of it had been resumed. Only the command is used, so
this works under any release. An archive that exists is left alone, and that of a release is never made again.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import one_instruction_set  # noqa: F401

# isort: split
from frozen_jobs import MORE, NEW, ROWS, Case, cases
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.errors import UserError

KILLED = 9
_CHARACTERS = 5000
_RUN = "run job.toml --out run --workers 1"


def bigkpca(command: str) -> str:
    done = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def write_inputs(case: Case) -> None:
    tables = dict(case.tables)
    if case.rows is not None:
        tables["lexicon"] = {"path": "lexicon.tsv"} | tables["lexicon"]
        first = ROWS - MORE * case.extended
        parts = {"lexicon": case.rows[:first], "added": case.rows[first:ROWS], "more": case.rows[ROWS : ROWS + MORE]}
        for name, rows in (parts | {"items": case.rows[-NEW - 2 :].vstack(case.rows[:2])}).items():
            if len(rows):
                rows.write_csv(f"{name}.tsv", separator="\t", quote_style="never")
    lines = [f'task = "{case.task}"']
    for table, keys in tables.items():
        lines += [f"[{table}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    for name, text in (case.files | {"job.toml": "\n".join(lines) + "\n"}).items():
        Path(name).write_text(text, "utf-8")


def make_run(case: Case) -> None:
    *before, last = [_RUN, *["extend run added.tsv --workers 1"] * case.extended]
    for command in before:
        bigkpca(command)
    if case.killed_at is None:
        bigkpca(last)
        return
    child = [sys.executable, __file__, "--die-at", case.killed_at, *shlex.split(last)]
    done = subprocess.run(child, env=os.environ | {"BIGKPCA_CHECKPOINT_SECONDS": "0"}, check=False)
    assert done.returncode == KILLED, f"nothing like {case.killed_at} was written"


def die_at(pattern: str, arguments: list[str]) -> None:
    """End as under SIGKILL, just before a file whose path has this pattern would get its name."""

    def hear(event: str, details: tuple[object, ...]) -> None:
        if event == "os.rename" and re.search(pattern, Path(str(details[1])).as_posix()):
            os._exit(KILLED)

    sys.addaudithook(hear)
    app(arguments)


def printed(case: Case) -> dict[str, dict[str, object]]:
    """The `start` of each command's output, and its number of `lines`. Commands that the task refuses are left out."""
    header, row = (line.split("\t") for line in Path("items.tsv").read_text("utf-8").splitlines()[:2])
    cells, lexicon = dict(zip(header, row, strict=True)), case.tables["lexicon"]
    given = [f"{name}={cells[name]}" for name in lexicon.get("given", ())]
    word = case.explained or shlex.join([cells[lexicon["input"]], *given])
    exports = [f"export run {name}" for name in bigkpca("export run").split()]
    found = {command: bigkpca(command) for command in ("predict run items.tsv", *case.commands)}
    on_items = [f"{command} run items.tsv" for command in ("predict --top 2", "score", "measures")]
    on_word = [f"{command} run {word}" for command in ("explain", "neighbours") if case.task != "ldl"]
    for command in (*on_items, *on_word, *exports):
        try:
            found[command] = bigkpca(command)
        except UserError as refusal:
            print(f"  {command}: {refusal}")
    return {
        command: {"start": text[: text.find("\n", _CHARACTERS) + 1 or None], "lines": text.count("\n")}
        for command, text in found.items()
    }


def freeze(case: Case, frozen: Path, name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, copy = Path(scratch, "frozen"), Path(scratch, "copy")
        folder.mkdir()
        with chdir(folder):
            write_inputs(case)
            make_run(case)
        with chdir(shutil.copytree(folder, copy)):
            bigkpca("resume run --workers 1")
            record = {"extension": case.extension, "commands": printed(case)}
        (folder / "printed.json").write_text(json.dumps(record, indent=1, ensure_ascii=False), "utf-8")
        with tarfile.open(frozen / f"{name}.tar.xz", "w:xz", format=tarfile.USTAR_FORMAT) as archive:
            archive.add(folder, ".", filter=_anonymous)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(names: list[str]) -> None:
    from bigkpca.runs.manifest import VERSION

    frozen = Path(__file__).absolute().parent / "frozen" / f"v{VERSION}-runs"
    frozen.mkdir(exist_ok=True)
    for name, case in cases().items():
        if (not names or name in names) and not (frozen / f"{name}.tar.xz").exists():
            print(name, flush=True)
            freeze(case, frozen, name)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--die-at"]:
        die_at(sys.argv[2], sys.argv[3:])
    main(sys.argv[1:])
