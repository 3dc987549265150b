"""Opening a Gram matrix as an operator."""

from dataclasses import replace

from bigkpca.gram.factored import Factored
from bigkpca.gram.passes import Tiled
from bigkpca.gram.spec import Gram
from bigkpca.stages.stage import Part
from bigkpca.store.arrays import Store

GramOperator = Factored | Tiled


def open_gram(gram: Gram, part: Part) -> GramOperator:
    """A stage that opens a tiled matrix must steer, or its passes stay on one worker."""
    if not gram.factored:
        return Tiled(gram, part)
    items = gram.rows.shared(part)
    features = part.shared("features", gram.name, lambda: Factored.of(gram.kernel, items, part.threads))
    return replace(features, threads=part.threads)


def without_tiles(gram: Gram, store: Store) -> Gram:
    """The same matrix on a route that is open now: `clean` may have dropped its tiles."""
    cleaned = gram.survey.route == "stored" and not store.has(gram.name)
    return replace(gram, survey=replace(gram.survey, route="streamed")) if cleaned else gram
