"""Checking what is read against the receipts.

A file's own checksum shows that it is whole. Only a receipt shows that it is the file which belongs under its key.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from uuid import uuid4

from bigkpca.engine.stages.receipts import Receipts
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.documents import Documents, has_checksum
from bigkpca.engine.store.files import Files, in_memory
from bigkpca.engine.store.ownership import array_of

Parts = tuple[str, range]
"""A stage's name, and some of its parts."""


@dataclass
class _Known:
    """What one process has found out so far."""

    loaded: set[Parts] = field(default_factory=set)
    checksums: dict[str, int] = field(default_factory=dict)
    endings: dict[str, bytes] = field(default_factory=dict)
    """The last four bytes of each chunk that has agreed with its receipt. They are the chunk's own checksum."""


@lru_cache(maxsize=8)
def _known(token: str) -> _Known:
    return _Known()


@dataclass(frozen=True)
class ReceiptCheck:
    """Tells whether a file agrees with the receipts of some parts. One that they do not list passes.

    Receipts are read when they are first needed. The check is small enough to send to workers, and within each
    process its copies share what they have read.
    """

    prefix: str
    parts: tuple[Parts, ...] = ()
    token: str = field(default_factory=lambda: uuid4().hex)

    def including(self, stage: str, parts: range) -> "ReceiptCheck":
        return replace(self, parts=(*self.parts, (stage, parts)))

    def __call__(self, files: Files, key: str, data: bytes) -> bool:
        known = _known(self.token)
        # The reader checks each chunk against its ending, so later passes need no second checksum of all its bytes.
        if in_memory(files, key) or known.endings.get(key) == data[-4:]:
            return True
        # A repair may have written new receipts since these were read, so a mismatch is tried with fresh ones.
        agrees = self._agrees(known, files, key, data) or self._agrees(_Known(), files, key, data)
        if agrees and array_of(key):
            known.endings[key] = data[-4:]
        return agrees

    def _agrees(self, known: _Known, files: Files, key: str, data: bytes) -> bool:
        for stage, numbers in self.parts:
            if key not in known.checksums and (stage, numbers) not in known.loaded:
                receipts = Receipts(Documents(files, self.prefix), stage)
                for number in numbers:
                    known.checksums.update(receipts.files(number))
                known.loaded.add((stage, numbers))
        return key not in known.checksums or has_checksum(data, known.checksums[key])


def with_receipts(store: Store, stages: Iterable[dict[str, Any]]) -> Store:
    """The store with a check against a manifest's stages. Tiles are many, so `with_receipt` is for those."""
    parts = tuple((stage["name"], range(stage["total"])) for stage in stages if not stage["disposable"])
    return replace(store, check=ReceiptCheck(store.prefix, parts))


def with_receipt(store: Store, stage: str, part: int) -> Store:
    """The store with its check narrowed to one part, whose receipt is then the only one to be read."""
    check = store.check if isinstance(store.check, ReceiptCheck) else ReceiptCheck(store.prefix)
    return replace(store, check=replace(check, parts=((stage, range(part, part + 1)),)))
