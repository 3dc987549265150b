"""Which files an output may replace: only one that is unchanged since bigkpca wrote it, unless the user insists.

The proof is a record in the cache folder, so that outputs stay plain and nothing else appears beside them. A record is
an empty file, named for a hash of the output's path and content. If it is lost, the output counts as the user's own.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bigkpca.errors import UserError
from bigkpca.jit.cache import cache_folder
from bigkpca.prediction.output.atomic import atomic_write


def require_replaceable(out: Path, force: bool) -> Path | None:
    """Raise if writing `out` could lose the user's work. Return the record that shows it would not, if any."""
    if force or not out.is_file() or not out.stat().st_size:
        return None
    if not (record := _record(out, out)).exists():
        raise UserError(
            f"{out} exists, and is not known to be an unchanged output of bigkpca. "
            "Choose another place, or add --force to replace it."
        )
    return record


@contextmanager
def guarded_write(out: Path, force: bool, scratch: Path | None = None) -> Iterator[Path]:
    """Write as `atomic_write` does, but refuse to replace the user's own file, and record the new one.

    The old file is checked last, since the user may edit it meanwhile. Callers also check it before any long work.
    """
    with atomic_write(out, scratch) as aside:
        yield aside
        old, new = require_replaceable(out, force), _record(out, aside)
    with suppress(OSError):  # The cache folder may be read-only.
        if old:
            old.unlink(missing_ok=True)
        new.parent.mkdir(parents=True, exist_ok=True)
        new.touch()


def _record(out: Path, content: Path) -> Path:
    with content.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    return cache_folder() / "outputs" / hashlib.sha256(digest + os.fsencode(out.resolve())).hexdigest()
