"""Where a lexicon comes from."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """A file or folder and how to read it. `sheet` is a workbook's sheet, by name or counted from 1."""

    path: Path
    format: str = "auto"
    encoding: str = "utf-8"
    sheet: str | int | None = None

    @property
    def suffix(self) -> str:
        """The file's extension in lower case, ignoring a final `.gz`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix
