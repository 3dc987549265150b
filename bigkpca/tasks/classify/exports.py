"""The table of what each feature adds to each class's loading."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from bigkpca.cluster.workers import stop_if_abandoned
from bigkpca.errors import UserError
from bigkpca.gram.spec import Gram
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.store.arrays import Store
from bigkpca.tasks.classify.classes import Classes
from bigkpca.tasks.supervised.candidates import Candidates

_CLASSES_AT_ONCE = 16


def class_feature_loadings(method: Candidates, store: Store) -> Iterator[pl.DataFrame]:
    """Class by class, with the strongest features first. Loadings of 0 are left out."""
    if not method.gram.factored:
        raise UserError('This model has no features to list, since its route is not "factored". Try `explain`.')
    predictor, names = method.load(store), None
    assert isinstance(predictor.answers, Classes)
    classes = predictor.answers.names
    for first in range(0, len(classes), _CLASSES_AT_ONCE):
        some = classes[first : first + _CLASSES_AT_ONCE]
        vocabulary, weights = predictor.loadings.features(np.eye(len(classes), len(some), -first, np.float32))
        names = _feature_names(method.gram, store, vocabulary) if names is None else names
        for name, loadings in zip(some, weights.T, strict=True):
            table = pl.select(pl.lit(name).alias("class"), feature=names, loading=loadings)
            yield table.filter(pl.col("loading") != 0).sort("loading", descending=True, maintain_order=True)


def _feature_names(gram: Gram, store: Store, vocabulary: Vocabulary) -> pl.Series:
    """Keys are hashes, so each name is read from a row that has the feature."""
    lexicon, names = gram.rows.read(store), np.full(len(vocabulary) + 1, "", object)
    # The last entry takes the features that the model lacks.
    named = np.arange(len(names)) == len(vocabulary)
    for start in range(0, len(lexicon), 1024):
        stop_if_abandoned()
        items = lexicon.take(slice(start, start + 1024))
        bags = gram.kernel.features(items)
        for row, columns in enumerate(np.split(vocabulary.columns(bags.keys), bags.offsets[1:-1])):
            if not named[columns].all():
                names[columns], named[columns] = gram.kernel.names(items.take(slice(row, row + 1))), True
    return pl.Series(names[:-1].tolist(), dtype=pl.String)
