"""Pronouncing dictionaries: WikiPron, CMUdict, Festival and those of aligners."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.columns import Wanted, is_usual_name
from bigkpca.lexicon.formats.aligner_lines import COMMENT, are_placeholders, split_entries
from bigkpca.lexicon.formats.delimited import read_headerless
from bigkpca.lexicon.formats.rows import phonology, selected, single_spaced, skipped, to_table, without
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.text import read_lines

_SYLLABLE = r"\( ?\( ?([^()]*?) ?\) ?(\d) ?\)"
_FESTIVAL_ENTRY = r'^\( ?"(?<word>(?:[^"\\]|\\.)*)" (?<tag>[^ ()]+|\([^()]*\)) \( ?(?<body>.*?) ?\) ?\)$'
# NLTK's copy has the variant's number as a field of its own.
_CMU_ENTRY = (
    r"^(?<word>\S+?)(?:\((?<variant>\d+)\)| (?<field>\d+))? "
    r"(?<transcription>[A-Z]{1,3}[012]?(?: [A-Z]{1,3}[012]?)*)(?: #.*)?$"
)


def read_wikipron(source: Source, wanted: Wanted) -> Iterator[Table]:
    table = read_headerless(source, ["word", "phones"])
    advice = "a WikiPron line is a word, a tab, and phones with spaces between them."
    table = _without_placeholders(table, pl.concat_str("word", "phones", separator="\t"))
    table = without(table, (pl.col("word") == "") | (pl.col("phones") == ""), advice)
    yield _words_and_phones(selected(table, "word", single_spaced(pl.col("phones"))), advice)


def read_aligner(source: Source, wanted: Wanted) -> Iterator[Table]:
    advice = 'an aligner\'s dictionary has a word, perhaps numbers, and then phones, as in "blick 1.0 b l I k".'
    table = _without_placeholders(_entry_lines(source, pl.col("text"), COMMENT), pl.col("text"))
    table = _without_unread(replace(table, data=split_entries(table.frame["text"])), advice)
    yield _words_and_phones(table, advice)


def read_cmudict(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Read CMUdict. It has no syllable boundaries, so the mark in `stress` comes just before the vowel."""
    advice = 'a CMUdict line is a word and its ARPAbet phones, such as "blick B L IH1 K".'
    table = _entry_lines(source, single_spaced(pl.col("text")), "^;;;|^##")
    table = _parse(_without_placeholders(table, pl.col("text")), _CMU_ENTRY, advice)
    columns = phonology(pl.col("transcription").str.replace_all("([A-Z]+)1", "' $1").str.replace_all("[02]", ""))
    variant = pl.coalesce("variant", "field", pl.lit(""))
    yield selected(table, "word", variant, "transcription", phones=columns["phones"], stress=columns["stress"])


def read_festival(source: Source, wanted: Wanted) -> Iterator[Table]:
    advice = 'a compiled Festival entry looks like ("bafo" nil (((b a) 1) ((f o) 0))).'
    table = _parse(_entry_lines(source, single_spaced(pl.col("text")), "^MNCL$|^;"), _FESTIVAL_ENTRY, advice)
    body = pl.col("body")
    table = without(table, ~body.str.contains(f"^({_SYLLABLE} ?)+$"), advice)
    # Tabs cannot occur any more, so they can delimit each syllable's flag.
    flagged = body.str.replace_all(f"{_SYLLABLE} ?", "\t${2}\t${1} . ").str.strip_suffix(" . ")
    marked = table.frame.select(flagged.str.replace_all("\t1\t", "' ", literal=True).str.replace_all(r"\t\d\t", ""))
    table = replace(table, data=table.frame.with_columns(both=_hide_stress(marked.to_series())))
    word = pl.col("word").str.replace_all(r"\\(.)", "$1").str.strip_chars()
    yield selected(table, word, "tag", **phonology(pl.col("both")))


def _words_and_phones(table: Table, advice: str) -> Table:
    """Drop a header, and refuse a file that has its two columns the other way round."""
    if len(table) and is_usual_name(table.frame["word"][0]) and any(map(_is_name, table.frame["phones"][0].split())):
        table = table.take(slice(1, None))
    spaces = table.frame.select(pl.col("word", "phones").str.count_matches(" ").sum())
    if spaces["word"][0] > spaces["phones"][0]:
        raise UserError(f"{table.name}: the second column does not seem to hold the phones: {advice}")
    return table


def _is_name(piece: str) -> bool:
    return len(piece) > 2 and is_usual_name(piece)


def _without_placeholders(table: Table, line: pl.Expr) -> Table:
    found = are_placeholders(table.frame.select(line).to_series())
    first = table.frame.select(single_spaced(line)).filter(found)[:1].to_series().to_list()
    notes = skipped(
        table.name, int(found.sum()), f'for silence, noise or unknown words, such as "{"".join(first)[:40]}"'
    )
    return replace(table.take(~found), notes=(*table.notes, *notes))


def _entry_lines(source: Source, text: pl.Expr, comment: str) -> Table:
    """The lines that are not comments, in the column `text`."""
    return to_table(source.path, read_lines(source).with_columns(text).filter(~pl.col("text").str.contains(comment)))


def _parse(lines: Table, pattern: str, advice: str) -> Table:
    """A column for each named group of the pattern, which every line must match."""
    return _without_unread(selected(lines, pl.col("text").str.extract_groups(pattern).struct.unnest()), advice)


def _without_unread(table: Table, advice: str) -> Table:
    return without(table, pl.col("word").is_null(), f"cannot read this line: {advice}")


def _hide_stress(marked: pl.Series) -> pl.Series:
    """Remove what gives the stress away: a vowel's digit, and the capital that tells `E1` from `e1`."""
    vowels = marked.str.extract_all(r"[^ \d]+1\b").explode().drop_nulls().unique().str.strip_suffix("1")
    for vowel in vowels:
        if vowel != vowel.lower():
            marked = marked.str.replace_all(rf"\b{pl.escape_regex(vowel)}1?\b", vowel.lower())
    return marked.str.replace_all(r"([^ \d])1\b", "$1")
