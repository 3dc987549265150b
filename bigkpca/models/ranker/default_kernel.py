"""The kernel for classes and edits: both edges of a word in several degrees of detail, crossed with `given` values."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from operator import add, mul

import numpy as np
import polars as pl

from bigkpca.errors import KeyProblem
from bigkpca.job.keys import LexiconKeys
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.catalogue import bundle, characters, column, melody, ngram, prefix, skeleton, suffix, template
from bigkpca.models.base.rules import Rules
from bigkpca.preprocessing.lexicon import notations_of

Edge = Callable[[int], Kernel]
MIDDLE = 0.02 * ngram(3)
"""A class may depend on the middle of a word too, and so may an inflection whose class is not given."""
_MAX_GIVEN = 20
_MANY_ROWS = 500
_SAMPLE = 5000


def default_kernel(keys: LexiconKeys, lexicon: pl.DataFrame, edge: str, *further: Kernel) -> Kernel:
    """The `edge`, "start" or "end", gets most of the weight. `further` terms are added as they are."""
    near, far = (prefix, suffix) if edge == "start" else (suffix, prefix)
    kernel = reduce(add, further, _shape(near, far))
    if keys.given:
        tagged = [name for name in keys.given if notations_of(keys)[name].splits(lexicon[name].unique())]
        # A bundle with many rows of its own needs little from those that share its tags, and they cost the most.
        common = [name for name in tagged if np.median(lexicon[name].unique_counts()) >= _MANY_ROWS]
        kernel += _contexts(keys.given, set(tagged) - set(common)) * _rough_shape(near, far)
        kernel = reduce(add, (0.3 * bundle(name) * (1 + near(4)) for name in common), kernel)
    return characters(kernel) if keys.symbols == "letters" and not keys.multigraphs else kernel


def _shape(near: Edge, far: Edge) -> Kernel:
    return (
        0.2 * far(4)
        + melody(0.2 * near(3) + 0.1 * far(2))
        + 0.1 * far(3) * near(3)
        + 0.2 * template(near(8))
        + skeleton(0.2 * near(10) + 0.1 * far(3))
        + near(10)
        + near(7)
    )


def _rough_shape(near: Edge, far: Edge) -> Kernel:
    return 1 + near(5) + 0.3 * far(2) + skeleton(0.3 * near(5) + 0.3 * far(2)) + melody(0.3 * near(2) + 0.2 * far(2))


def _contexts(given: tuple[str, ...], tagged: set[str]) -> Kernel:
    if len(given) > _MAX_GIVEN:
        raise KeyProblem("lexicon.given", f"the default kernel takes {_MAX_GIVEN} columns at most. Set model.kernel.")
    terms: list[Kernel] = []
    for name in given:
        terms.append(column(name))
        if name in tagged:
            terms.append(0.3 * bundle(name))
    if len(given) > 1:
        terms.append(reduce(mul, map(column, given)))
    return reduce(add, terms)


def telling_edge(keys: LexiconKeys, known: pl.DataFrame, rules: Rules) -> str:
    """It is the start if alphabetical neighbours share their rule clearly more often than rhyming ones."""
    pair = pl.col(keys.input), pl.col(str(keys.target))
    sample = known.sample(min(len(known), _SAMPLE), seed=0).unique([*keys.given, keys.input], maintain_order=True)

    def agreements(rows: pl.DataFrame) -> int:
        ordered = rows.sort(*keys.given, pair[0].str.reverse()).select(pair)
        found = [rules.of(word, answer) for word, answer in ordered.iter_rows()]
        return sum(one == other for one, other in pairwise(found))

    ends, beginnings = agreements(sample), agreements(sample.with_columns(each.str.reverse() for each in pair))
    return "start" if beginnings > ends + np.sqrt(len(sample)) else "end"
