"""The kernel for classes and edits: both edges of a word in several degrees of detail, crossed with `given` values."""

from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from operator import add, mul

import numpy as np
import polars as pl

from bigkpca.errors import KeyProblem
from bigkpca.job.keys import LexiconKeys
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.catalogue import bundle, characters, column, melody, ngram, prefix, skeleton, suffix, template
from bigkpca.lexicon.blocks import Blocks
from bigkpca.models.base.rules import Rules
from bigkpca.preprocessing.lexicon import notations_of
from bigkpca.strings.neighbours import agreeing_neighbours

Edge = Callable[[int], Kernel]
MIDDLE = 0.02 * ngram(3)
"""A class may depend on the middle of a word too, and so may an inflection whose class is not given."""
_MAX_GIVEN = 20
_MANY_ROWS = 500
_SAMPLE = 5000


def default_kernel(keys: LexiconKeys, lexicon: Blocks, edge: str, *further: Kernel) -> Kernel:
    """Build the kernel. The `edge`, "start" or "end", gets most of the weight. `further` terms are added to it.

    Each `given` value has its own copy of a coarser kernel on the word, and so has each tag within a bundle of tags.
    """
    near, far = (prefix, suffix) if edge == "start" else (suffix, prefix)
    kernel = reduce(add, further, _word_kernel(near, far))
    if keys.given:
        counts = {name: lexicon.counts(name) for name in keys.given}
        tagged = [name for name in keys.given if notations_of(keys)[name].splits(counts[name]["value"])]
        # A bundle with many rows of its own gains little from sharing its tags' features, which cost the most.
        common = [name for name in tagged if np.median(counts[name]["count"]) >= _MANY_ROWS]
        kernel += _contexts(keys.given, set(tagged) - set(common)) * _coarse_word_kernel(near, far)
        kernel = reduce(add, (0.3 * bundle(name) * (1 + near(4)) for name in common), kernel)
    return characters(kernel) if keys.symbols == "letters" and not keys.multigraphs else kernel


def _word_kernel(near: Edge, far: Edge) -> Kernel:
    return (
        0.2 * far(4)
        + melody(0.2 * near(3) + 0.1 * far(2))
        + 0.1 * far(3) * near(3)
        + 0.2 * template(near(8))
        + skeleton(0.2 * near(10) + 0.1 * far(3))
        + near(10)
        + near(7)
    )


def _coarse_word_kernel(near: Edge, far: Edge) -> Kernel:
    return 1 + near(5) + 0.3 * far(2) + skeleton(0.3 * near(5) + 0.3 * far(2)) + melody(0.3 * near(2) + 0.2 * far(2))


def _contexts(given: tuple[str, ...], tagged: set[str]) -> Kernel:
    """Build a kernel that counts the given values, the tags and the combination of values that two rows share."""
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


def informative_edge(keys: LexiconKeys, known: Blocks, rules: Rules) -> str:
    """Choose the edge of the words that says more about their answers.

    It is the "start" only if alphabetical neighbours share their rule clearly more often than rhyming ones do.
    """
    sample = known.sample(_SAMPLE).unique([*keys.given, keys.input], maintain_order=True)
    words, answers = sample[keys.input], sample[str(keys.target)]

    def agreements(edge: str, found: Iterable[Hashable]) -> int:
        numbers: dict[Hashable, int] = {}
        labels = pl.Series([numbers.setdefault(rule, len(numbers)) for rule in found], dtype=pl.Int64)
        return agreeing_neighbours(words, labels, edge, sample.select(keys.given))

    # Rules describe the end of a word, so those for its start are read off the reversed texts.
    at_start = agreements("start", map(rules.of, words.str.reverse(), answers.str.reverse()))
    return "start" if at_start > agreements("end", map(rules.of, words, answers)) + np.sqrt(len(sample)) else "end"
