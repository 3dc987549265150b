"""Opening a Gram matrix as an operator."""

from dataclasses import replace

from bigkpca.gram.factored import Factored
from bigkpca.gram.passes import Tiled
from bigkpca.gram.spec import Gram
from bigkpca.stages.stage import Part

GramOperator = Factored | Tiled


def open_gram(gram: Gram, part: Part) -> GramOperator:
    """A stage that opens a tiled matrix must steer, or its passes stay on one worker."""
    if not gram.factored:
        return Tiled(gram, part)
    items = gram.rows.shared(part)
    features = part.shared("features", gram.name, lambda: Factored.of(gram.kernel, items, part.threads))
    return replace(features, threads=part.threads)
