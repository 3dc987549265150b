"""The options that say how a command reads its file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bigkpca.cli.options import Command, option_group
from bigkpca.errors import UserError
from bigkpca.lexicon.columns import MissingColumn
from bigkpca.lexicon.source import Source

if TYPE_CHECKING:
    from bigkpca.runs.run import Run

Format = Annotated[str, Option(help="The file's format.")]
Encoding = Annotated[str, Option(help="The file's encoding.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or counted from 1.")]
Header = Annotated[str | None, Option(metavar="A,B,...", help="The names of the columns, if the file has no header.")]


@dataclass(frozen=True)
class ReadingOptions:
    format: Format = "auto"
    encoding: Encoding = "utf-8"
    sheet: Sheet = None
    header: Header = None
    column: Annotated[
        list[str] | None, Option(metavar="NAME=YOURS", help="Take the run's column NAME from the file's column YOURS.")
    ] = None

    def source(self, file: Path) -> Source:
        pairs = [text.partition("=") for text in self.column or ()]
        for pair in (pair for pair in pairs if not all(pair)):
            raise UserError(f'Write --column NAME=YOURS, as in --column plural=response, not "{"".join(pair)}".')
        sheet = int(self.sheet) if self.sheet and self.sheet.isdecimal() else self.sheet
        header = tuple(name.strip() for name in self.header.split(",")) if self.header else ()
        return Source(file, self.format, self.encoding, sheet, header, tuple((name, own) for name, _, own in pairs))

    def source_for(self, run: "Run", file: Path, columns: Sequence[str], gaps: tuple[str, ...] = ()) -> Source:
        """Describe a file that has these columns of a run, but for any `gaps`, perhaps in its lexicon's format."""
        from bigkpca.lexicon.guess.layout import like_lexicon

        return like_lexicon(replace(self.source(file), gaps=gaps), run.pipeline.manifest.read_as, columns)


def with_reading(command: Command) -> Command:
    """Give a command the options of `ReadingOptions`, and mention them where a column is missing."""

    @wraps(command)
    def advised(**arguments: Any) -> None:
        try:
            command(**arguments)
        except MissingColumn as error:
            advice = "Give --column NAME=YOURS if it has another name, or --header A,B if the file has no header."
            raise UserError(f"{error} {advice}") from None

    return option_group(ReadingOptions, "reading")(advised)
