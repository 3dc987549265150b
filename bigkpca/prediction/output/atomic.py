"""Writing an output file so that it appears whole or not at all, and never over the user's own work.

An output replaces only a file that is unchanged since bigkpca wrote it, unless the user insists. The proof is a record
in the cache folder, so that outputs stay plain and nothing else appears beside them. A record is an empty file, named
for a hash of the output's path and content. If it is lost, the output counts as the user's own.
"""

import errno
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bigkpca.engine.store.documents import holds_run
from bigkpca.engine.store.files import DISK_FULL, files_at
from bigkpca.errors import UserError
from bigkpca.jit.cache import cache_folder

_SUFFIXES_IN_RUNS = ("", ".json")


def require_place(out: Path) -> None:
    """Raise unless `out` can name an ordinary file that is no part of a run."""
    target = out.resolve()
    if not target.parent.is_dir():
        raise UserError(f"{out}: the folder {target.parent} does not exist. Create it, or choose another --out.")
    if out.exists() and not out.is_file():
        raise UserError(f"{out} is a folder or a device. Give --out a file's name.")
    if target.suffix.lower() in _SUFFIXES_IN_RUNS and any(holds_run(files_at(folder)) for folder in target.parents):
        raise UserError(f"{out} could take the place of a run's own file. Give it another ending or folder.")


@contextmanager
def atomic_write(out: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Give a temporary path to write to, and rename it to `out` if the block ends without an error.

    The path has a folder of its own, which the block may use for other temporary files. That folder lies beside
    `out`, or in `scratch`, which must be on the same file system.
    """
    require_place(out)
    target = out.resolve()
    try:
        with tempfile.TemporaryDirectory(".partial", ".bigkpca-", scratch or target.parent, True) as folder:
            yield (aside := Path(folder, "output"))
            with aside.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, aside)
            aside.replace(target)
    except OSError as error:
        if error.errno in DISK_FULL:
            advice = "Free some space, or choose another --out."
        elif error.errno == errno.EIO or ".partial" in str(error.filename):
            advice = "Close the file if another program has it open, or choose another --out."
        else:
            raise  # The block failed to read something.
        kept = " The earlier file is unchanged." if target.exists() else ""
        raise UserError(f"{out} could not be written: {error.strerror}.{kept} {advice}") from None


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
