"""What a named format says of its columns, so that nothing need be guessed from their cells."""

from collections.abc import Sequence

from bigkpca.lexicon.guess.survey import Symbols

INFLECTION_FORMATS = ("unimorph", "sigmorphon", "conllu")
"""The formats whose rows have a `lemma`, a `form` and its `features`."""
_PHONES = ("phones", "syllables", "stress", "both", "plural_phones", "past_phones", "phon_form")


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
