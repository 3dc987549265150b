"""The models that a job fits: one on all rows, and one for each fold at each point of a sweep."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import Job, ModelKeys
from bigkpca.lexicon.blocks import Blocks, shuffled
from bigkpca.models.base.shards import Shards
from bigkpca.preprocessing.columns import FOLD, LEXICON, ROW, WEIGHT

MODEL = "model"
"""The group of the model that `predict` uses."""
SPECTRUM = "spectrum"
"""The group that holds the decomposition of the whole lexicon."""

Point = dict[str, Any]
"""Values for the swept keys. Point 0 is empty, and stands for the job's own `[model]`."""


@dataclass(frozen=True)
class Training:
    """A trial's training rows: all rows, the `available` ones outside a `fold`, or a sample of `size` of those."""

    available: int
    fold: int | None = None
    size: int | None = None
    seed: int = 0
    shard: tuple[Shards, int] | None = None
    """The shards, and the number of the one whose rows are kept."""

    @property
    def count(self) -> int:
        """The number of training rows. For a shard, it is an estimated upper bound."""
        count = min(self.available, self.size or self.available)
        return self.shard[0].rows_per_shard(count) if self.shard else count

    def nominal_size(self, lexicon_size: int) -> int:
        """Give the lexicon size that decides the kind of model, so that a fold tests the kind that the run stores.

        A sample stands for a lexicon of its own size.
        """
        return min(lexicon_size, self.size or lexicon_size)

    @property
    def name(self) -> str:
        return f"fold-{self.fold}" + (f"-size-{self.size}" if self.size else "")

    @property
    def group(self) -> str:
        """The group in which NDL and LDL store what they learn from these rows."""
        return MODEL if self.fold is None else self.stage("fold")

    def stage(self, what: str) -> str:
        """Name this fold's own copy of the stage `what`."""
        return what if self.fold is None else f"{what}-{self.fold + 1}"

    def mask(self, lexicon: Blocks) -> np.ndarray:
        """Mark the training rows, (n_rows,). A larger sample contains every smaller one."""
        mask = lexicon.per_row(lambda weights: weights > 0, WEIGHT)
        if self.fold is not None:
            mask &= lexicon.per_row(lambda folds: folds != self.fold, FOLD)
        if self.size:
            mask[shuffled(mask, self.seed)[self.size :]] = False
        if self.shard is None:
            return mask
        shards, number = self.shard
        return (mask & shards.own_rows(number, lexicon)) | shards.common_rows(lexicon, mask)

    def rows(self, lexicon: Blocks) -> pl.DataFrame:
        """Gather the training rows in their order, with the column `ROW`."""
        rows = np.flatnonzero(self.mask(lexicon))
        return lexicon.take(rows).with_columns(pl.Series(ROW, rows))

    def stored_rows(self, store: Store) -> pl.DataFrame:
        """Do as `rows` for a run's lexicon. A shard of a large one reads no other shard's rows."""
        if self.shard and (partition := self.shard[0].partition):
            return partition.read(store, self.selection, self.shard[1])
        return self.rows(store.table_blocks(LEXICON))

    def stored_blocks(self, store: Store) -> Blocks:
        """Open the same rows as blocks, which are read when they are needed unless they are those of a shard."""
        if self.shard:
            return Blocks.of(self.stored_rows(store))
        return (lexicon := store.table_blocks(LEXICON)).filter(self.mask(lexicon))

    @property
    def selection(self) -> str:
        """The name under which a partition stores which rows train."""
        return "all" if self.fold is None else self.name

    def weights(self, lexicon: pl.DataFrame) -> np.ndarray:
        """Give each row's weight, (n_rows,), or 0 if it does not train."""
        return lexicon[WEIGHT].to_numpy() * self.mask(Blocks.of(lexicon))

    def stored_weights(self, store: Store) -> np.ndarray:
        return self.weights(store.read_table(LEXICON, columns=[WEIGHT, FOLD]))


@dataclass(frozen=True)
class Trial:
    """One model to fit: its `keys` at one `point` of the sweep, and the rows that it trains on."""

    keys: ModelKeys
    training: Training
    point: int = 0

    @property
    def name(self) -> str:
        fold, shard = self.training.fold, self.training.shard
        name = MODEL if fold is None else f"trials/point-{self.point}/fold-{fold}"
        return f"{name}/shard-{shard[1]}" if shard else name

    def spectrum(self, gram: Gram) -> str:
        """Name the group of the trial's components. Trials that differ only in components or ridge share one."""
        if self.training.fold is None:
            return SPECTRUM + gram.name.removeprefix("gram")
        return f"trials/{gram.name}/{self.training.name}"


def sweep_points(job: Job) -> list[Point]:
    """List the job's own point, and then every combination of the swept values."""
    axes = {key: values for key, values in job.sweep or () if values}
    grid = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())] if axes else []
    return [{}, *grid]


def trials_of(job: Job, size: int, fold_sizes: list[int]) -> list[Trial]:
    """List a trial for each point of the sweep and each fold, and last the trial that trains on all rows."""
    trials, seed = [], job.evaluate.seed if job.evaluate else 0
    for number, point in enumerate(sweep_points(job)):
        keys = job.model.model_copy(update={key: value for key, value in point.items() if key != "size"})
        for fold, tested in enumerate(fold_sizes):
            trials.append(Trial(keys, Training(size - tested, fold, point.get("size"), seed), number))
    return [*trials, Trial(job.model, Training(size))]
