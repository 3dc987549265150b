"""What all estimators share: they turn their arguments into a job, and run it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bigkpca.cluster.workers import Threads, Workers
from bigkpca.errors import UserError
from bigkpca.intake.lexicon import Inputs
from bigkpca.job.file import parse_job, parse_size
from bigkpca.kernels.algebra import Kernel, PairFunction
from bigkpca.lexicon.table import pieces_of
from bigkpca.runs.control import driver
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.rows import as_table, listed, named_columns, one_column, respelt
from bigkpca.runs.run import Run, open_run
from bigkpca.store.files import Memory, files_at

WORD, TARGET, WEIGHT = "word", "target", "sample_weight"


class Estimator(BaseEstimator):
    """These parameters are the same for all estimators.

    symbols: "letters", "spaces" or "ipa".
    options: any other keys of a job, as in `{"model.route": "stored", "evaluate.folds": 10}`.
    run: a folder or `s3://` address to keep the run in, from which `fit` also resumes. By default it stays in memory.
    client: a Dask client to fit on. It needs a `run` that its workers can reach.
    memory, n_jobs: as `--memory` and `--workers`.

    After `fit`, `run_` is the run, as `open_run` gives it.
    """

    _task: ClassVar[str]
    symbols: str
    options: dict[str, Any] | None
    run: Any
    client: Any
    memory: str | int | None
    n_jobs: int | None
    run_: Run

    def _share(self, symbols: str, options: Any, run: Any, client: Any, memory: Any, n_jobs: int | None) -> None:
        self.symbols, self.options, self.run = symbols, options, run
        self.client, self.memory, self.n_jobs = client, memory, n_jobs

    def _name_columns(self, rows: Any) -> dict[str, list[Any]]:
        """Learn what the columns are called. Unnamed ones are `word`, `x1`, `x2` and so on."""
        if not (isinstance(rows, dict | str) or hasattr(rows, "columns")):
            rows = listed(rows)
        first = next(iter(rows), None)
        width = len(first) if isinstance(first, list | tuple) else 1
        columns = named_columns(rows, [WORD, *(f"x{number}" for number in range(1, width))])
        self.columns_ = list(columns)
        return columns

    def _fit(
        self, columns: dict[str, Any], keys: dict[str, Any], sample_weight: Any = None, **attachments: Any
    ) -> Self:
        """`keys` are dotted, and those that are None are left out."""
        if sample_weight is not None:
            columns, keys = joined(columns, WEIGHT, sample_weight), keys | {"lexicon.weight": WEIGHT}
            columns[WEIGHT] = [int(value) if isinstance(value, bool) else value for value in columns[WEIGHT]]
        tables: dict[str, Any] = {"task": self._task}
        functions: dict[str, PairFunction] = {}
        for key, value in ({"lexicon.symbols": self.symbols} | keys | (self.options or {})).items():
            if isinstance(value, Kernel):
                functions, value = functions | value.functions, str(value)
            if value is not None:
                section, _, name = key.partition(".")
                tables.setdefault(section, {})[name] = value.tolist() if hasattr(value, "tolist") else value
        table = as_table(columns, list(columns))
        if len(table) == 0:
            raise UserError("There are no words to fit.")
        checked = CheckedJob.of(parse_job(tables), Inputs(table=table, attachments=attachments), functions)
        self.run_ = driver.run(checked, Memory() if self.run is None else files_at(self.run), self._workers())
        return self

    def _workers(self) -> Workers:
        limit = None if self.memory is None else parse_size(self.memory)
        if self.client is None:
            threads = Threads() if self.n_jobs in (None, -1) else Threads(max(1, self.n_jobs or 1))
            return threads if limit is None else replace(threads, memory=limit)
        if self.run is None:
            raise UserError("With a Dask client, give `run` too: a folder or s3:// address that its workers can reach.")
        from bigkpca.cluster.scheduler import Cluster

        return Cluster(self.client, limit)

    def _rows(self, rows: Any) -> dict[str, list[Any]]:
        """New rows under the names that `fit` saw."""
        check_is_fitted(self)
        columns = respelt(named_columns(rows, self.columns_), self.columns_)
        if len(columns) == len(self.columns_) and not columns.keys() & set(self.columns_):
            return dict(zip(self.columns_, columns.values(), strict=True))
        return columns

    def _predict(self, rows: Any, top: int = 1) -> pl.DataFrame:
        columns = self._rows(rows)
        return self.run_.predict(columns, top)

    def _share_right(self, rows: Any, name: str, answers: Any, sample_weight: Any, tags: str | None = None) -> float:
        """As in an evaluation, a prediction is right if any row of the same item has it among its answers."""
        columns, task = self._rows(rows), self.run_.task
        frame = task.admit(as_table(joined(columns, name, answers), [*task.inputs, name]))
        capitals, predictions = self.run_.questions.known.capitals, self._predict(columns)["prediction"]
        if capitals.follow:
            frame, predictions = frame.with_columns(capitals.recast(frame[name])), capitals.recast(predictions)
        accepted = pieces_of(frame[name], tags or task.job.lexicon.variants).to_list()
        return share_right(frame[list(task.inputs)].rows(), accepted, predictions, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    def __sklearn_clone__(self) -> Self:
        """A client is shared, since it cannot be copied."""
        params = self.get_params(deep=False)
        return type(self)(**{name: v if name == "client" else clone(v, safe=False) for name, v in params.items()})

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the run's bytes, or only its address if it has one, and no client."""
        state = super().__getstate__() | {"client": None}
        if "run_" in state:
            state["run_"] = self.run_.store.files, self.run_.pipeline.plan.functions
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | ({"run_": open_run(*state["run_"])} if "run_" in state else {}))


def share_right(items: Sequence[Hashable], answers: list[list[str]], predictions: Iterable[str], weights: Any) -> float:
    accepted = defaultdict(set)
    for item, own in zip(items, answers, strict=True):
        accepted[item].update(own)
    right = [best in accepted[item] for item, best in zip(items, predictions, strict=True)]
    return float(np.average(right, weights=weights))


def is_continuous(values: Iterable[Any]) -> bool:
    """Whether there are fractions, which are measurements and not labels."""
    return any(isinstance(value, float | np.floating) and value % 1 > 0 for value in values)


def joined(columns: dict[str, Any], name: str, values: Any) -> dict[str, Any]:
    if name in columns:
        raise UserError(f'The name "{name}" is reserved. Rename that column of X.')
    return columns | {name: one_column(name, values)}


class Labels:
    """A run spells labels as text, and may lower their case. This gives back those of y, whatever their type."""

    def __init__(self, labels: list[Any]) -> None:
        distinct = list(dict.fromkeys(labels))
        spelt = as_table({TARGET: distinct}, [TARGET]).frame[TARGET]
        self._labels = dict(zip([*spelt.str.to_lowercase(), *spelt], distinct * 2, strict=True))
        self._type = object if any(isinstance(label, str) for label in distinct) else np.asarray(distinct).dtype

    def of(self, texts: Iterable[str]) -> np.ndarray:
        """A text that no label spells, such as one of several variants, stays as it is."""
        labels = [self._labels.get(text, text) for text in texts]
        return np.array(labels, object if "" in labels else self._type)
