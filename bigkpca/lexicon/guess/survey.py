"""What each column of a table seems to hold."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Literal

import polars as pl
from rapidfuzz.distance import Indel

from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import split_parts

Kind = Literal["constant", "split", "number", "code", "tree", "category", "text"]
Symbols = Literal["letters", "spaces", "ipa"]
Relation = Literal["marked", "class", "form", "rewritten"]

FREQUENCY = re.compile(r"fre[qk]|count|token|weight|occurrence", re.IGNORECASE)
NUMBER = r"^[-+]?\d[\d.,]*([eE][-+]?\d+)?$"
ALIKE = 0.55
"""Forms of one word have at least this similarity, on average."""
MAX_CODES = 12
"""A column of so few different numbers holds classes."""
MISSING = ["", "NA", "NaN", "nan"]
_SAMPLE = 2000
_PHONETIC = r"[ˈˌːʰʷʲʃʒʁʔŋɾɹθəɪʊ\u0361]"


@dataclass(frozen=True)
class Survey:
    """What a sample of a table's rows shows of its columns, and of the relations between them."""

    frame: pl.DataFrame
    known_symbols: Mapping[str, Symbols] = field(default_factory=dict)
    """The symbols of the columns for which the file's format settles them."""

    @cached_property
    def rows(self) -> pl.DataFrame:
        return self.frame.gather_every(1 + len(self.frame) // _SAMPLE)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: _kind(column) for column in self.rows}

    def named(self, *kinds: Kind) -> list[str]:
        """The columns of these kinds, in the table's order."""
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def cells(self, name: str) -> pl.Series:
        return self.rows[name].filter(self.rows[name] != "")

    def symbols(self, name: str) -> Symbols:
        words, known = self.cells(name), self.known_symbols.get(name)
        if known and (known != "spaces" or words.str.contains(" ").any()):
            return known
        if are_phones(words):
            return "spaces"
        return "ipa" if most(words.str.contains(_PHONETIC)) else "letters"

    def holds_sentences(self, name: str) -> bool:
        return (
            self.kinds[name] != "tree"
            and self.symbols(name) != "spaces"
            and most(self.cells(name).str.count_matches(" ") > 2)
        )

    def relation(self, word: str, target: str) -> Relation | None:
        """Tell whether `target` is `word` with marks added, its class, another form of it, or a transcription."""
        pairs = self.rows.filter((self.rows[word] != "") & (self.rows[target] != ""))
        if pairs.is_empty() or pairs[word].equals(pairs[target]):
            return None
        comparable = (self.symbols(word) == "spaces") == (self.symbols(target) == "spaces")
        comparable &= "tree" not in (self.kinds[word], self.kinds[target])
        if comparable:
            plain, marked = (Spelling(self.symbols(word)).split(pairs[name].to_list()) for name in (word, target))
            marks = {mark for mark in marked.counts().keys() - plain.counts().keys() if not _is_small_letter(mark)}
            if marks and fmean(a == b for a, b in zip(plain, marked.without(marks), strict=True)) > 0.9:
                return "marked"
        if self.kinds[target] in ("category", "code"):
            return "class"
        alike = comparable and self.similarity(word, target) > ALIKE
        spoken = [self.cells(name).str.contains(_PHONETIC).sum() / len(self.cells(name)) for name in (word, target)]
        if alike and not min(spoken) < 0.01 < 0.2 < max(spoken):
            return "form"
        return "rewritten" if alike or self._spells(word, target, pairs) else None

    def _spells(self, word: str, target: str, pairs: pl.DataFrame) -> bool:
        """Whether a word's first or last symbol predicts its target's, as in a transcription but not in a gloss."""
        if "tree" in (self.kinds[word], self.kinds[target]) or self.holds_sentences(target):
            return False
        spelt = [Spelling(self.symbols(name)).split(pairs[name].to_list()) for name in (word, target)]
        # In the first part of a sorted list, all words begin alike.
        return any(_predicts(*([each[end] for each in words if each] for words in spelt)) for end in (0, -1))

    def is_length(self, name: str, word: str) -> bool:
        """Whether a column counts a word's letters, phones or syllables, and so is no class."""
        return self.kinds[name] == "code" and grows_with(
            self.rows[name].cast(pl.Float64, strict=False), self.rows[word]
        )

    def similarity(self, a: str, b: str) -> float:
        """The mean normalized Indel similarity of two columns, over the rows in which both are filled."""
        pairs = zip(self.rows[a], self.rows[b], strict=True)
        return fmean([Indel.normalized_similarity(*pair) for pair in pairs if all(pair)] or [0])


def most(found: pl.Series) -> bool:
    return 2 * found.sum() > len(found)


def sample_of(lines: pl.Series) -> pl.Series:
    """The first lines, and some from all the rest."""
    return pl.concat([lines[:100], lines[100:].gather_every(1 + len(lines) // _SAMPLE)])


def phone_sizes(pieces: pl.Series) -> pl.Series:
    """Lengths without diacritics, and without the tones and tags that follow a phone, as in a˥˩, AH0 and a_T1."""
    return pieces.str.replace(r"(\pL\S*?)(_\S+|\d+)$", "$1").str.count_matches(r"[^\p{M}\p{Lm}˥-˩]")


def are_phones(cells: pl.Series) -> bool:
    """Whether most cells are several short pieces with spaces between them."""
    pieces = cells.str.extract_all(r"\S+")
    samples = pieces.list.first(), pieces.explode()
    return most(pieces.list.len() > 1) and all(fmean(phone_sizes(each.drop_nulls())) < 2.5 for each in samples)


def grows_with(numbers: pl.Series, words: pl.Series) -> bool:
    """Whether the numbers are closely correlated with the words' lengths."""
    correlation = pl.select(pl.corr(pl.lit(numbers), pl.lit(words.str.len_chars()))).item()
    return correlation is not None and correlation > 0.7


def _is_small_letter(symbol: str) -> bool:
    return unicodedata.category(symbol[0]) == "Ll"


def _predicts(ones: list[str], others: list[str]) -> bool:
    """Whether the symbols `ones` predict the `others` far better than chance.

    Each row is predicted from the last earlier row with the same symbol, so a large alphabet cannot inflate the score.
    """
    last, guessed = dict[str, str](), []
    for one, other in zip(ones, others, strict=False):
        guessed += [last[one] == other] if one in last else []
        last[one] = other
    chance = sum(count**2 for count in Counter(others).values()) / max(len(others), 1) ** 2
    return len(guessed) >= 5 and fmean(guessed) > chance + 0.4 * (1 - chance) + 1e-9


def _kind(column: pl.Series) -> Kind:
    cells = column.filter(column != "")
    if (distinct := cells.n_unique()) < min(2, len(column)):
        return "constant"
    training, development, test = split_parts(cells)
    if distinct <= MAX_CODES and training.any() and (development | test).any():
        return "split"
    if (cells.str.contains(NUMBER) | cells.is_in(MISSING)).all():
        return "code" if distinct <= MAX_CODES and not FREQUENCY.search(column.name) else "number"
    if most(cells.str.contains(r"^\(.*\(.*\)$")):
        return "tree"
    return "category" if distinct <= max(3, len(cells) / 3) else "text"
