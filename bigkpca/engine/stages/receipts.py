"""Which parts are done. A part's receipt is written last, and holds the checksum of each file that the part wrote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bigkpca.engine.store.documents import Documents, has_checksum, seal, unseal
from bigkpca.engine.store.ownership import is_node_file

_RECEIPTS = "control/receipts"
_WITHIN = re.compile(r"\w[\w.-]*(/\w[\w.-]*)+")


@dataclass(frozen=True)
class Receipts:
    store: Documents
    stage: str

    @property
    def _folder(self) -> str:
        return f"{self.store.prefix}{_RECEIPTS}/{self.stage}"

    def key(self, part: int) -> str:
        return f"{self._folder}/{part // 1000}/{part}"

    def done(self) -> Iterator[int]:
        names = (key.rpartition("/")[2] for key in self.store.files.keys(self._folder))
        return (int(name) for name in names if name.isdigit())

    def has(self, part: int) -> bool:
        return self.store.files.get(self.key(part)) is not None

    def cleaned(self) -> bool:
        """Whether nothing is left of a stage whose output is the node of its own name."""
        left = self.store.files.keys(self.store.prefix + self.stage)
        return next(self.done(), None) is None and not any(map(is_node_file, left))

    def write(self, part: int, checksums: dict[str, int]) -> None:
        self.store.files.put(self.key(part), seal({"attributes": {"files": dict(sorted(checksums.items()))}}))

    def files(self, part: int) -> dict[str, int]:
        """The checksums of what a done part wrote, by key. Empty if its receipt is missing or altered."""
        receipt = unseal(self.store.files.get(self.key(part)))
        return receipt["attributes"]["files"] if receipt else {}

    def damaged(self, part: int) -> list[str]:
        """The keys of a done part that are missing or altered."""
        if (receipt := unseal(self.store.files.get(self.key(part)))) is None:
            return [self.key(part)]
        files = receipt["attributes"]["files"]
        return [key for key, expected in files.items() if not has_checksum(self.store.files.get(key), expected)]

    def forget(self, part: int | None = None) -> None:
        """Mark one part, or the whole stage, as not done."""
        self.store.files.delete(*map(self.key, self.done() if part is None else [part]))

    def written(self) -> set[str]:
        """The keys that done parts wrote. A run may come from anyone, so those that lead out of it are left out."""
        return {key for part in self.done() for key in self.files(part) if _WITHIN.fullmatch(key)}


def written_by(generation: Documents) -> set[str]:
    return set().union(*(receipts.written() for receipts in _begun(generation)))


def forget_all(generation: Documents) -> None:
    for receipts in _begun(generation):
        receipts.forget()


def _begun(generation: Documents) -> list[Receipts]:
    folder = generation.prefix + _RECEIPTS
    stages = {key.removeprefix(f"{folder}/").rsplit("/", 2)[0] for key in generation.files.keys(folder)}
    return [Receipts(generation, stage) for stage in sorted(stages)]
