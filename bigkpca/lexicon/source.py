"""Where a lexicon comes from."""

import math
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """A file or folder and how to read it. `sheet` is a workbook's sheet, by name or counted from 1."""

    path: Path
    format: str = "auto"
    encoding: str = "utf-8"
    sheet: str | int | None = None
    header: tuple[str, ...] = ()
    """The names of the columns, for a table whose first row is an entry."""
    aliases: tuple[tuple[str, str], ...] = ()
    """Pairs of a wanted column and the name that it has in this file."""
    gaps: tuple[str, ...] = ()
    """Wanted columns that the file may lack, and that are then read as empty."""
    skip_bad_rows: bool = False
    """Whether to leave out bad rows. This replaces the job's key for a file that no job names."""
    encoding_key: str | None = "[lexicon], or the option --encoding"
    """Where the user can name an encoding, if anywhere."""
    errors: str = "strict"
    """What becomes of bytes that do not decode, as for `open`."""
    memory: float = math.inf
    """The limit of the process that reads it."""

    @property
    def suffix(self) -> str:
        """The file's extension in lower case, ignoring a final `.gz`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix
