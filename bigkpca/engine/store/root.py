"""Recognising the root of a run."""

from bigkpca.engine.store.documents import ROOT
from bigkpca.engine.store.files import Files
from bigkpca.engine.store.ownership import SPARE

FORMAT = "bigkpca run"


def holds_run(files: Files) -> bool:
    """Say whether the root's document or its spare names the format, even if it is otherwise damaged."""
    return any(FORMAT.encode() in (files.get(key) or b"") for key in (ROOT, SPARE))
