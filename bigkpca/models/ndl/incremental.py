"""Incremental learning, as a stage. Outcomes are learnt independently, so each part takes one group of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.engine.stages.stage import Cost, Part, Stage
from bigkpca.engine.stages.tall import GROUP, column_groups, write_group
from bigkpca.engine.store.arrays import Store
from bigkpca.errors import KeyProblem
from bigkpca.job.ndl import LearningKeys
from bigkpca.models.ndl.attachments import Labelled, read_labels
from bigkpca.models.ndl.delta_rule import DeltaRule, EventBatch, learn
from bigkpca.models.ndl.labels import Index, StoredMatrix

MAX_EVENTS = 10**11
_EVENTS_PER_BATCH = 1 << 18
_SECONDS_PER_WEIGHT = 4e-10
_DIVERGED = 1e15

Labels = tuple[pl.Series, pl.Series]
"""These are the names of a weight matrix's rows and of its columns."""


@dataclass(frozen=True, eq=False)
class EventSource:
    """An epoch has `events` events, which `batches` yields for a group of outcomes. `keys` (n_cues,) hash the cues."""

    keys: np.ndarray
    events: int
    batches: Callable[[slice, np.random.Generator], Iterator[EventBatch]]


@dataclass(frozen=True)
class EventSchedule:
    """These settings govern incremental learning from about `events` events in each epoch.

    `rate_key` is the job's key to blame if the weights diverge, and `start` is the node of any starting weights.
    """

    rule: DeltaRule
    keys: LearningKeys
    events: float
    rate_key: str
    start: str | None = None


@dataclass(frozen=True)
class IncrementalLearning:
    """This learner applies the delta rule for `width` outcomes, and stores a `Readout` in the group `name`."""

    name: str
    width: int
    source: Callable[[Part], EventSource]
    labels: Callable[[Store], Labels]
    schedule: EventSchedule

    def stage(self, name: str, cues: float, entries: float, memory: float) -> Stage:
        """Plan the stage. An epoch's events have `entries` cues in all, and their source takes `memory` bytes."""
        keys = self.schedule.keys
        seconds = entries * keys.epochs * self.width * _SECONDS_PER_WEIGHT
        cost = Cost(seconds, memory + 24 * GROUP * cues, 8 * cues * self.width * (1 + keys.history))
        return Stage(name, len(column_groups(self.width)), self.learn, cost)

    def learn(self, part: Part) -> None:
        source, keys = part.shared("events", self.name, lambda: self.source(part)), self.schedule.keys
        group, total = column_groups(self.width)[part.index], source.events * keys.epochs
        snapshots = [total * (number + 1) // keys.history for number in range(keys.history)]
        written = {} if part.store.written is None else part.store.written
        state = part.checkpoint.load() or {"weights": self._start(part, source, group), "done": 0, "written": {}}
        written.update(state["written"])
        weights, done = state["weights"], state["done"]
        for batch, end in self._batches(source, group, snapshots, done):
            learn(weights, group.start, batch, self.schedule.rule)
            if not np.abs(weights).max(initial=0) < _DIVERGED:
                problem = f"the weights grew without bound within {end:,} events. Lower it."
                raise KeyProblem(self.schedule.rate_key, problem)
            if end in snapshots:
                write_group(part, f"{self.name}/history/{end}", self.width, group, weights)
            part.progress(end / total)
            if part.checkpoint.due:
                part.checkpoint.save(weights=weights, done=end, written=written)
        write_group(part, f"{self.name}/weights", self.width, group, weights)
        if part.index == 0:
            part.store.write(f"{self.name}/bias", np.zeros((1, self.width)))
            part.store.write(f"{self.name}/keys", source.keys)
            part.store.write_document(f"{self.name}/fit", {"events": total, "history": sorted(set(snapshots) - {0})})

    def _batches(
        self, source: EventSource, group: slice, snapshots: list[int], done: int
    ) -> Iterator[tuple[EventBatch, int]]:
        """Yield the batches that follow event `done`, cut at the `snapshots`, each with its last event's number."""
        random, start = np.random.default_rng(self.schedule.keys.seed), 0
        for _ in range(self.schedule.keys.epochs):
            for batch in source.batches(group, random):
                stop = start + len(batch.order)
                for end in sorted({stop, *(snapshot for snapshot in snapshots if start < snapshot < stop)}):
                    if end > done:
                        yield batch._replace(order=batch.order[done - start : end - start]), end
                        done = end
                start = stop

    def _start(self, part: Part, source: EventSource, group: slice) -> np.ndarray:
        weights = np.zeros((len(source.keys), group.stop - group.start))
        if self.schedule.start is None:
            return weights
        values, rows, columns = part.shared("start", self.name, lambda: self._aligned(part.store))
        here = np.flatnonzero(rows >= 0), np.flatnonzero(columns[group] >= 0)
        weights[np.ix_(*here)] = values[np.ix_(rows[here[0]], columns[group][here[1]])]
        return weights

    def _aligned(self, store: Store) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the starting weights, each cue's row in them and each outcome's column, or -1 for none."""
        assert self.schedule.start is not None
        start, (cues, outcomes) = Labelled.read(store, self.schedule.start), self.labels(store)
        return start.values, Index(start.rows).find(cues), Index(start.columns).find(outcomes)


def listed(counts: np.ndarray) -> Iterator[np.ndarray]:
    """Yield batches of row numbers, in order, in which each row occurs as often as `counts` (n_rows,) says."""
    ends = np.cumsum(counts)
    for start in range(0, int(counts.sum()), _EVENTS_PER_BATCH):
        yield np.repeat(np.arange(len(counts)), np.diff(np.clip(ends - start, 0, _EVENTS_PER_BATCH), prepend=0))


def shuffled(counts: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield the same events in uniformly random order: each falls into a random batch, which is then shuffled."""
    remaining = counts.copy()
    for batches in range(-(-int(counts.sum()) // _EVENTS_PER_BATCH), 0, -1):
        taken = random.binomial(remaining, 1 / batches)
        remaining -= taken
        yield random.permutation(np.repeat(np.arange(len(counts)), taken))


def require_few_events(events: float, epochs: int, key: str) -> None:
    if events * epochs > MAX_EVENTS:
        raise KeyProblem(key, f"this makes {events * epochs:.3g} events, and the limit is {MAX_EVENTS:.0e}")
    if events == 0:
        raise KeyProblem(key, "there is no event to learn from, since every frequency rounds to 0")


def history(matrix: StoredMatrix, name: str) -> Iterator[pl.DataFrame]:
    """Export the snapshots of the weights, each with the number of events that had been learnt."""
    for events in matrix.store.document(f"{name}/fit")["history"]:
        yield from matrix.pieces(f"{name}/history/{events}", events=events)


def unused_weights_notes(store: Store, start: str, labels: Labels) -> list[str]:
    """Write the summary's lines about starting weights whose cue or outcome the model lacks."""
    lines = []
    for axis, ours in zip(("rows", "columns"), labels, strict=True):
        theirs = read_labels(store, f"{start}/{axis}")
        if len(unused := theirs.filter(~theirs.is_in(ours.implode()))):
            lines.append(
                f'Starting weights that the model has no place for: {len(unused):,} {axis}, such as "{unused[0]}".'
            )
    return lines
