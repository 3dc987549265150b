"""How text divides into symbols."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Literal

import numpy as np
import polars as pl
import regex

from bigkpca.errors import UserError
from bigkpca.lexicon.tokens import tokenized
from bigkpca.lexicon.words import Words

_END = "\0"  # Ends each word, so that one call splits many.
_WORDS_AT_ONCE = 32_768  # Bounds the Python strings that are alive together.

_IPA_TAIL = r"(?:[\u035c\u0361]\p{L}|[[\p{M}\p{Lm}˞:]--[ˈˌ]])*"
_TAILS = {"letters": r"\p{M}*", "ipa": _IPA_TAIL}
_PATTERNS = {"letters": r"\X", "ipa": rf"[ˈˌ'.|‖‿\s\0]|.{_IPA_TAIL}"}
_JOINS_A_NEIGHBOUR = regex.compile(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LV}\p{GCB=LVT}]")
_JOINS_LEFT = regex.compile(rf"{_JOINS_A_NEIGHBOUR.pattern}|[\p{{M}}\p{{Lm}}˞:]")
_JOINS_RIGHT = {"letters": _JOINS_A_NEIGHBOUR, "ipa": regex.compile(r"[\u035c\u0361]")}


@dataclass(frozen=True)
class Spelling:
    """A way to divide text into symbols, and to join them again.

    `multigraphs` are single symbols. `marks` are symbols of their own even where they are written as diacritics.
    """

    symbols: Literal["letters", "spaces", "ipa"] = "letters"
    multigraphs: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()

    def split(self, texts: Sequence[str] | pl.Series) -> Words:
        """Split NFC texts. The alphabet is sorted."""
        cells = texts if isinstance(texts, pl.Series) else pl.Series(texts, dtype=pl.String)
        words = tokenized(cells, self.symbols == "spaces")
        characters = "".join(words.alphabet)
        if _END in characters:
            raise UserError("A word holds a NUL character. Is the file's `encoding` right?")
        if self.symbols == "spaces":
            # Other kinds of white space part symbols too.
            words = words.rewritten(map(str.split, words.alphabet)) if any(map(str.isspace, characters)) else words
        elif self.symbols == "ipa" or self.multigraphs or _JOINS_A_NEIGHBOUR.search(characters):
            words = self._matched_in_stretches(cells, self._may_be_inside(words))
        if self.marks:
            words = words.rewritten(map(self._detach_marks, words.alphabet))
        return words.over(sorted(words.alphabet))

    def split_one(self, text: str) -> list[str]:
        symbols = text.split() if self.symbols == "spaces" else self._pattern.findall(text)
        return [piece for symbol in symbols for piece in self._detach_marks(symbol)] if self.marks else symbols

    def join(self, symbols: Iterable[str]) -> str:
        """Spell one word as `split` would read it."""
        text = (" " if self.symbols == "spaces" else "").join(symbols)
        for mark in self.marks:
            if unicodedata.combining(mark[0]):
                text = text.replace(f" {mark}", mark)
        return unicodedata.normalize("NFC", text)

    def _may_be_inside(self, characters: Words) -> np.ndarray:
        """Mark each character that could belong to the same symbol as the one before it, (n_characters,)."""
        inner = {character for multigraph in self.multigraphs for character in multigraph[1:]}
        leftward = np.array([c in inner or bool(_JOINS_LEFT.match(c)) for c in characters.alphabet], bool)
        rightward = np.array([bool(_JOINS_RIGHT[self.symbols].match(c)) for c in characters.alphabet], bool)
        inside = leftward[characters.symbols]
        inside[1:] |= rightward[characters.symbols[:-1]]
        return inside

    def _matched_in_stretches(self, texts: pl.Series, inside: np.ndarray) -> Words:
        """Give the slow pattern each distinct stretch between certain boundaries only once, unless those are few."""
        if 2 * np.count_nonzero(inside) > len(inside):
            return self._matched(texts)
        stretches = tokenized(texts, False, inside)
        return stretches.expanded(self._matched(pl.Series(stretches.alphabet, dtype=pl.String)))

    def _matched(self, texts: pl.Series) -> Words:
        """Split texts whose symbols may have several characters, by the pattern."""
        ids: dict[str, int] = defaultdict(count().__next__)
        end, batches = ids[_END], [np.zeros(0, np.int32)]
        for start in range(0, len(texts), _WORDS_AT_ONCE):
            tokens = self._pattern.findall(texts[start : start + _WORDS_AT_ONCE].str.join(_END).item() + _END)
            batches.append(np.fromiter(map(ids.__getitem__, tokens), np.int32, len(tokens)))
        flat = np.concatenate(batches)
        ends = np.flatnonzero(flat == end)
        offsets = np.concatenate([[0], ends - np.arange(len(ends))])
        return Words(flat[flat != end] - np.int32(1), offsets, tuple(ids)[1:])

    @cached_property
    def _pattern(self) -> regex.Pattern:
        longest_first = sorted(self.multigraphs, key=len, reverse=True)
        multigraphs = [regex.escape(multigraph) + _TAILS[self.symbols] for multigraph in longest_first]
        return regex.compile("|".join([*multigraphs, _PATTERNS[self.symbols]]), regex.V1)

    def _detach_marks(self, symbol: str) -> list[str]:
        characters = unicodedata.normalize("NFD", symbol)
        base = unicodedata.normalize("NFC", "".join(c for c in characters if c not in self.marks))
        return [piece for piece in (base, *(c for c in characters if c in self.marks)) if piece]
