"""Pronouncing dictionaries: WikiPron, CMUdict and Festival."""

from collections.abc import Iterator

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats.delimited import read_headerless
from bigkpca.lexicon.formats.phonology import phonology, single_spaced
from bigkpca.lexicon.formats.rows import refuse_rows, to_table
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import LINE, read_lines

_SYLLABLE = r"\( ?\( ?([^()]*?) ?\) ?(\d) ?\)"
_FESTIVAL_ENTRY = r'^\( ?"(?<word>(?:[^"\\]|\\.)*)" (?<tag>[^ ()]+|\([^()]*\)) \( ?(?<body>.*?) ?\) ?\)$'


def read_wikipron(source: Source, wanted: Wanted) -> Iterator[Table]:
    rows, notes = read_headerless(source, ["word", "phones"])
    advice = "a WikiPron line is a word, a tab, and phones with spaces between them."
    refuse_rows(source.path, rows, (pl.col("word") == "") | (pl.col("phones") == ""), advice)
    if rows.height and (rows["word"][0].lower(), rows["phones"][0].lower()) == ("word", "phones"):
        rows = rows[1:]
    spaces = rows.select(pl.col("word", "phones").str.count_matches(" ").sum())
    if spaces["word"][0] > spaces["phones"][0]:
        raise UserError(f"{source.path}: the second column does not seem to hold the phones: {advice}")
    yield to_table(source.path, rows.with_columns(single_spaced(pl.col("phones"))), notes)


def read_cmudict(source: Source, wanted: Wanted) -> Iterator[Table]:
    """CMUdict has no syllable boundaries, so the mark in `stress` comes just before the vowel."""
    lines = read_lines(source).with_columns(single_spaced(pl.col("text")))
    rows = _parse(
        source,
        lines.filter(~pl.col("text").str.starts_with(";;;")),
        r"^(?<word>\S+?)(?:\((?<variant>\d+)\))? (?<transcription>[A-Z]{1,3}[012]?(?: [A-Z]{1,3}[012]?)*)(?: #.*)?$",
        'a CMUdict line is a word and its ARPAbet phones, such as "blick B L IH1 K".',
    )
    marked = pl.col("transcription").str.replace_all("([A-Z]+)1", "' $1").str.replace_all("[02]", "")
    columns = phonology(marked)
    yield to_table(source.path, rows.with_columns(phones=columns["phones"], stress=columns["stress"]))


def read_festival(source: Source, wanted: Wanted) -> Iterator[Table]:
    lines = read_lines(source).with_columns(single_spaced(pl.col("text")))
    advice = 'a compiled Festival entry looks like ("bafo" nil (((b a) 1) ((f o) 0))).'
    rows = _parse(source, lines.filter(~pl.col("text").str.contains("^MNCL$|^;")), _FESTIVAL_ENTRY, advice)
    body = pl.col("body")
    refuse_rows(source.path, rows, ~body.str.contains(f"^({_SYLLABLE} ?)+$"), advice)
    # Tabs cannot occur any more, so they can delimit each syllable's flag.
    flagged = body.str.replace_all(f"{_SYLLABLE} ?", "\t${2}\t${1} . ").str.strip_suffix(" . ")
    marked = rows.select(flagged.str.replace_all("\t1\t", "' ", literal=True).str.replace_all(r"\t\d\t", ""))
    rows = rows.select(
        LINE,
        pl.col("word").str.replace_all(r"\\(.)", "$1"),
        "tag",
        both=_hide_stress(marked.to_series()),
    )
    yield to_table(source.path, rows.select(LINE, "word", "tag", **phonology(pl.col("both"))))


def _parse(source: Source, lines: pl.DataFrame, pattern: str, advice: str) -> pl.DataFrame:
    """A column for each named group of the pattern. Every line must match it."""
    rows = lines.select(LINE, pl.col("text").str.extract_groups(pattern)).unnest("text")
    refuse_rows(source.path, rows, pl.col("word").is_null(), f"cannot read this line: {advice}")
    return rows


def _hide_stress(marked: pl.Series) -> pl.Series:
    """Remove what gives the stress away: a vowel's digit, and the capital that tells `E1` from `e1`."""
    vowels = marked.str.extract_all(r"[^ \d]+1\b").explode().drop_nulls().unique().str.strip_suffix("1")
    for vowel in vowels:
        if vowel != vowel.lower():
            marked = marked.str.replace_all(rf"\b{pl.escape_regex(vowel)}1?\b", vowel.lower())
    return marked.str.replace_all(r"([^ \d])1\b", "$1")
