"""Writing marks as a lexicon's targets do."""

from dataclasses import dataclass, replace
from functools import cached_property

from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling


@dataclass(frozen=True)
class Speller:
    """`joined` are the written symbols that hold a declared mark, such as `áː` or `AH0`.

    Splitting puts such a mark after its base, so only these show where it is written.
    """

    spelling: Spelling
    joined: tuple[str, ...] = ()

    @classmethod
    def of(cls, targets: Items) -> "Speller":
        spelling = targets.spelling
        written = replace(spelling, marks=()).split(targets.texts()).alphabet if spelling.marks else ()
        return cls(spelling, tuple(symbol for symbol in written if len(spelling.split_one(symbol)) > 1))

    def spell(self, symbols: list[str]) -> str:
        if not self.joined:
            return self.spelling.join(symbols)
        groups: list[tuple[str, ...]] = []
        for symbol in symbols:
            if groups and symbol in self._joining and groups[-1][0] not in self.spelling.marks:
                groups[-1] += (symbol,)
            else:
                groups.append((symbol,))
        return self.spelling.join(self._written.get(group) or "".join(group) for group in groups)

    @cached_property
    def _written(self) -> dict[tuple[str, ...], str]:
        return {tuple(self.spelling.split_one(symbol)): symbol for symbol in self.joined}

    @cached_property
    def _joining(self) -> set[str]:
        return {mark for pieces in self._written for mark in pieces[1:]}
