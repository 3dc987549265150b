"""Tables joined from the files of a CELEX2 disc."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.celex_files import Disc, yes_or_no
from bigkpca.lexicon.formats.rows import phonology, skipped, to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE

_FIRST = [LINE, "id", "spelling", "frequency"]


def _lemmas(disc: Disc) -> pl.DataFrame:
    rows = disc.join(disc.sounds("l"), "pl", disc.syntax(), "sl")
    return _join(rows, disc.morphology()) if disc.language == "german" else rows


def _bare_forms(disc: Disc) -> pl.DataFrame:
    return disc.join(disc.sounds("w"), "pw", disc.inflection(), "mw")


def _forms(disc: Disc) -> pl.DataFrame:
    lemmas = _lemmas(disc).drop(LINE, "transcription")
    lemmas = lemmas.rename({"id": "lemma_id", "spelling": "lemma", "frequency": "lemma_frequency"})
    return _join(_bare_forms(disc), lemmas, "lemma_id")


def _inflected(word_class: str, column: str, base: list[str], codes: list[str], disc: Disc) -> pl.DataFrame:
    """A class's lemmas, with a row for each form that has one of `codes`, if they also have a `base` form."""
    forms = _bare_forms(disc)

    def having(wanted: list[str]) -> pl.DataFrame:
        return forms.filter(pl.col("features").str.contains(f"(^|,)({'|'.join(wanted)})(,|$)"))

    targets = having(codes).join(having(base), on="lemma_id", how="semi", maintain_order="left")
    targets = targets.unique(["lemma_id", "spelling"], keep="first", maintain_order=True).select(
        pl.col("lemma_id").alias("id"),
        pl.col("spelling").alias(column),
        phonology(_marked(pl.col("transcription")))["phones"].alias(f"{column}_phones"),
    )
    return _join(_lemmas(disc).filter(pl.col("class") == word_class), targets)


def _join(rows: pl.DataFrame, more: pl.DataFrame, key: str = "id") -> pl.DataFrame:
    return rows.join(more, on=key, how="left", maintain_order="left_right")


def _marked(transcription: pl.Expr) -> pl.Expr:
    """Turn DISC into spaced phones with marks. A space ends a syllable too, and secondary stress is dropped."""
    symbols = transcription.str.replace_all('"', "", literal=True).str.strip_chars(" -").str.replace_all("[ -]+", ".")
    return symbols.str.extract_all(".").list.join(" ")


def _read(
    language: str, level: str, build: Callable[[Disc], pl.DataFrame], source: Source, wanted: Wanted
) -> Iterator[Table]:
    disc = Disc(source, language)
    rows, path = build(disc), disc.path(f"p{level}")
    spoken = rows.filter(pl.col("transcription") != "").with_columns(both=_marked(pl.col("transcription")))
    spoken = spoken.select(
        *_FIRST,
        *(column.alias(name) for name, column in phonology(pl.col("both")).items()),
        pl.exclude(*_FIRST, "both"),
        multiword=yes_or_no(pl.col("spelling").str.contains("[ -]")),
    )
    yield to_table(path, spoken, skipped(path, rows.height - spoken.height, "without a transcription"))


READERS = {
    f"celex-{language}-{name}": partial(_read, language, level, build)
    for language in ("german", "english", "dutch")
    for name, level, build in (("lemmas", "l", _lemmas), ("forms", "w", _forms))
} | {
    f"celex-{language}-{word_class}s": partial(
        _read, language, "l", partial(_inflected, word_class, column, base, codes)
    )
    for language, word_class, column, base, codes in (
        ("german", "noun", "plural", ["nS"], ["nP"]),
        ("english", "noun", "plural", ["S"], ["P"]),
        ("english", "verb", "past", ["i"], ["a1S", "a2S", "a3S", "aP"]),
    )
}
