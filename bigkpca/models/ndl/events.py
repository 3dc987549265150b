"""Events from an event file or a corpus, which are read in blocks and never held whole."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store
from bigkpca.errors import KeyProblem, UserError
from bigkpca.job.keys import Job
from bigkpca.kernels.sparse import Sparse
from bigkpca.lexicon.bad_rows import BadRows
from bigkpca.lexicon.events import Events, events_of, read_events, read_sentences, sentence_events
from bigkpca.lexicon.formats.choose import format_of
from bigkpca.lexicon.table import Table
from bigkpca.models.ndl.attachments import Labelled, attach
from bigkpca.models.ndl.labels import Index, flat
from bigkpca.preprocessing.lexicon import Inputs

EVENTS = "events"
OUTCOME = "#outcome"
"""A stream's lexicon lists its cues in the input column and its outcomes in this one, padded with empty cells."""
BLOCK = 1 << 16
_MAX_NAMES = 5_000_000


@dataclass
class EventCounts:
    """One pass over the file finds these totals. A row stands for as many events as its frequency.

    `entries` counts the cues of all events, and `stored` counts the cues and outcomes of all rows.
    """

    blocks: int = 0
    rows: int = 0
    events: int = 0
    entries: int = 0
    stored: int = 0
    empty: dict[str, list[int]] = field(default_factory=dict)
    """For "cues" and for "outcomes", this holds the number of rows that have none, and the first one's line."""

    def add(self, events: Events) -> None:
        self.blocks, self.rows = self.blocks + 1, self.rows + len(events)
        self.events += int(events.frequency.sum(dtype=np.float64))
        cues, outcomes = (lists.list.len().to_numpy() for lists in (events.cues, events.outcomes))
        self.entries += int(cues @ events.frequency.astype(np.float64))
        self.stored += int(cues.sum() + outcomes.sum())
        for side, sizes in (("cues", cues), ("outcomes", outcomes)):
            if len(empty := np.flatnonzero(sizes == 0)):
                self.empty.setdefault(side, [0, int(events.lines[empty[0]])])[0] += len(empty)


@dataclass(frozen=True, eq=False)
class EventStream:
    """This attachment copies the events into the run, by reading their source a second time."""

    source: str
    batches: Callable[[], Iterator[Events]]
    cues: pl.Series
    outcomes: pl.Series
    totals: EventCounts
    digest: str

    @property
    def size(self) -> int:
        return 4 * self.totals.stored + 24 * self.totals.rows

    def write(self, part: Part, name: str) -> None:
        indexes, digest = {"cues": Index(self.cues), "outcomes": Index(self.outcomes)}, hashlib.sha256()
        for number, events in enumerate(filter(len, self.batches())):
            part.progress(number / self.totals.blocks)
            digest.update(_content(events))
            part.store.write(f"{name}/{number}/frequency", events.frequency)
            for side, index in indexes.items():
                rows = index.indicators(getattr(events, side))[0]
                part.store.write(f"{name}/{number}/{side}/offsets", rows.offsets)
                part.store.write(f"{name}/{number}/{side}/columns", rows.columns)
        if digest.hexdigest() != self.digest:
            raise UserError(f"{self.source} changed while it was being read. Restore it, or choose another --out.")


def read_block(store: Store, number: int, side: str, width: int) -> Sparse:
    """Read the "cues" or the "outcomes" of a stored block of events, as ones in (n_rows, width)."""
    offsets, columns = (store.read(f"{EVENTS}/{number}/{side}/{array}") for array in ("offsets", "columns"))
    return Sparse(offsets, columns, np.ones(len(columns), np.float32), width)


def read_frequencies(store: Store, number: int) -> np.ndarray:
    return store.read(f"{EVENTS}/{number}/frequency")


def read_stream(job: Job, inputs: Inputs, start: Labelled | None) -> Table:
    """Count the events, and attach them to a table of their cues and outcomes. Those of `start` come first."""
    name = inputs.table.name if inputs.table is not None else str(inputs.source(job.lexicon).path)
    joined = r"^$|\s" if job.ndl.source == "corpus" else "^$|_"
    for label in start.rows.filter(start.rows.str.contains(joined))[:1] if start else ():
        raise KeyProblem("ndl.start", f'"{label}" cannot be a single cue of these events')
    totals, digest, bad = EventCounts(), hashlib.sha256(), list[BadRows]()
    cues = outcomes = pl.DataFrame(schema={"name": pl.String, "count": pl.Float64})
    for events in _batches(job, inputs):
        bad += events.bad
        if not len(events):
            continue
        totals.add(events)
        digest.update(_content(events))
        cues = _counted(cues, events.cues, events.frequency)
        outcomes = cues if job.ndl.source == "corpus" else _counted(outcomes, events.outcomes, events.frequency)
        if max(len(cues), len(outcomes)) > _MAX_NAMES:
            raise UserError(f"{name}: over {_MAX_NAMES:,} distinct cues or outcomes, which is the limit.")
    notes = [f"Events without {side}: {count:,}, first on line {line}." for side, (count, line) in totals.empty.items()]
    names = []
    from_start = (start.rows, start.columns) if start else (pl.Series(dtype=pl.String),) * 2
    for side, counts, known in zip(("cues", "outcomes"), (cues, outcomes), from_start, strict=True):
        kept = counts.filter(pl.col("count") >= job.ndl.min_count)["name"]
        if not len(kept):
            condition = f" that occur {job.ndl.min_count:,} times" * (job.ndl.min_count > 1)
            raise UserError(f"{name}: the events have no {side}{condition}.")
        if rare := len(counts) - len(kept):
            notes.append(f"{side.capitalize()} left out as rarer than {job.ndl.min_count:,}: {rare:,}.")
        names.append(pl.concat([known, kept]).unique(maintain_order=True))
    height = max(map(len, names))
    padded = [side.extend_constant("", height - len(side)) for side in names]
    frame = pl.DataFrame({job.lexicon.input: padded[0], OUTCOME: padded[1]})
    stream = EventStream(name, lambda: _batches(job, inputs), names[0], names[1], totals, digest.hexdigest())
    return attach(Table(name, frame, np.arange(1, height + 1), tuple(notes), bad=tuple(bad)), EVENTS, stream)


def _batches(job: Job, inputs: Inputs) -> Iterator[Events]:
    lowered = pl.element().str.to_lowercase().str.normalize("NFC")
    for events in _as_written(job, inputs):
        if job.lexicon.lowercase:
            events = replace(events, cues=events.cues.list.eval(lowered), outcomes=events.outcomes.list.eval(lowered))
        yield events


def _as_written(job: Job, inputs: Inputs) -> Iterator[Events]:
    column, corpus = job.lexicon.input, job.ndl.source == "corpus"
    if inputs.table is not None:
        table = inputs.read(job.lexicon, [column] if corpus else ["cues", "outcomes"])
        pieces = (table.take(slice(start, start + BLOCK)) for start in range(0, len(table), BLOCK))
        return (sentence_events(piece, column) if corpus else events_of(piece) for piece in pieces)
    source = inputs.source(job.lexicon)
    if corpus:
        return read_sentences(source, BLOCK, None if format_of(source) == "words" else column)
    return read_events(source, BLOCK)


def _counted(counts: pl.DataFrame, lists: pl.Series, frequency: np.ndarray) -> pl.DataFrame:
    """Add to `counts` in order of first appearance, so that groups of late outcomes can skip the early events."""
    new = pl.DataFrame({"name": flat(lists), "count": np.repeat(frequency.astype(float), lists.list.len().to_numpy())})
    return pl.concat([counts, new]).group_by("name", maintain_order=True).sum()


def _content(events: Events) -> bytes:
    texts = (lists.list.join("\t").str.join("\n").item() for lists in (events.cues, events.outcomes))
    return "\0".join(texts).encode() + events.frequency.tobytes()
