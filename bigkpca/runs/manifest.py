"""The manifest, which records what a run is and what it was asked to do."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from bigkpca.engine.store.documents import FORMAT, ROOT, Documents, holds_run
from bigkpca.engine.store.files import Files
from bigkpca.engine.store.generations import prefix_of
from bigkpca.engine.store.locking import LOCK
from bigkpca.engine.store.ownership import half_written
from bigkpca.errors import DamageError, UserError
from bigkpca.runs.migration import VERSION, migrated


@dataclass(frozen=True)
class Manifest:
    """One generation's job, lexicon and stages. storage/FORMAT.md describes its stored form."""

    asked: dict[str, Any]
    """The job as the user gave it, less its paths."""
    job: dict[str, Any]
    """The job with its defaults filled in."""
    digests: dict[str, str]
    """The digest of each column of the lexicon."""
    attachments: dict[str, str]
    """The digest of each file that came with the lexicon, by the name of the stage that copies it."""
    facts: dict[str, Any]
    stages: list[dict[str, Any]]
    notes: list[str]
    versions: dict[str, str]
    history: list[dict[str, Any]] = field(default_factory=list)
    """For each extension, the `digests` and `attachments` before it, and the digests of the rows that it `added`."""
    asked_in_full: bool = True
    """Whether `asked` also has the keys that were set to their defaults."""

    @property
    def generation(self) -> int:
        """The number of extensions that came before this manifest."""
        return len(self.history)

    @property
    def read_as(self) -> dict[str, Any]:
        """The `format` and `header` of the lexicon's file, if they are known."""
        return self.facts.get("read as", {})

    @property
    def aliases(self) -> dict[str, str]:
        """For columns that an estimator has named, what the user calls them."""
        return self.facts.get("aliases", {})

    @property
    def prefix(self) -> str:
        """The folder within the run that holds this generation's arrays and receipts."""
        return prefix_of(self.generation)

    @classmethod
    def read(cls, files: Files) -> "Manifest":
        """Read the newest generation's manifest: that of an unfinished extension, or else the published one."""
        published = cls.published(files)
        with suppress(DamageError, KeyError):
            return cls._stored(Documents(files, prefix_of(published.generation + 1)))
        return published

    @classmethod
    def published(cls, files: Files) -> "Manifest":
        """Read the manifest of the generation that is the run's result."""
        if not holds_run(files):
            raise UserError(f"{files} is not a bigkpca run.")
        return cls._stored(Documents(files))

    @classmethod
    def _stored(cls, generation: Documents) -> "Manifest":
        attributes = generation.document("")
        if (version := attributes["version"]) > VERSION:
            raise UserError(f"{generation.files} has format version {version}. Upgrade bigkpca to open it.")
        return cls(**migrated(attributes["manifest"], version))

    def write(self, files: Files) -> None:
        Documents(files, self.prefix).write_document("", self._attributes)

    def publish(self, files: Files) -> None:
        """Make this generation the run's result, in one atomic write."""
        Documents(files).write_document("", self._attributes)

    @property
    def _attributes(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION, "manifest": asdict(self)}


def require_run_or_empty(files: Files) -> None:
    """Raise unless the place is a run, or is empty but for what a run leaves when it is killed at its very start."""
    if not holds_run(files):
        for key in files.keys():  # noqa: SIM118
            if key != LOCK and half_written(key) != ROOT:
                raise UserError(f"{files} holds {key} and is not a bigkpca run. Choose a new or empty folder.")
