"""Streams of learning events, from pyndl's event files or from a corpus."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bigkpca.lexicon.bad_rows import BadRows
from bigkpca.lexicon.read import gather_batches
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table


@dataclass(frozen=True)
class Events:
    """A batch in the file's order. `cues` and `outcomes` (n_events,) hold lists of strings, which may be empty.

    `frequency` (n_events,) says how often each event is repeated, and `lines` (n_events,) where it stands.
    `bad` has the rows that were set aside, for the caller to settle.
    """

    cues: pl.Series
    outcomes: pl.Series
    frequency: np.ndarray
    lines: np.ndarray
    bad: tuple[BadRows, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)


def read_events(source: Source, rows: int) -> Iterator[Events]:
    """Batches of at most `rows` events from a table of cues and outcomes, each joined by `_`, in bounded memory."""
    return map(events_of, gather_batches(source, ["cues", "outcomes"], rows, ["frequency"]))


def events_of(table: Table) -> Events:
    """Spaces around a cue or an outcome are not part of it."""
    counts = np.ones(len(table))
    if "frequency" in table.frame.columns:
        table, counts = table.with_numbers("frequency")
        bad, written = (counts < 0) | (counts > 2**53) | (counts % 1 != 0), table.frame["frequency"]
        table = table.set_aside(bad, lambda row: f'the frequency "{written[row]}" must be a whole number from 0 up.')
        counts = counts[~bad]
    cells = (table.frame[name].str.replace_all(r"\s+_\s*|_\s+", "_") for name in ("cues", "outcomes"))
    cues, outcomes = (joined.str.split("_").list.filter(pl.element() != "") for joined in cells)
    return Events(cues, outcomes, counts.astype(np.int64), table.lines, table.bad or ())


def read_sentences(source: Source, rows: int, column: str | None = None) -> Iterator[Events]:
    """Batches of at most `rows` sentences, none of them empty: a table's `column`, or else the lines of a text."""
    if column is None:
        source, column = replace(source, format="words"), "sentence"
    for table in gather_batches(source, [column], rows):
        yield sentence_events(table.take(table.frame[column] != ""), column)


def sentence_events(table: Table, column: str) -> Events:
    """Make each sentence an event, in which every word is both a cue and an outcome."""
    words = table.frame[column].str.extract_all(r"\S+")
    return Events(words, words, np.ones(len(table), np.int64), table.lines, table.bad or ())
