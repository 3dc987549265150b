"""Writing an output file so that it appears whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bigkpca.engine.store.documents import holds_run
from bigkpca.engine.store.files import DISK_FULL, files_at
from bigkpca.errors import UserError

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
