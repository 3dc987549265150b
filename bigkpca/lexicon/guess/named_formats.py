"""What a named format says of its columns, so that nothing need be guessed from their cells."""

from collections.abc import Sequence

from bigkpca.lexicon.guess.survey import Symbols

Direction = tuple[str, str]
"""The input and the target."""

_PRONOUNCING: dict[str, Direction | None] = {"transduce": ("word", "phones")}
_INFLECTING = {"paradigms": None, "inflect": ("lemma", "form"), "transduce": ("lemma", "form")}
_DIRECTIONS: dict[str, dict[str, Direction | None]] = {
    "aligner": _PRONOUNCING,
    "wikipron": _PRONOUNCING,
    "cmudict": {"markup": ("phones", "stress"), "transduce": ("word", "transcription")},
    "festival": {"markup": ("phones", "syllables"), **_PRONOUNCING},
    "hyphenated": {"markup": ("word", "hyphenated")},
    "unimorph": _INFLECTING,
    "sigmorphon": _INFLECTING,
    "conllu": _INFLECTING,
}
_PHONES = ("phones", "syllables", "stress", "both", "plural_phones", "past_phones", "phon_form")


def directions(
    format: str, columns: Sequence[str], word: str | None, target: str | None
) -> dict[str, Direction | None]:
    """The format's usual tasks, likeliest first, as far as they agree with the columns that the user has named."""
    usual = _DIRECTIONS.get(format, {})
    if is_cldf(columns):
        usual = {"embed": None} if not target else {}
        usual |= {"transduce": ("Form", "Segments")} if "Segments" in columns and word != "Segments" else {}
    found: dict[str, Direction | None] = {}
    for task, pair in usual.items():
        if pair is None:
            found[task] = None
            continue
        for a, b in [pair] if task == "markup" else [pair, pair[::-1]]:
            if word in (None, a) and target in (None, b):
                found.setdefault(task, (a, b))
    return found


def column_symbols(format: str, columns: Sequence[str]) -> dict[str, Symbols]:
    """How the format's columns divide into symbols, where it says so."""
    if is_cldf(columns):
        return {"Segments": "spaces"}
    if format in ("table", "xlsx", "parquet", "words"):
        return {}
    phones = (*_PHONES, "transcription") if format == "cmudict" else _PHONES
    spelt: dict[str, Symbols] = {"word": "letters"} if "phones" in columns else {}
    return spelt | dict.fromkeys(phones, "spaces")


def is_cldf(columns: Sequence[str]) -> bool:
    """Whether these are the columns that the forms table of a CLDF word list must have."""
    return {"ID", "Language_ID", "Parameter_ID", "Form"} <= set(columns)
