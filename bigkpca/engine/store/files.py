"""Where a run's bytes live."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from bigkpca.engine.store.locking import LOCK, in_use
from bigkpca.errors import UserError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Files(Protocol):
    """Bytes by key. A key is a relative path with forward slashes. `str` names the place in messages."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None:
        """Write a file atomically. It is durable on return."""

    def delete(self, *keys: str) -> None:
        """Remove just these keys, if they exist, or raise `UserError`."""

    def keys(self, prefix: str = "") -> Iterator[str]:
        """All keys below a prefix, in any order."""

    def lock(self) -> AbstractContextManager[None]:
        """Be the run's only driver, or raise `UserError`."""

    def free_bytes(self) -> float: ...


def files_at(location: str | Path) -> Files:
    if str(location).startswith("s3://"):
        from bigkpca.engine.store.bucket import Bucket

        return Bucket(str(location))
    if "://" in str(location):
        raise UserError(f'A run lives in a folder or at an s3:// address, not at "{location}".')
    return Folder(Path(location).absolute(), str(location))


def unsynced(files: Files) -> Files:
    """The same files, written without waiting for the disk. For what can be computed again after a power cut."""
    return replace(files, synced=False) if isinstance(files, Folder) else files


@dataclass(frozen=True)
class Folder:
    path: Path
    label: str = field(compare=False)
    synced: bool = field(default=True, compare=False)

    def __str__(self) -> str:
        return self.label

    def get(self, key: str) -> bytes | None:
        try:
            return (self.path / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def put(self, key: str, data: bytes) -> None:
        with self._writing():
            self._put(self.path / key, data)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in DISK_FULL:
                raise UserError(f"{self}: {error.strerror}. Free some space, and repeat the command.") from None
            if error.errno in _READ_ONLY:
                raise UserError(f"{self} cannot be written: {error.strerror}. Work on a copy elsewhere.") from None
            raise

    def _put(self, path: Path, data: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                file.write(data)
                if self.synced:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        if self.synced and os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def delete(self, *keys: str) -> None:
        failures = []
        for key in keys:
            try:
                (self.path / key).unlink()
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                failures.append(f"{key}: {error.strerror}")
        emptied = {folder for key in keys for folder in Path(key).parents[:-1]}
        for folder in sorted(emptied, reverse=True):
            with suppress(OSError):  # It holds other files, or is a link to another disk.
                (self.path / folder).rmdir()
        if failures:
            others = f", nor {len(failures) - 1:,} more files" if failures[1:] else ""
            raise UserError(f"{self}: could not delete {failures[0]}{others}. Mend that, and repeat the command.")

    def keys(self, prefix: str = "") -> Iterator[str]:
        if self.path.is_file():
            raise UserError(f"{self} is a file, and a run is a folder")
        for folder, _, names in os.walk(self.path / prefix):
            base = Path(folder).relative_to(self.path).as_posix()
            yield from (name if base == "." else f"{base}/{name}" for name in names)

    @contextmanager
    def lock(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / LOCK, timeout=0, fallback_to_soft=False)
        try:
            with self._writing():
                lock.acquire()
        except Timeout:
            raise in_use(self) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            if os.environ.get("BIGKPCA_NO_LOCK") != "1":
                raise UserError(
                    f"{self} is on a file system without locks, so two drivers could start on it together. Choose "
                    "another place, or set BIGKPCA_NO_LOCK=1 and take care to start only one."
                ) from None
        try:
            yield
        finally:
            lock.release()

    def free_bytes(self) -> float:
        return shutil.disk_usage(next(path for path in (self.path, *self.path.parents) if path.exists())).free


class Memory:
    """A run that lasts as long as the object."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}

    def __str__(self) -> str:
        return "memory"

    def get(self, key: str) -> bytes | None:
        return self.contents.get(key)

    def put(self, key: str, data: bytes) -> None:
        self.contents[key] = data

    def delete(self, *keys: str) -> None:
        for key in keys:
            self.contents.pop(key, None)

    def keys(self, prefix: str = "") -> Iterator[str]:
        return (key for key in list(self.contents) if not prefix or key.startswith(f"{prefix}/"))

    def lock(self) -> AbstractContextManager[None]:
        return nullcontext()

    def free_bytes(self) -> float:
        import psutil

        return psutil.virtual_memory().available / 2


class Overlay(Memory):
    """Reads fall through to other files, which are never changed."""

    def __init__(self, below: Files) -> None:
        super().__init__()
        self.below = below

    def __str__(self) -> str:
        return str(self.below)

    def get(self, key: str) -> bytes | None:
        return super().get(key) or self.below.get(key)


def in_memory(files: Files, key: str) -> bool:
    """Whether this process holds the file itself, so that nobody else can have changed it."""
    if isinstance(files, Overlay) and key not in files.contents:
        return in_memory(files.below, key)
    return isinstance(files, Memory)
