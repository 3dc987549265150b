"""What a run knows of its lexicon, in order to read questions as the lexicon would have put them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import polars as pl

from bigkpca.job.keys import Job, LexiconKeys
from bigkpca.kernels.expression import parse_kernel
from bigkpca.preprocessing.alphabet import Alphabet, visible
from bigkpca.preprocessing.capitals import Capitals
from bigkpca.preprocessing.case import capitals_of, listed_capitals, spells_words
from bigkpca.preprocessing.columns import learnt_rows
from bigkpca.preprocessing.lexicon import notations_of
from bigkpca.preprocessing.paradigms import citations, roles
from bigkpca.preprocessing.values import Match, Values
from bigkpca.schema import UNKNOWN

_MAX_STORED = 5000
"""Symbols, values and names. More would slow down every opening of the run, so they are found again when needed."""


@dataclass(frozen=True)
class Reading:
    """Rows as the model is to see them. The rest says, by row number, what in them training never saw."""

    frame: pl.DataFrame
    symbols: dict[int, list[str]]
    values: dict[str, dict[int, Match]]

    def unknown(self) -> pl.Series:
        """For each row, its unknown symbols and then its unknown values as `column=value`, set apart by spaces."""
        found = {row: [s.replace(" ", "␣") for s in symbols] for row, symbols in self.symbols.items()}
        for column, matches in self.values.items():
            for row, match in matches.items():
                found.setdefault(row, []).extend(f"{column}={value}" for value in match.unknown)
        texts = [visible(" ".join(found[row])) if row in found else "" for row in range(len(self.frame))]
        return UNKNOWN.of(texts)


@dataclass(frozen=True)
class InputNormalizer:
    capitals: Capitals = field(default_factory=Capitals)
    alphabet: Alphabet | None = None
    values: Mapping[str, Values] = field(default_factory=dict)

    @classmethod
    def of(cls, job: Job, lexicon: pl.DataFrame) -> "InputNormalizer":
        """Study the rows that a model learns from, as the run keeps them."""
        if job.ndl.source != "lexicon":
            return cls()
        keys = job.lexicon
        rows = learnt_rows(pl.concat([lexicon, citations(lexicon, keys)]) if keys.citation else lexicon)
        alphabet = Alphabet.of(rows[keys.input], keys.symbols == "spaces") if spells_words(job, lexicon) else None
        categories = category_columns(job, filter(None, [job.model.kernel]))
        values = {column: _values(job, rows, column, separator) for column, separator in categories.items()}
        return cls(capitals_of(job, lexicon), alphabet, values)

    def for_dictionary(self, job: Job, lexicon: pl.DataFrame) -> "InputNormalizer":
        """Add what a model needs that answers listed words from the lexicon and copes with stray characters."""
        capitals = replace(self.capitals, listed=listed_capitals(self.capitals, job, lexicon))
        return replace(
            self, capitals=capitals, alphabet=self.alphabet and replace(self.alphabet, takes_non_letters=True)
        )

    def fact(self) -> dict[str, Any] | None:
        lists = [self.alphabet.symbols if self.alphabet else (), *(values.values for values in self.values.values())]
        return (
            asdict(self) if sum(map(len, [*lists, self.capitals.names, self.capitals.listed])) <= _MAX_STORED else None
        )

    @classmethod
    def from_fact(cls, fact: Mapping[str, Any]) -> "InputNormalizer":
        values = {column: Values(**keys) for column, keys in fact["values"].items()}
        return cls(Capitals(**fact["capitals"]), fact["alphabet"] and Alphabet(**fact["alphabet"]), values)

    def read(self, frame: pl.DataFrame, keys: LexiconKeys) -> Reading:
        """Whichever of the columns the frame has."""
        columns, strangers, unknown = [], {}, {}
        if keys.input in frame.columns:
            words = self.capitals.recast(frame[keys.input])
            strangers = self.alphabet.strangers(words) if self.alphabet else {}
            columns.append(self._mended(words, strangers))
            if keys.target in frame.columns and self.capitals.follow:
                columns.append(self.capitals.targets(frame[keys.target], words))
        for column in (column for column in self.values if column in frame.columns):
            cells, values = frame[column].to_list(), self.values[column]
            matches = {cell: values.match(cell) for cell in set(cells)}
            columns.append(pl.Series(column, [matches[cell].value for cell in cells], pl.String))
            unknown[column] = {row: matches[cell] for row, cell in enumerate(cells) if matches[cell].unknown}
        return Reading(frame.with_columns(columns), strangers, unknown)

    def _mended(self, words: pl.Series, strangers: Mapping[int, Sequence[str]]) -> pl.Series:
        if not strangers or self.alphabet is None:
            return words
        texts = words.to_list()
        for row, symbols in strangers.items():
            texts[row] = self.alphabet.mended(texts[row], symbols)
        return pl.Series(words.name, texts, pl.String)


def _values(job: Job, rows: pl.DataFrame, column: str, separator: str | None) -> Values:
    notations = notations_of(job.lexicon)
    separator = separator or (job.ldl.separator if notations.flat and column in job.lexicon.meaning else None)
    notation = notations.cut_at(separator) if separator else notations[column]
    whole = job.task == "ldl" and not (separator or job.ldl.separator)
    return Values.of(rows[column], rows[job.lexicon.input], notation, whole)


def category_columns(job: Job, kernel_texts: Iterable[str]) -> dict[str, str | None]:
    """Find the inputs that the kernels read neither as words nor as numbers, each with any separator that they name."""
    keys, kernels = job.lexicon, list(map(parse_kernel, kernel_texts))
    if job.task == "paradigms":
        return {roles(keys)[1]: None}
    text, found = " ".join(map(str, kernels)), dict[str, str | None]()
    read = [column for kernel in kernels for column in kernel.columns]
    inputs = keys.meaning if job.task == "ldl" else [*keys.given, *read]
    for column in (column for column in inputs if column != keys.input):
        named = rf"""\(["']{re.escape(column)}["']"""
        if bundle := re.search(rf"""bundle{named}(?:, separator=["'](.+?)["'])?""", text):
            found[column] = bundle[1]
        elif column not in read or re.search(f"column{named}", text):
            found[column] = None
    return found
