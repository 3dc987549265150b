"""Opening a Gram matrix as an operator."""

from dataclasses import replace

from bigkpca.engine.gram.factored import Factored, Softened
from bigkpca.engine.gram.passes import Tiled
from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.stages.stage import Part
from bigkpca.engine.store.arrays import Store

GramOperator = Factored | Softened | Tiled
"""Each has a `size`, its `memory`, `matmat`, `restricted`, `functions`, and the `keys` of a readout or None."""


def open_gram(gram: Gram, part: Part) -> GramOperator:
    """A stage that opens a tiled matrix must steer, or its passes stay on one worker."""
    if gram.tiled:
        return Tiled(gram, part)
    items, held = gram.rows.shared(part), gram.survey.held
    features = part.shared("features", gram.name, lambda: Factored.of(gram.kernel, items, part.threads, held))
    features = replace(features, threads=part.threads)
    return features if gram.by_feature else Softened.of(features)


def without_tiles(gram: Gram, store: Store) -> Gram:
    """The same matrix on a route that is open now: `clean` may have dropped its tiles."""
    cleaned = gram.survey.route == "stored" and not store.has(gram.name)
    return replace(gram, survey=replace(gram.survey, route="streamed")) if cleaned else gram
