"""Which parts are done. A part's receipt is written last, and holds the checksum of each file that the part wrote."""

from collections.abc import Iterator
from dataclasses import dataclass

from bigkpca.store.documents import Documents, checksum, seal, unseal


@dataclass(frozen=True)
class Receipts:
    store: Documents
    stage: str

    @property
    def _folder(self) -> str:
        return f"{self.store.prefix}control/receipts/{self.stage}"

    def key(self, part: int) -> str:
        return f"{self._folder}/{part // 1000}/{part}"

    def done(self) -> Iterator[int]:
        names = (key.rpartition("/")[2] for key in self.store.files.keys(self._folder))
        return (int(name) for name in names if name.isdigit())

    def has(self, part: int) -> bool:
        return self.store.files.get(self.key(part)) is not None

    def cleaned(self) -> bool:
        """Whether nothing is left of a stage whose output is the node of its own name."""
        return next(self.done(), None) is None and not any(self.store.files.keys(self.store.prefix + self.stage))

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
        return [key for key, expected in files.items() if checksum(self.store.files.get(key) or b"") != expected]

    def forget(self, part: int | None = None) -> None:
        """Mark one part, or the whole stage, as not done."""
        self.store.files.delete(self._folder if part is None else self.key(part))
