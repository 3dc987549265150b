"""What a transducer knows of a symbol besides its identity."""

import unicodedata
from functools import lru_cache

from bigkpca.strings.phonology import is_vowel


@lru_cache(maxsize=65_536)
def counts_as_vowel(symbol: str) -> bool:
    """Accents count, since most mark a vowel's tone, stress or quality."""
    return is_vowel(symbol) or "\u0300" <= symbol[0] <= "\u036f"


@lru_cache(maxsize=65_536)
def marks_of(symbol: str) -> str:
    """A vowel's signs of tone, stress and length, such as the last character of `aː` or `AH1`."""
    characters = unicodedata.normalize("NFD", symbol) if counts_as_vowel(symbol) else ""
    return "".join(c for c in characters if unicodedata.category(c) not in ("Ll", "Lu", "Lo"))
