"""The root of a run: what it is, and what it was asked to do."""

from dataclasses import asdict, dataclass
from typing import Any

from bigkpca.errors import UserError
from bigkpca.store.documents import Documents
from bigkpca.store.files import LOCK, PARTIAL, Files

FORMAT = "bigkpca run"
VERSION = 1


@dataclass(frozen=True)
class Manifest:
    asked: dict[str, Any]
    """The job as the user gave it, less its paths."""
    job: dict[str, Any]
    """The same with its defaults filled in."""
    digests: dict[str, str]
    """Of each column of the lexicon."""
    facts: dict[str, Any]
    stages: list[dict[str, Any]]
    notes: list[str]
    versions: dict[str, str]

    @classmethod
    def read(cls, files: Files) -> "Manifest":
        if not holds_run(files):
            raise UserError(f"{files} is not a bigkpca run.")
        attributes = Documents(files).document("")
        if attributes["version"] > VERSION:
            raise UserError(f"{files} has format version {attributes['version']}. Upgrade bigkpca to open it.")
        return cls(**attributes["manifest"])

    def write(self, files: Files) -> None:
        Documents(files).write_document("", {"format": FORMAT, "version": VERSION, "manifest": asdict(self)})


def holds_run(files: Files) -> bool:
    return FORMAT.encode() in (files.get("zarr.json") or b"")


def require_ours(files: Files) -> None:
    """Raise unless the place is a run, or is empty but for what a run leaves when it is killed at its very start."""
    if not holds_run(files):
        for key in files.keys():  # noqa: SIM118
            if key != LOCK and not (key.startswith("zarr.json.") and key.endswith(PARTIAL)):
                raise UserError(f"{files} holds {key} and is not a bigkpca run. Choose a new or empty folder.")
