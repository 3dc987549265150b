"""The outcomes of a lexicon's rows."""

from dataclasses import dataclass

import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import Job
from bigkpca.models.base.targets import SparseTargets
from bigkpca.models.ndl.labels import Index, distinct, tags_of
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.preprocessing.lexicon import notations_of
from bigkpca.strings.tags import Notation


@dataclass(frozen=True)
class Outcomes:
    """A row's outcomes are its values in `columns`. With several columns, each is named `column=value`."""

    columns: tuple[str, ...]
    notation: Notation

    @classmethod
    def of(cls, job: Job) -> "Outcomes":
        keys = job.lexicon
        if job.ndl.source != "lexicon":
            return cls(("outcomes",), Notation("_"))
        columns = (*filter(None, [keys.target]), *keys.meaning) or (keys.input,)
        return cls(columns, notations_of(keys).cut_at(job.ndl.separator))

    def lists(self, frame: pl.DataFrame) -> pl.Series:
        return tags_of(frame, dict.fromkeys(self.columns, self.notation), qualified=len(self.columns) > 1)

    def labels(self, store: Store) -> pl.Series:
        return distinct(self.lists(store.read_table(LEXICON, columns=self.columns)))

    def values(self, store: Store) -> SparseTargets:
        """Mark each row's outcomes with ones, (n_rows, n_outcomes), in the order of `labels`."""
        lists = self.lists(store.read_table(LEXICON, columns=self.columns))
        return SparseTargets(Index(distinct(lists)).indicators(lists)[0])
