"""A finished run, open for use."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from bigkpca.cluster.workers import Threads, Workers
from bigkpca.errors import UserError, suggest
from bigkpca.evaluation.comparison import Comparison, compare
from bigkpca.evaluation.correlations import correlations
from bigkpca.evaluation.results import Results
from bigkpca.intake.case import SUMMARIES
from bigkpca.intake.columns import beside, identities
from bigkpca.intake.traits import traits_of
from bigkpca.job.keys import Job
from bigkpca.lexicon.table import Table, concatenate
from bigkpca.model.interpretation.explanation import Explanation
from bigkpca.model.interpretation.neighbours import leading, neighbours
from bigkpca.model.interpretation.overview import Component, describe
from bigkpca.model.interpretation.rotation import Rotation, rotate
from bigkpca.plan import Functions
from bigkpca.runs.control.status import status
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.planning.pipeline import Pipeline
from bigkpca.runs.questions import Questions
from bigkpca.runs.rows import as_table, respelt
from bigkpca.stages.execute import blas_threads
from bigkpca.stages.memo import Memo
from bigkpca.stages.receipts import Receipts
from bigkpca.store.arrays import Store
from bigkpca.store.files import Files, files_at
from bigkpca.tasks.base import Measure, Predict, Task

if TYPE_CHECKING:
    from bigkpca.tasks.grammar.task import Grammar

BATCH = 4096
"""Rows that are predicted together."""
MOST_ANSWERS = 5000
_ANSWERS_A_BATCH = 200_000
_BYTES_A_BATCH = 150e6  # An allowance for a batch's features, candidates and results.


def open_run(location: str | Path | Files, functions: Functions | None = None) -> "Run":
    """Open a finished run in a folder or at an `s3://` address. Nothing is written to it.

    `functions` supplies the Python function of each `pairwise` kernel, by name.
    """
    files = files_at(location) if isinstance(location, str | Path) else location
    manifest = Manifest.published(files)
    store = Store(files, manifest.prefix)
    # The receipts decide, since the run's state may be that of an extension, which leaves this result whole.
    needed = (stage for stage in manifest.stages if not stage["disposable"])
    if any(sum(1 for _ in Receipts(store, stage["name"]).done()) < stage["total"] for stage in needed):
        state = status(files)["state"]
        advice = "Wait for it." if state in ("queued", "running") else f"Run `bigkpca resume {files}`."
        raise UserError(f"{files} is {state}, so it has no result yet. {advice}")
    return Run(store, Pipeline.stored(manifest, functions))


@dataclass(frozen=True)
class Run:
    """Methods that take `rows` accept a sequence of words, a dict of columns, or a polars or pandas data frame."""

    store: Store
    pipeline: Pipeline

    @property
    def task(self) -> Task:
        return self.pipeline.task

    @property
    def job(self) -> Job:
        """With its defaults filled in."""
        return self.task.job

    def summary(self) -> str:
        manifest = self.pipeline.manifest
        head = f"Task: {self.job.task}, on {self.task.extent}."
        case = self.job.lexicon.case if traits_of(self.job).folds and not self.job.lexicon.lowercase else None
        return "\n".join([head, *manifest.notes, *([SUMMARIES[case]] if case else []), *self.task.summary(self.store)])

    def predict(self, rows: Any, top: int = 1) -> pl.DataFrame:
        """The rows' columns and then the task's: for most, `prediction` and `probability`."""
        return pl.concat(self.predictions(_batches(as_table(rows, self.task.inputs), batch_rows(top)), top))

    def score(self, rows: Any, against: str | None = None) -> pl.DataFrame:
        """The rows' columns and then the `probability` of each row's own target, or its correlations with a column."""
        tables = _batches(as_table(rows, self.task.scored))
        return self.correlations(tables, against) if against else pl.concat(self.scores(tables))

    def correlations(self, tables: Iterable[Table], against: str) -> pl.DataFrame:
        """Of the scores with the ratings or counts in a column. Rows without one are passed over."""
        table = concatenate(list(tables))
        if against not in table.frame:
            raise UserError(f'The rows have no column "{against}". {suggest(against, table.frame.columns)}')
        table = table.take(table.frame[against] != "")
        ratings, scored = table.numbers(against), pl.concat(self.scores(_batches(table)))
        measures = pl.DataFrame([column for column in scored[:, table.frame.width :] if column.dtype.is_float()])
        items, words = (identities(table.frame, columns) for columns in (self.task.scored, self.task.scored[:1]))
        return correlations(measures, ratings, items, words)

    def compare(self, other: "Run") -> Comparison:
        """The `other` run's accuracy less this one's, and the held-out words where the two differ."""
        found = compare(self._results(held_out=True), other._results(held_out=True))
        words, asked = found.words, found.words[self.job.lexicon.input]
        for run, column in ((self, "prediction_a"), (other, "prediction_b")):
            if run.job.lexicon.case == "follow":
                rows = pl.DataFrame({run.job.lexicon.input: asked})
                cased = run.questions.with_capitals(words.select(prediction=column), rows)
                words = words.with_columns(cased["prediction"].alias(column))
        return replace(found, words=words)

    def _results(self, held_out: bool = False) -> Results:
        if self.task.evaluation is None or (held_out and self.job.evaluate is None):
            raise UserError(f"{self.store.files} holds no words out. Run its job with an [evaluate] table.")
        return Results(self.task.evaluation, self.store)

    def explain(self, word: str, **given: str) -> Explanation:
        """The analogies, exemplars and features behind an answer. `given` has the values of other input columns."""
        asked = self._row(word, given)
        found = self.task.explain(self.store, self.questions.likeliest(asked, lambda: self._predictor))
        similar = found.analogies
        folded = pl.DataFrame({"prediction": [found.answer, *similar.get_column("supports", default=[])]})
        answers = self.questions.with_capitals(folded, asked.frame[[0] * len(folded)]).to_series()
        similar = similar.with_columns(supports=answers[1:]) if len(similar) else similar
        unseen = set(self.job.lexicon.keep) - {*self.task.scored, "weight", "supports", "similarity"}
        exemplars, similar = (table.drop(unseen, strict=False) for table in (found.exemplars, similar))
        return Explanation(answers[0], exemplars, found.features, similar)

    def measures(self, rows: Any, paths: bool = True) -> pl.DataFrame:
        """The rows' columns and then the measures of an NDL or LDL run. LDL's measures of `paths` take longest."""
        measure = self.task.measurer(self.store, paths)
        return pl.concat(self.measured(measure, _batches(as_table(rows, measure.required))))

    def measured(self, measure: Measure, tables: Iterable[Table]) -> Iterator[pl.DataFrame]:
        return (beside(table.frame, measure.of(self.questions.read(table).frame)) for table in tables)

    def neighbours(
        self, word: str, top: int = 10, components: int | None = None, given: dict[str, str] | None = None
    ) -> pl.DataFrame:
        """The lexicon's rows that are most like any word: under the kernel, or within the first `components`."""
        task, item = self.task, self.task.rows.of(self.questions.read(self._row(word, given or {})).frame)
        if components is not None:
            return neighbours(task.rows.read(self.store), item, leading(task.space(self.store), components), top)
        kernel = task.kernels[0] if task.kernels else task.space(self.store).gram.kernel
        return neighbours(task.rows.read(self.store), item, kernel, top)

    def components(self, count: int = 5) -> list[Component]:
        """What each of the first `count` components holds: its share of the variance, extreme words and features."""
        return describe(self.task.space(self.store), count=count)

    def rotate(self, towards: str | None = None, components: int | None = None, numeric: bool = False) -> Rotation:
        """The components, rotated towards a column's classes (or numbers, if `numeric`), or else by VARIMAX."""
        return rotate(self.task.space(self.store), towards, components, numeric)

    def generate(self, count: int = 20, seed: int = 0) -> pl.DataFrame:
        """Up to `count` new members of a `grammar` run's language."""
        return self.grammar.generate(self.store, count, seed)

    def rank(self, rows: Any) -> pl.DataFrame:
        """The rows' columns, then each tree's `distance` and its `rank` among the parses of its sentence."""
        return self.grammar.rank(self.store, as_table(rows, self.grammar.ranked))

    def parse(self, rows: Any, top: int = 1) -> pl.DataFrame:
        """The `top` parses of each `sentence`, whose words are set apart by spaces."""
        return pl.concat(self.grammar.parse(self.store, as_table(rows, self.grammar.parsed), top))

    @property
    def grammar(self) -> "Grammar":
        if self.job.task != "grammar":
            raise UserError(f'Only the task "grammar" generates and parses, and this is a run of "{self.job.task}".')
        return cast("Grammar", self.task)

    def _row(self, word: str, given: dict[str, str]) -> Table:
        first, *others = self.task.inputs
        given = respelt(given, others)
        for column in given.keys() - others:
            raise UserError(f'The model does not read a column "{column}". {suggest(column, others or [first])}')
        for column in (column for column in others if column not in given):
            raise UserError(f'The model also reads "{column}". Give its value, as in {column}=VALUE.')
        row = as_table({first: [word]} | {column: [value] for column, value in given.items()}, self.task.inputs)
        return list(self.questions.screening().passed([row])).pop()

    def export(self, what: str, by: str | None = None) -> pl.DataFrame:
        """One of `exports`. The `scores` can be had `by` each value or band of a stored column."""
        return pl.concat(self.pieces(what, by))

    @property
    def exports(self) -> Sequence[str]:
        return list(self.task.exports())

    def pieces(self, what: str, by: str | None = None) -> Iterable[pl.DataFrame]:
        """An export, a few rows at a time."""
        if by is not None:
            if what != "scores":
                raise UserError(f'Only "scores" can be exported by a column, and not "{what}".')
            return [self._results().scores(by)]
        if what not in self.exports:
            raise UserError(f'This run has no table "{what}". {suggest(what, self.exports)}')
        return self.task.exports()[what](self.store)

    def predictions(
        self, tables: Iterable[Table], top: int = 1, workers: Workers | None = None
    ) -> Generator[pl.DataFrame, None, None]:
        """For the batches of one file."""
        return self.answers(self.questions.screening().passed(tables), top, workers)

    def answers(
        self, tables: Iterable[Table], top: int, workers: Workers | None = None
    ) -> Generator[pl.DataFrame, None, None]:
        """For batches that have been screened."""
        if not 1 <= top <= MOST_ANSWERS:
            raise UserError(f"`top` must be from 1 to {MOST_ANSWERS:,}, not {top}.")
        workers = workers or Threads()
        if not workers.local:
            workers.admit(partial(_require_run, self.store.files))
            remote = _Predict(self.store, self.pipeline.manifest, self.pipeline.plan.functions, top)
            return workers.map(remote, tables, self._together(workers))
        return self._extended(tables, partial(self.questions.predicted, predict=self._predictor, top=top), workers)

    def scores(self, tables: Iterable[Table]) -> Iterator[pl.DataFrame]:
        tables = self.questions.screening().passed(tables)
        return self._extended(tables, partial(self.questions.scored, score=self._scorer), Threads())

    @cached_property
    def questions(self) -> Questions:
        return Questions(self.task, self.store)

    @cached_property
    def _predictor(self) -> Predict:
        return self.task.predictor(self.store)

    @cached_property
    def _scorer(self) -> Callable[[pl.DataFrame], pl.DataFrame]:
        return self.task.scorer(self.store)

    def _extended(
        self, tables: Iterable[Table], extended: Callable[[Table], pl.DataFrame], workers: Workers
    ) -> Generator[pl.DataFrame, None, None]:
        with blas_threads(1, solving=False):
            yield from workers.map(extended, tables, self._together(workers))

    def _together(self, workers: Workers) -> int:
        """How many batches fit in one process at once."""
        return max(1, int((workers.memory - self.pipeline.overhead) // _BYTES_A_BATCH))


@dataclass(frozen=True)
class _Predict:
    """Predicts a batch in another process, which loads the model from the store once."""

    store: Store
    manifest: Manifest
    functions: Functions
    top: int
    memo: Memo = field(default_factory=Memo)
    label = "predict"

    def __call__(self, table: Table) -> pl.DataFrame:
        questions, predict = self.memo.get("model", None, self._load)
        blas_threads(1, solving=False)
        return questions.predicted(table, predict, self.top)

    def _load(self) -> tuple[Questions, Predict]:
        task = Pipeline.stored(self.manifest, self.functions).task
        return Questions(task, self.store), task.predictor(self.store)


def _require_run(files: Files) -> None:
    Manifest.published(files)


def batch_rows(top: int) -> int:
    """How many rows are predicted together, so that a batch takes the same memory whatever `top` is."""
    return max(1, min(BATCH, _ANSWERS_A_BATCH // max(top, 1)))


def _batches(table: Table, size: int | None = None) -> Iterator[Table]:
    size = size or BATCH
    return (table.take(slice(start, start + size)) for start in range(0, max(len(table), 1), size))
