"""The export `contradicted`: the rows of a lexicon that its own model speaks against most."""

from collections.abc import Callable

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import Job
from bigkpca.lexicon.table import beside
from bigkpca.models.base.method import LEFT_OUT
from bigkpca.models.base.rankings import ranking_columns
from bigkpca.models.base.sharded import Sharded
from bigkpca.preprocessing.case import capitals_of
from bigkpca.preprocessing.columns import LEXICON, learnt_blocks, users_columns
from bigkpca.preprocessing.traits import Traits
from bigkpca.schema import PREDICTION, PROBABILITY

FORM_PROBABILITY = "form_probability"
"""The column for the probability of a row's own answer."""
_MIN_LISTED, _LISTED_SHARE = 1000, 0.05
_ROWS_AT_ONCE = 8192


def listed_count(size: int) -> int:
    """Say how many suspects are listed at most for a lexicon of `size` rows."""
    return max(_MIN_LISTED, round(_LISTED_SHARE * size))


def lowest_scoring(
    store: Store, score: Callable[[pl.DataFrame], pl.Series], predict: Callable[[pl.DataFrame], pl.DataFrame]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Find the training rows whose own answers `score` lowest, and for each what the model would `predict` instead.

    The first table has the user's columns, and the second ends with the scores.
    Both have the lowest first, and ties keep the lexicon's order.
    """
    stored = store.table_blocks(LEXICON)
    lexicon = learnt_blocks(stored.with_values(LEFT_OUT, np.arange(len(stored), dtype=np.int32)))
    scores = pl.concat(score(rows) for block in lexicon for rows in block.iter_slices(_ROWS_AT_ONCE))
    lowest = np.argsort(scores.to_numpy(), kind="stable")[: listed_count(len(lexicon))]
    suspects = lexicon.take(lowest)
    found = pl.concat(map(predict, suspects.iter_slices(_ROWS_AT_ONCE)))
    return users_columns(suspects), found.with_columns(scores.gather(lowest))


def contradicted_answers(model: Sharded, traits: Traits, store: Store) -> list[pl.DataFrame]:
    """List the rows whose answers are least probable. As far as the model can, it leaves out the row in question."""
    # A subclass may answer from the lexicon's own list, which contradicts nothing. So only the shards are loaded.
    predictor, job, items = Sharded.load(model, store), model.methods[0].job, model.methods[0].rows.of

    def predict(rows: pl.DataFrame) -> pl.DataFrame:
        return ranking_columns(predictor.rank(items(rows), 1), 1)

    def score(rows: pl.DataFrame) -> pl.Series:
        """Most answers are the model's best, and finding that is much quicker than scoring."""
        best = predict(rows)
        others = best[PREDICTION.name].ne_missing(rows[model.target]).arg_true()
        scores = best[PROBABILITY.name].alias(FORM_PROBABILITY)
        if len(others):
            asked = items(rows[others])
            scores = scores.scatter(others, predictor.score(asked, asked.texts(model.target)))
        return scores

    suspects, found = lowest_scoring(store, score, predict)
    return [suspects_table(store, job, traits, suspects, found)]


def suspects_table(store: Store, job: Job, traits: Traits, suspects: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Set what the model `found` beside the user's columns of the suspects. Forms get their words' capitals."""
    if traits.answers == "forms":
        capitals = capitals_of(job, traits, store.table_blocks(LEXICON))
        found = found.with_columns(capitals.answers(found[PREDICTION.name], suspects[job.lexicon.input]))
    return beside(suspects, found)
