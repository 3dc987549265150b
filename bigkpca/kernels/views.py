"""Kernels that show another kernel something other than the input word."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigkpca.errors import UserError
from bigkpca.kernels.algebra import DType, Kernel
from bigkpca.kernels.bags import Bags
from bigkpca.kernels.checks import require_column
from bigkpca.kernels.items import Items
from bigkpca.strings.phonology import characters_of, is_letter, is_vowel


@dataclass(frozen=True)
class _View(Kernel):
    """A kernel that applies its only child to `_seen(items)`."""

    def _seen(self, items: Items) -> Items:
        raise NotImplementedError

    def problems(self, items: Items) -> Iterator[tuple[int, str]]:
        return self.children[0].problems(self._seen(items))

    def features(self, items: Items) -> Bags:
        return self.children[0].features(self._seen(items))

    def names(self, items: Items) -> list[str]:
        return self.children[0].names(self._seen(items))

    def feature_counts(self, items: Items) -> np.ndarray:
        return self.children[0].feature_counts(self._seen(items))

    def pair_seconds(self, items: Items) -> float:
        return self.children[0].pair_seconds(self._seen(items))

    def encode(self, items: Items) -> Any:
        return self.children[0].encode(self._seen(items))

    def tile(self, a: Any, b: Any, dtype: DType) -> np.ndarray:
        return self.children[0].tile(a, b, dtype)

    def diagonal(self, a: Any) -> np.ndarray:
        return self.children[0].diagonal(a)


@dataclass(frozen=True)
class Skeleton(_View):
    """A kernel on the pattern of consonants and vowels. Symbols that are not letters, such as stress marks, stay."""

    kernel: Kernel
    vowels: str | None = None
    name = "skeleton"

    def __post_init__(self) -> None:
        if not isinstance(self.vowels, str | None):
            raise UserError('`vowels` lists symbols in quotes, as in vowels="aeiou"')

    @property
    def names_capitals(self) -> bool:
        return (self.vowels is not None and self.vowels != self.vowels.lower()) or self.kernel.names_capitals

    def _seen(self, items: Items) -> Items:
        shown = (self._shown(symbol, is_vowel(symbol, self.vowels)) for symbol in items.words.alphabet)
        return items.with_words(items.words.rewritten(shown))

    def _shown(self, symbol: str, vowel: bool) -> list[str]:
        return ["V" if vowel else "C" if is_letter(symbol) else symbol]


@dataclass(frozen=True)
class Template(Skeleton):
    """As `Skeleton`, but the vowels stay what they are."""

    name = "template"

    def _shown(self, symbol: str, vowel: bool) -> list[str]:
        return [symbol] if vowel else super()._shown(symbol, vowel)


@dataclass(frozen=True)
class Melody(Skeleton):
    """A kernel on the vowels alone."""

    name = "melody"

    def names(self, items: Items) -> list[str]:
        return [f"vowels:{name}" for name in super().names(items)]

    def _shown(self, symbol: str, vowel: bool) -> list[str]:
        return [symbol] * vowel


@dataclass(frozen=True)
class Characters(_View):
    """A kernel on single characters, so that a vowel sign is apart from the consonant that bears it."""

    kernel: Kernel
    name = "characters"

    def _seen(self, items: Items) -> Items:
        return items.with_words(items.words.rewritten(map(characters_of, items.words.alphabet)))


@dataclass(frozen=True)
class On(_View):
    """A kernel on the words or trees of another column."""

    column: str
    kernel: Kernel
    name = "on"

    def __post_init__(self) -> None:
        require_column(self.column, 'on("lemma", ngram(3))')

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.column, *self.kernel.columns)))

    def problems(self, items: Items) -> Iterator[tuple[int, str]]:
        return ((row, f'in the column "{self.column}", {message}') for row, message in super().problems(items))

    def names(self, items: Items) -> list[str]:
        return [f"{self.column}:{name}" for name in super().names(items)]

    def _seen(self, items: Items) -> Items:
        return items.on(self.column)
