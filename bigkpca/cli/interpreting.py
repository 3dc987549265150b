"""Commands that look into a run's space, or use its grammar."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from bigkpca.cli.hosts import Hosts, with_hosts
from bigkpca.cli.options import RunName, open_finished
from bigkpca.cli.printing import Force, TableOut, print_notes, print_or_save, print_or_save_answers, read_with_notes
from bigkpca.cli.reading import ReadingOptions, with_reading
from bigkpca.cli.results import Given, cells_of
from bigkpca.errors import UserError
from bigkpca.lexicon.columns import MissingColumn

if TYPE_CHECKING:
    from bigkpca.lexicon.table import Table
    from bigkpca.runs.run import Run

app = Typer()

Components = Annotated[int | None, Option(min=1, metavar="K", help="Use only the first K components.")]
Numeric = Annotated[bool, Option("--numeric", help="The column to rotate towards holds numbers, not classes.")]


@app.command()
@with_hosts
@with_reading
def neighbours(
    run: RunName,
    reading: ReadingOptions,
    hosts: Hosts,
    word: Annotated[str | None, Argument(metavar="[WORD]")] = None,
    given: Given = None,
    file: Annotated[Path | None, Option("--file", metavar="FILE", help="A list or table of words, for WORD.")] = None,
    top: Annotated[int, Option(min=1, metavar="K", help="How many to print.")] = 10,
    components: Components = None,
    by: Annotated[str, Option(metavar="form|meaning", help="An LDL run can compare meanings.")] = "form",
    out: TableOut = None,
    force: Force = False,
) -> None:
    """Print the lexicon's words that are most like any word, or like each word of a file."""
    from bigkpca.prediction.nearest import NearestWords

    if word is not None and file is None:
        if (reading, hosts) != (ReadingOptions(), Hosts()):
            raise UserError("The options for reading a file and for workers go with --file, and not with one word.")
        print_or_save([open_finished(run).neighbours(word, top, components, cells_of(given), by)], out, force=force)
    elif word is None and file is not None:
        opened, query = open_finished(run), NearestWords(top, components, by)
        source = reading.source_for(opened, file, query.columns(opened).columns)
        print_or_save_answers(opened, query, source, hosts, out, force=force)
    else:
        raise UserError("Give either one WORD, or a file of words with --file.")


@app.command()
def rotate(
    run: RunName,
    towards: Annotated[str | None, Option(metavar="COLUMN", help="Rotate towards this column, not by VARIMAX.")] = None,
    numeric: Numeric = False,
    components: Components = None,
    coordinates: Annotated[bool, Option("--coordinates", help="Print each word's rotated coordinates.")] = False,
    features: Annotated[bool, Option("--features", help="Print each feature's loadings, with --towards too.")] = False,
    out: TableOut = None,
    force: Force = False,
) -> None:
    """Rotate the components, and print their loadings."""
    if coordinates and features:
        raise UserError("--coordinates and --features are two tables. Ask for one at a time.")
    rotation = open_finished(run).rotate(towards, components, numeric)
    pieces = rotation.feature_pieces if features else rotation.loading_pieces
    print_or_save(rotation.coordinate_pieces() if coordinates else pieces(), out, force=force)
    if not coordinates:
        print_notes(rotation.summary())


@app.command()
@with_reading
def generate(
    run: RunName,
    reading: ReadingOptions,
    count: Annotated[int | None, Option(min=1, metavar="N", help="How many to make. The default is 20.")] = None,
    like: Annotated[Path | None, Option(metavar="FILE", help="Make a matched pseudoword for each word here.")] = None,
    exclude: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Never make these words. Repeat it for several lists.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Another seed gives others.")] = 0,
    out: TableOut = None,
    force: Force = False,
) -> None:
    """Print new members of a grammar's language, or pseudowords that match real words."""
    from bigkpca.prediction.generation import DEFAULT_COUNT, match_summary, matched_pseudowords, new_members

    if like and count:
        raise UserError("--like makes one pseudoword for each row, so it takes no --count.")
    if not like and reading != ReadingOptions():
        raise UserError("The options for reading a file describe that of --like, and there is none.")
    opened = open_finished(run)
    excluded = (table for file in exclude or () for table in _read_excluded(opened, file))
    if like:
        table = _read(opened, reading, like, [opened.job.lexicon.input])
        pairs = matched_pseudowords(opened, table, seed, excluded)
        print_or_save([table.with_blank_rows(pairs)], out, like, force=force)
        print_notes(match_summary(pairs))
        return
    members = new_members(opened, count, seed, excluded)
    print_or_save([members], out, force=force)
    if len(members) < (count or DEFAULT_COUNT):
        print(f"The search found only {len(members):,} new members.", file=sys.stderr)


def _read_excluded(run: "Run", file: Path) -> Iterator["Table"]:
    columns = [run.job.lexicon.input]
    try:
        source = replace(ReadingOptions().source_for(run, file, columns), encoding_key=None)
        yield from read_with_notes(source, columns)
    except MissingColumn as error:
        raise UserError(f"{error} A file for --exclude is a plain list, or a table with that column.") from None


@app.command()
@with_reading
def rank(
    run: RunName,
    reading: ReadingOptions,
    file: Annotated[Path, Argument(metavar="FILE", help="Candidate parses, one a row.")],
    out: TableOut = None,
    force: Force = False,
) -> None:
    """Print each tree's rank among the parses of its sentence."""
    opened = open_finished(run)
    table = _read(opened, reading, file, opened.task.as_grammar().ranked)
    print_or_save([table.with_blank_rows(opened.task.as_grammar().rank(opened.store, table))], out, file, force=force)


@app.command()
@with_reading
def parse(
    run: RunName,
    reading: ReadingOptions,
    file: Annotated[Path, Argument(metavar="FILE", help='One sentence a line, or a table with the column "sentence".')],
    top: Annotated[int, Option(min=1, metavar="K", help="Give the K best parses.")] = 1,
    out: TableOut = None,
    force: Force = False,
) -> None:
    """Print the best parse of each sentence."""
    opened = open_finished(run)
    table = _read(opened, reading, file, opened.task.as_grammar().parsed)
    print_or_save(opened.task.as_grammar().parse(opened.store, table, top), out, file, force=force)


def _read(run: "Run", reading: ReadingOptions, file: Path, columns: Sequence[str]) -> "Table":
    from bigkpca.lexicon.read import read_table

    table = read_table(reading.source_for(run, file, columns), columns)
    print_notes(table.notes)
    return table
