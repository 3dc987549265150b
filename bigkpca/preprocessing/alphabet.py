"""The symbols that training saw, and the repair of words that have others."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import regex

from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.tokens import tokenized
from bigkpca.strings.phonology import characters_of

# The characters of each group are typed for one another: in the IPA, as punctuation, and in Latin and Cyrillic.
_LOOK_ALIKES = (
    *("ɡg", "ː:꞉∶", "'’ʼˈ‘ʹ′´", "ʻ‘'", "əǝә", "ɛεԑ", "ɑα", "ɣγ", "ɸφ", "ǃ!", "ǀ|", "ðẟ", "\u0361\u035c"),
    *("-‐‑–", " \u00a0\u202f", "șş", "țţ", "یي", "کك"),
    *("aа", "eе", "oо", "pр", "cс", "xх", "yу", "iі", "jј", "ëё", "ïї"),
)
_MAX_MEAN_PHONE_LENGTH = 3  # Spaced symbols that are longer than this are words, and not phones.
_MAX_NON_LETTERS = 0.3  # Of a word's characters. Spaces between all of its letters make a larger share.

INVISIBLE = regex.compile(r"[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]")
# Unicode counts the apostrophe ʼ among the letters.
NON_LETTER = regex.compile(rf"[^\p{{L}}\p{{M}}]|ʼ|{INVISIBLE.pattern}")
_UNREADABLE = regex.compile(rf"(?! )\p{{Z}}|{INVISIBLE.pattern}")


def visible(text: str) -> str:
    """Write each invisible character, and each space but the usual one, as its code point, such as U+200B."""
    return _UNREADABLE.sub(lambda found: f"U+{ord(found[0]):04X}", text)


@dataclass(frozen=True)
class Alphabet:
    """The known symbols: whole symbols if words are `spaced`, and otherwise characters."""

    symbols: Sequence[str]
    spaced: bool
    closed: bool
    """Whether a new word should hardly ever bring a new symbol. It often does in Chinese, or in sentences."""
    takes_non_letters: bool = False
    """Whether the model drops or copies the spaces and punctuation that training never saw."""

    @classmethod
    def of(cls, rows: Blocks, column: str, spaced: bool) -> "Alphabet":
        """Collect the symbols. The alphabet is `closed` if few occur only once, as in the Good-Turing estimate."""
        counts = Counter[str]()
        for words in rows.series(column):
            # A word adds nothing if each of its characters has occurred twice already.
            common = "".join(rf"\x{{{ord(s):x}}}" for s, count in counts.items() if count > 1 and len(s) == 1)
            telling = words.filter(words.str.contains(f"[^{common}]")) if common and not spaced else words
            for token, count in tokenized(telling, spaced).counts().items():
                for symbol in [token] if spaced else characters_of(token):
                    counts[symbol] += count
        once = sum(count == 1 for count in counts.values())
        return cls(sorted(counts), spaced, bool(once <= 0.1 * len(rows)))

    def unknown_symbols(self, words: pl.Series) -> dict[int, list[str]]:
        """Map each row that has unknown symbols to the distinct ones that it has."""
        texts = words.to_list()
        every = set(" ".join(texts).split() if self.spaced else "".join(texts))
        if not (new := {symbol for symbol in every - self._known if not self._combines(symbol)}):
            return {}
        rows = enumerate(text.split() for text in texts) if self.spaced else enumerate(texts)
        return {row: [s for s in dict.fromkeys(word) if s in new] for row, word in rows if not new.isdisjoint(word)}

    def is_miscoded(self, word: str, unknown_symbols: Sequence[str]) -> bool:
        """Whether a word's unknown symbols suggest another coding. A few that the model takes care of do not."""
        if self.spaced or not self.takes_non_letters:
            return True
        return any(map(str.isalnum, unknown_symbols)) or sum(map(word.count, unknown_symbols)) > _MAX_NON_LETTERS * len(
            word
        )

    def look_alike(self, symbol: str) -> str | None:
        """Find the known symbol that an unknown one was probably typed for, such as ɡ for g."""
        replaced = symbol.translate(self._replacements)
        return next((s for s in (replaced, *self._in_own_case(replaced)) if s in self._known), None)

    def repaired(self, word: str, unknown_symbols: Sequence[str]) -> str:
        """Replace look-alikes among a word's unknown symbols, and put missing spaces between known phones."""
        symbols = word.split() if self.spaced else word
        read = [(self.look_alike(symbol) or symbol) if symbol in unknown_symbols else symbol for symbol in symbols]
        if not self.spaced:
            return unicodedata.normalize("NFC", "".join(read))
        return " ".join(self.divided(word) or read)

    def divided(self, word: str) -> list[str] | None:
        """Split a word without spaces into known phones, longest match first, or return None if that fails."""
        if not self.spaced or " " in word or self._phones is None:
            return None
        phones = self._phones.findall(word := word.translate(self._replacements))
        return phones if "".join(phones) == word and len(phones) > 1 else None

    def _combines(self, symbol: str) -> bool:
        """Whether a character is composed of a known letter and known diacritics."""
        return not self.spaced and self._known.issuperset(unicodedata.normalize("NFD", symbol))

    def _in_own_case(self, symbol: str) -> list[str]:
        """Offer the symbol in capitals if all known phones are, as in ARPAbet."""
        return [symbol.upper()] if self.spaced and self._all_capitals else []

    @cached_property
    def _all_capitals(self) -> bool:
        return "".join(self.symbols).isupper()

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.symbols)

    @cached_property
    def _replacements(self) -> dict[int, str]:
        seen = set("".join(self.symbols))
        pairs = ((new, old) for group in _LOOK_ALIKES for new in group for old in group if old in seen)
        return {ord(new): old for new, old in reversed(list(pairs)) if new not in seen}

    @cached_property
    def _phones(self) -> re.Pattern[str] | None:
        if sum(map(len, self.symbols)) > _MAX_MEAN_PHONE_LENGTH * len(self.symbols):
            return None
        return re.compile("|".join(map(re.escape, sorted(self.symbols, key=len, reverse=True))))
