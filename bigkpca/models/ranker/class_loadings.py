"""The table of what each feature adds to each class's score."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.errors import UserError
from bigkpca.kernels.naming import feature_names
from bigkpca.models.base.sharded import Sharded
from bigkpca.models.ranker.classes import Classes
from bigkpca.models.ranker.method import CandidateRanker

_CLASSES_PER_BLOCK = 16


def class_feature_loadings(model: Sharded, store: Store) -> Iterator[pl.DataFrame]:
    """Yield the table of `export RUN loadings` in pieces. A sharded model adds the column `shard`."""
    for shard, method in enumerate(model.methods):
        assert isinstance(method, CandidateRanker)
        for table in _loadings(method, store):
            yield table.with_columns(shard=shard) if model.shards.cuts else table


def _loadings(method: CandidateRanker, store: Store) -> Iterator[pl.DataFrame]:
    """Yield a table for each class, with the strongest features first. Loadings of 0 are left out."""
    if not method.gram.by_feature:
        raise UserError('This model has no features to list, since its route is not "factored". Try `explain`.')
    predictor, names = method.load(store), None
    assert isinstance(predictor.answers, Classes)
    classes = predictor.answers.names
    for first in range(0, len(classes), _CLASSES_PER_BLOCK):
        some = classes[first : first + _CLASSES_PER_BLOCK]
        vocabulary, weights = predictor.scorer.features(np.eye(len(classes), len(some), -first, np.float32))
        if names is None:
            rows = method.rows.of(method.trial.training.stored_rows(store))
            names = feature_names(method.gram.kernel, rows, vocabulary.keys)
        for name, loadings in zip(some, weights.T, strict=True):
            table = pl.select(pl.lit(name).alias("class"), feature=names, loading=loadings)
            yield table.filter(pl.col("loading") != 0).sort("loading", descending=True, maintain_order=True)
