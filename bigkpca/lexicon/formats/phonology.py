"""The columns that every pronouncing lexicon shares."""

import polars as pl


def phonology(both: pl.Expr) -> dict[str, pl.Expr]:
    """The inputs and targets of markup jobs, from phones with `.` between syllables and `'` before stressed ones."""

    def without(marks: str) -> pl.Expr:
        return both.str.replace_all(f"[{marks}] ", "")

    return {"phones": without(".'"), "syllables": without("'"), "stress": without("."), "both": both}


def single_spaced(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
