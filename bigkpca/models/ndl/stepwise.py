"""Learning event by event, as a stage with one part for each group of outcomes."""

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
from bigkpca.models.ndl.delta_rule import EventBatch, Rule, learn
from bigkpca.models.ndl.labels import Index, Matrix

MAX_EVENTS = 10**11
_EVENTS_PER_LESSON = 1 << 18
_SECONDS_PER_WEIGHT = 4e-10
_DIVERGED = 1e15

Labels = tuple[pl.Series, pl.Series]
"""Of the rows and of the columns of some weights."""


@dataclass(frozen=True, eq=False)
class EventSource:
    """An epoch has `events` events. `lessons` gives them for a group of outcomes, and `keys` (n_cues,) the cues."""

    keys: np.ndarray
    events: int
    lessons: Callable[[slice, np.random.Generator], Iterator[EventBatch]]
    labels: Callable[[], Labels]


@dataclass(frozen=True)
class Stepwise:
    """Stores a `Readout` in the group `name`. `start` is the run's copy of any starting weights."""

    name: str
    width: int
    material: Callable[[Part], EventSource]
    rule: Rule
    keys: LearningKeys
    rate_key: str
    start: str | None = None

    def stage(self, name: str, cues: float, entries: float, memory: float) -> Stage:
        """For so many `cues`, with so many `entries` in an epoch's events, and material that takes so much `memory`."""
        seconds = entries * self.keys.epochs * self.width * _SECONDS_PER_WEIGHT
        cost = Cost(seconds, memory + 24 * GROUP * cues, 8 * cues * self.width * (1 + self.keys.history))
        return Stage(name, len(column_groups(self.width)), self.learn, cost)

    def learn(self, part: Part) -> None:
        material = part.shared("material", self.name, lambda: self.material(part))
        group, total = column_groups(self.width)[part.index], material.events * self.keys.epochs
        marks = [total * (number + 1) // self.keys.history for number in range(self.keys.history)]
        written = {} if part.store.written is None else part.store.written
        state = part.checkpoint.load() or {"weights": self._start(part, material, group), "done": 0, "written": {}}
        written.update(state["written"])
        weights, done = state["weights"], state["done"]
        for lesson, end in self._lessons(material, group, marks, done):
            learn(weights, group.start, lesson, self.rule)
            if not np.abs(weights).max(initial=0) < _DIVERGED:
                raise KeyProblem(self.rate_key, f"the weights grew without bound within {end:,} events. Lower it.")
            if end in marks:
                write_group(part, f"{self.name}/history/{end}", self.width, group, weights)
            part.progress(end / total)
            if part.checkpoint.due:
                part.checkpoint.save(weights=weights, done=end, written=written)
        write_group(part, f"{self.name}/weights", self.width, group, weights)
        if part.index == 0:
            part.store.write(f"{self.name}/bias", np.zeros((1, self.width)))
            part.store.write(f"{self.name}/keys", material.keys)
            part.store.write_document(f"{self.name}/fit", {"events": total, "history": sorted(set(marks) - {0})})

    def _lessons(
        self, material: EventSource, group: slice, marks: list[int], done: int
    ) -> Iterator[tuple[EventBatch, int]]:
        """Those after `done` events, cut at the `marks`, each with the number of events at its end."""
        random, start = np.random.default_rng(self.keys.seed), 0
        for _ in range(self.keys.epochs):
            for lesson in material.lessons(group, random):
                stop = start + len(lesson.order)
                for end in sorted({stop, *(mark for mark in marks if start < mark < stop)}):
                    if end > done:
                        yield lesson._replace(order=lesson.order[done - start : end - start]), end
                        done = end
                start = stop

    def _start(self, part: Part, material: EventSource, group: slice) -> np.ndarray:
        weights = np.zeros((len(material.keys), group.stop - group.start))
        if self.start is None:
            return weights
        values, rows, columns = part.shared("start", self.name, lambda: self._aligned(part.store, material))
        here = np.flatnonzero(rows >= 0), np.flatnonzero(columns[group] >= 0)
        weights[np.ix_(*here)] = values[np.ix_(rows[here[0]], columns[group][here[1]])]
        return weights

    def _aligned(self, store: Store, material: EventSource) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starting weights, and the row and the column there of each cue and each outcome, or -1."""
        assert self.start is not None
        start, (cues, outcomes) = Labelled.read(store, self.start), material.labels()
        return start.values, Index(start.rows).find(cues), Index(start.columns).find(outcomes)


def listed(counts: np.ndarray) -> Iterator[np.ndarray]:
    """Each row as often as `counts` (n_rows,) says, in order, a bounded number at a time."""
    ends = np.cumsum(counts)
    for start in range(0, int(counts.sum()), _EVENTS_PER_LESSON):
        yield np.repeat(np.arange(len(counts)), np.diff(np.clip(ends - start, 0, _EVENTS_PER_LESSON), prepend=0))


def shuffled(counts: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """The same in a uniformly random order: each token falls into a random lesson, which is then shuffled."""
    left = counts.copy()
    for lessons in range(-(-int(counts.sum()) // _EVENTS_PER_LESSON), 0, -1):
        taken = random.binomial(left, 1 / lessons)
        left -= taken
        yield random.permutation(np.repeat(np.arange(len(counts)), taken))


def require_few_events(events: float, epochs: int, key: str) -> None:
    if events * epochs > MAX_EVENTS:
        raise KeyProblem(key, f"this makes {events * epochs:.3g} events, and the limit is {MAX_EVENTS:.0e}")
    if events == 0:
        raise KeyProblem(key, "there is no event to learn from, since every frequency rounds to 0")


def history(matrix: Matrix, name: str) -> Iterator[pl.DataFrame]:
    for events in matrix.store.document(f"{name}/fit")["history"]:
        yield from matrix.pieces(f"{name}/history/{events}", events=events)


def unused_start(store: Store, start: str, labels: Labels) -> list[str]:
    """A line for each axis on which some starting weights have a label that the model lacks."""
    lines = []
    for axis, ours in zip(("rows", "columns"), labels, strict=True):
        theirs = read_labels(store, f"{start}/{axis}")
        if len(unused := theirs.filter(~theirs.is_in(ours.implode()))):
            lines.append(
                f'Starting weights that the model has no place for: {len(unused):,} {axis}, such as "{unused[0]}".'
            )
    return lines
