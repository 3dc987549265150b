"""What the spelling of a symbol says about its sound."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex

_SYLLABIC, _NOT_SYLLABIC = set("\u0329\u030d"), set("\u032f\u0311")

# Rows run from close to open. Columns are front, central and back, each unrounded and then rounded.
_VOWEL_CHART = ("iyɨʉɯu", "ɪʏᵻᵿ-ʊ", "eøɘɵɤo", "--ə---", "ɛœɜɞʌɔ", "æ-ɐ---", "aɶ--ɑɒ")
_OTHER_VOWELS = "ɚɝıɩɷɿʅ" + "αεηιουω" + "аеиоуыэюяієәөүұѣ"
_VOWELS = set("".join(_VOWEL_CHART) + _OTHER_VOWELS) - {"-"}
# Vowel letters and signs of the Indic and Southeast Asian scripts, Hangul, Arabic, Hebrew, Georgian and Armenian.
_VOWEL_OF_ANOTHER_SCRIPT = regex.compile(
    r"[\p{InSC=Vowel}\p{InSC=Vowel_Independent}\p{InSC=Vowel_Dependent}\p{HST=V}\u064b-\u0650\u0652\u05b0-\u05bbაეიოუաեէըիոօ]"
)
# These look like vowels once case and diacritics are gone. Capital Y is the glide of ARPAbet and of "Yacht".
_GLIDES = ("й", "Й", "ў", "Ў", "Y")

# Columns are bilabial, labiodental, dental, alveolar, postalveolar, retroflex, alveolo-palatal, palatal, velar,
# uvular, pharyngeal and glottal, each voiceless and then voiced. A manner is (openness, nasal, lateral, airstream).
_PLACES = (0, 0.5, 2, 2.5, 3, 3.5, 3.5, 4.5, 5.5, 6, 7, 7.5)
_CONSONANT_CHART = (
    ((0, 0, 0, 0), "pb -- -- td -- ʈɖ -- cɟ kɡ qɢ ʡ- ʔ-"),
    ((0, 1, 0, 0), "-m -ɱ -- -n -- -ɳ -- -ɲ -ŋ -ɴ -- --"),
    ((0, 0, 0, 1), "-ɓ -- -- -ɗ -- -- -- -ʄ -ɠ -ʛ -- --"),
    ((0, 0, 0, 2), "ʘ- -- ǀ- ǃ- -- -- -- ǂ- -- -- -- --"),
    ((0, 0, 1, 2), "-- -- -- ǁ- -- -- -- -- -- -- -- --"),
    ((0.5, 0, 0, 0), "-- -- -- ʦʣ ʧʤ -- ʨʥ -- -- -- -- --"),
    ((1, 0, 0, 0), "ɸβ fv θð sz ʃʒ ʂʐ ɕʑ çʝ xɣ χʁ ħʕ hɦ"),
    ((1, 0, 1, 0), "-- -- -- ɬɮ -- -- -- -- -- -- -- --"),
    ((2, 0, 0, 0), "-ʙ -- -- -r -- -- -- -- -- -ʀ -- --"),
    ((2.25, 0, 0, 0), "-- -ⱱ -- -ɾ -- -ɽ -- -- -- -- -- --"),
    ((2.5, 0, 0, 0), "ʍw -ʋ -- -ɹ -- -ɻ -ɥ -j -ɰ -- -- --"),
    ((2.5, 0, 1, 0), "-- -- -- -l -- -ɭ -- -ʎ -ʟ -- -- --"),
)
_SAME_SOUND = {"g": "ɡ", "ɫ": "l", "ɚ": "ə", "ɝ": "ɜ"}
_DIACRITICS = ("ːˑ:", "\u0303", "ʰʱ", "ʲ", "ʷ", "ˠˤ", "ʼ", "˞", "\u0325\u030a", "\u0329\u030d", "\u032f\u0311")
_OTHER_SPELLING = 0.8  # Keeps two symbols apart even where the charts do not.

# A sound is its class, 0 for vowels and 1 for consonants, and then six features. One unit halves the similarity.
_SOUNDS: dict[str, tuple[float, ...]] = {
    letter: (0, height / 2, column // 2 * 0.75, column % 2, 0, 0, 0)
    for height, row in enumerate(_VOWEL_CHART)
    for column, letter in enumerate(row)
    if letter != "-"
} | {
    letter: (1, place, voiced, *manner)
    for manner, row in _CONSONANT_CHART
    for place, pair in zip(_PLACES, row.split(), strict=True)
    for voiced, letter in enumerate(pair)
    if letter != "-"
}


def characters_of(symbol: str) -> str:
    """The characters of a symbol, with Hangul syllables spelt as their letters. NFC joins them again."""
    return "".join(unicodedata.normalize("NFD", c) if "가" <= c <= "힣" else c for c in symbol)


def is_letter(symbol: str) -> bool:
    """Whether a symbol holds a letter. Stress marks, boundaries, digits and punctuation do not."""
    return any(map(_is_base, symbol))


def is_vowel(symbol: str, vowels: str | None = None) -> bool:
    """Whether a symbol is a vowel or a syllabic consonant of the IPA, or a vowel of one of the common scripts.

    A symbol of several letters, such as `aʊ` or `AH0`, goes by its first. `vowels` replaces all of that by a list,
    with spaces between its symbols or else one character each. A listed character counts with any diacritics.
    """
    characters = unicodedata.normalize("NFD", symbol)
    if vowels is not None:
        vowels = unicodedata.normalize("NFC", vowels)
        return not {symbol, *symbol, *characters}.isdisjoint(vowels.split() if " " in vowels else vowels)
    if not _SYLLABIC.isdisjoint(characters) or _VOWEL_OF_ANOTHER_SCRIPT.match(symbol):
        return True
    bases = [at for at, character in enumerate(characters) if _is_base(character)]
    if not bases or symbol.startswith(_GLIDES):
        return False
    first = characters[bases[0] : bases[1] if len(bases) > 1 else None]
    return first[0].lower() in _VOWELS and _NOT_SYLLABIC.isdisjoint(first)


@lru_cache(maxsize=65_536)
def sound_features(symbol: str) -> tuple[float, ...] | None:
    """The class and features of one IPA letter, or of an affricate or diphthong of two. None for other symbols."""
    letters = "".join(c if c in _SOUNDS else unicodedata.normalize("NFD", c) for c in symbol.lower())
    sounds = [_SOUNDS.get(_SAME_SOUND.get(letter, letter)) for letter in letters if _is_base(letter)]
    if not 1 <= len(sounds) <= 2 or sounds[0] is None or sounds[-1] is None or sounds[0][0] != sounds[-1][0]:
        return None
    onset_and_release = [feature / 2 for feature in sounds[0][1:] + sounds[-1][1:]]
    return (sounds[0][0], *onset_and_release, *(0.5 * any(mark in letters for mark in marks) for marks in _DIACRITICS))


def sound_similarities(symbols: Sequence[str]) -> np.ndarray:
    """(n_symbols, n_symbols), for distinct symbols that have `sound_features`.

    Each factor is positive semi-definite, and so is their product, whatever the symbols.
    """
    similarities = np.where(np.eye(len(symbols), dtype=bool), 1, _OTHER_SPELLING)
    for number, feature in enumerate(np.array([sound_features(symbol) for symbol in symbols]).T):
        distances = np.abs(feature[:, None] - feature)
        similarities *= 0.5**distances if number else distances == 0
    return similarities


def _is_base(character: str) -> bool:
    return character.isalpha() and unicodedata.category(character) != "Lm"
