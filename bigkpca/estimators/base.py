"""What all estimators share: they turn their arguments into a job, and run it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import reduce, wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bigkpca.engine.cluster.workers import Workers
from bigkpca.errors import UserError
from bigkpca.estimators.jobs import plain_keys, run_checked, workers_for
from bigkpca.job.file import parse_job
from bigkpca.lexicon.table import Table, pieces_of
from bigkpca.prediction.batches import BATCH, BatchPredictor, batches
from bigkpca.prediction.rows import (
    TARGET,
    WORD,
    as_list,
    as_table,
    is_table,
    match_keys,
    materialized,
    named_columns,
    one_column,
)
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.run import Run
from bigkpca.schema import PREDICTION

WEIGHT = "sample_weight"
_VALUES_PER_BATCH = 4_000_000

Fit = TypeVar("Fit", bound=Callable[..., Any])


@dataclass(eq=False, repr=False)
class Estimator(BaseEstimator):
    """These parameters are the same for all estimators.

    symbols: "letters", "spaces" or "ipa".
    options: any other keys of a job, as in `{"model.route": "stored", "evaluate.folds": 10}`.
    run: a folder or `s3://` address to keep the run in, from which `fit` also resumes. By default it stays in memory.
    client: a Dask client to fit on, and to predict on while it is open. It needs a `run` that its workers can reach.
    memory, n_jobs: as `--memory` and `--workers`, for every method. -1 or None means all cores, and -2 all but one.
    verbose: whether `fit` shows its progress. By default a long one does, in a terminal or a notebook.

    After `fit`, `run_` is the run, as `open_run` gives it.
    """

    _task: ClassVar[str]
    _: KW_ONLY
    symbols: str = "letters"
    options: dict[str, Any] | None = None
    run: Any = None
    client: Any = None
    memory: str | int | None = None
    n_jobs: int | None = None
    verbose: bool | None = None

    def _name_columns(self, rows: Any) -> dict[str, list[Any]]:
        """Set `columns_`, and return X by column. Unnamed columns are called `word`, `x1`, `x2` and so on."""
        if not (is_table(rows) or isinstance(rows, str)):
            rows = as_list(rows)
        first = None if is_table(rows) else next(iter(rows), None)
        width = len(first) if isinstance(first, list | tuple) else 1
        columns = named_columns(rows, [WORD, *(f"x{number}" for number in range(1, width))])
        if not columns:
            raise UserError("X has no columns.")
        self.columns_, self.n_features_in_ = list(columns), len(columns)
        return columns

    def _fit(
        self, columns: dict[str, Any], keys: dict[str, Any], sample_weight: Any = None, **attachments: Any
    ) -> Self:
        """Run a job on the `columns`. Its `keys` are dotted, and those that are None are left out."""
        if sample_weight is not None:
            columns, keys = with_column(columns, WEIGHT, sample_weight), keys | {"lexicon.weight": WEIGHT}
            columns[WEIGHT] = [int(value) if isinstance(value, bool) else value for value in columns[WEIGHT]]
        tables: dict[str, Any] = {"task": self._task}
        symbols = None if self.symbols == "letters" else self.symbols
        keys, functions = plain_keys({"lexicon.symbols": symbols} | keys | (self.options or {}))
        for key, value in keys.items():
            if value is not None:
                *sections, name = key.split(".", 2)
                reduce(lambda table, section: table.setdefault(section, {}), sections, tables)[name] = value
        table = as_table(columns, list(columns), filled=list(columns))
        if len(table) == 0:
            raise UserError("There are no words to fit.")
        checked = CheckedJob.of(parse_job(tables), Inputs(table=table, attachments=attachments), functions)
        workers = workers_for(self.run, self.client, self.memory, self.n_jobs)
        lexicon = checked.job.lexicon
        own = WORD, lexicon.input if lexicon.meaning else lexicon.target
        names = zip(own, vars(self).get("_names", (None, None)), strict=True)
        checked = replace(checked, aliases={ours: theirs for ours, theirs in names if ours and theirs})
        self.run_: Run = replace(run_checked(checked, self.run, workers, self.verbose), aliases=checked.aliases)
        return self

    def _workers(self) -> Workers:
        """Choose the workers for prediction. These are local threads once the client has closed."""
        client = self.client if getattr(self.client, "status", None) == "running" else None
        return workers_for(self.run, client, self.memory, self.n_jobs)

    def _rows(self, rows: Any) -> dict[str, list[Any]]:
        """Return new rows by column, under the names that `fit` saw."""
        check_is_fitted(self)
        columns = match_keys(named_columns(rows, self.columns_), self.columns_)
        if (alias := self.run_.aliases.get(WORD)) in columns and WORD not in columns:
            return {WORD: columns[alias]}
        if len(columns) == len(self.columns_) and not columns.keys() & set(self.columns_):
            return dict(zip(self.columns_, columns.values(), strict=True))
        return columns

    def _predict(self, rows: Any, top: int = 1) -> pl.DataFrame:
        columns = self._rows(rows)
        return self.run_.predict(columns, top, workers=self._workers())

    def _map_to_array(
        self, ask: Callable[[BatchPredictor, Table], np.ndarray], table: Table, width: int = 0
    ) -> np.ndarray:
        """Stack the rows that `ask` gives for each batch into one array, which is never held twice."""
        tables, matrix, start = batches(table, min(BATCH, _VALUES_PER_BATCH // (width + 1) + 64)), None, 0
        if set(self.run_.task.inputs) <= set(table.frame.columns):
            tables = self.run_.inference.screening().passed(tables)
        for block in self.run_.map(ask, tables, self._workers()):
            matrix = np.empty((len(table), block.shape[1]), block.dtype) if matrix is None else matrix
            matrix[start : start + len(block)] = block
            start += len(block)
        assert matrix is not None
        return matrix

    def _accuracy(self, rows: Any, name: str, answers: Any, sample_weight: Any, tags: str | None = None) -> float:
        """Score as an evaluation does: a prediction is right if any row of the same item has it as an answer."""
        columns, task = self._rows(rows), self.run_.task
        frame = task.admit(as_table(with_column(columns, name, answers), [*task.inputs, name], filled=[name]))
        predictions = self._predict(columns)[PREDICTION.name]
        if (capitals := self.run_.inference.normalizer.capitals).follow:
            frame, predictions = frame.with_columns(capitals.recast(frame[name])), capitals.recast(predictions)
        accepted = pieces_of(frame[name], tags or task.job.lexicon.variants).to_list()
        return accuracy(frame[list(task.inputs)].rows(), accepted, predictions, sample_weight)

    def __dir__(self) -> list[str]:
        """Leave out the fitted attributes that are computed on request, since a notebook reads all that are listed."""
        on_request = {name for name in dir(type(self)) if isinstance(getattr(type(self), name, None), property)}
        on_request = {name for name in on_request if name.endswith("_") and not name.startswith("_")}
        return [name for name in object.__dir__(self) if name not in on_request and hasattr(self, name)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "run_" in vars(self)

    def __sklearn_clone__(self) -> Self:
        """Clone the estimator, but share its client, which cannot be copied."""
        bare = object.__new__(type(self))
        bare.__dict__ = vars(self) | {"client": None}
        cloned = BaseEstimator.__sklearn_clone__(bare)
        cloned.client = self.client
        return cloned

    def __getstate__(self) -> dict[str, Any]:
        """Leave the client out of a pickle. The run pickles its bytes, or only its address if it has one."""
        return super().__getstate__() | {"client": None}


def atomic_fit(fit: Fit) -> Fit:
    """Decorate a `fit` so that it records the user's names for X and y, and changes nothing if it fails."""

    @wraps(fit)
    def wrapper(self: Estimator, X: Any, *others: Any, **keywords: Any) -> Any:
        before, X, y = dict(vars(self)), materialized(X), materialized(others[0] if others else keywords.get("y"))
        # If one `fit` calls another, the outer one has seen X and y before they lost their names.
        self.__dict__.setdefault("_names", (None if is_table(X) else _name_of(X), _name_of(y)))
        try:
            fit(self, X, *others, **keywords)
        except BaseException:
            self.__dict__ = before
            raise
        for name in ("_names", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if is_table(X) and all(isinstance(name, str) for name in getattr(X, "columns", X)):
            self.feature_names_in_ = np.array(list(getattr(X, "columns", X)), object)
        return self

    return cast(Fit, wrapper)


def _name_of(column: Any) -> str | None:
    """Return the name of a Series, or of a table's first column."""
    name = next(iter(getattr(column, "columns", column)), None) if is_table(column) else getattr(column, "name", None)
    return name if isinstance(name, str) else None


def accuracy(items: Sequence[Hashable], answers: list[list[str]], predictions: Iterable[str], weights: Any) -> float:
    """Give the weighted share of predictions that are among the answers of any row of the same item."""
    if not items:
        raise UserError("There are no rows to score.")
    if weights is not None and len(weights := one_column(WEIGHT, weights)) != len(items):
        raise UserError(f"There are {len(items):,} rows, but {len(weights):,} values of {WEIGHT}.")
    accepted = defaultdict(set)
    for item, own in zip(items, answers, strict=True):
        accepted[item].update(own)
    right = [best in accepted[item] for item, best in zip(items, predictions, strict=True)]
    return float(np.average(right, weights=weights))


def is_continuous(values: Iterable[Any]) -> bool:
    """Say whether there are fractions, which are measurements and not labels."""
    return any(isinstance(value, float | np.floating) and value % 1 > 0 for value in values)


def with_column(columns: dict[str, Any], name: str, values: Any) -> dict[str, Any]:
    """Add y or the weights to the columns of X, under a name that X must not have."""
    if name in columns:
        raise UserError(f'The name "{name}" is reserved. Rename that column of X.')
    return columns | {name: one_column(name, values)}


class Labels:
    """Maps a run's labels, which are text and may be in lower case, back to the values of y and their type."""

    def __init__(self, labels: list[Any]) -> None:
        distinct = list(dict.fromkeys(labels))
        spelt = as_table({TARGET: distinct}, [TARGET]).frame[TARGET]
        self._labels = dict(zip([*spelt.str.to_lowercase(), *spelt], distinct * 2, strict=True))
        self._type = object if any(isinstance(label, str) for label in distinct) else np.asarray(distinct).dtype

    def of(self, texts: Iterable[str]) -> np.ndarray:
        """Decode some labels. A text that no label spells, such as one of several variants, stays as it is."""
        labels = [self._labels.get(text, text) for text in as_list(texts)]
        return np.array(labels, object if "" in labels else self._type)
