"""The known words that a linguist would cite for an answer: the most similar ones that behave in the same way."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel

from bigkpca.job.keys import LexiconKeys
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import beside
from bigkpca.models.base.rules import Endings, Rules
from bigkpca.models.kpca.interpretation.neighbours import similarities
from bigkpca.preprocessing.columns import WEIGHT, users_columns
from bigkpca.strings.top_k import top_k

_SHOWN_PER_ANSWER = 5
_MAX_CANDIDATES = 5000


def analogies(
    lexicon: Items, keys: LexiconKeys, item: Items, answers: Sequence[str], kernel: Kernel, rules: Rules
) -> pl.DataFrame:
    """List the nearest rows that behave like each answer, with the answer that each `supports` and its `similarity`.

    Only rows with the item's own `given` values are consulted, if there are any.
    """
    known = lexicon.frame[WEIGHT].to_numpy() > 0
    alike = np.logical_and.reduce(
        [known, *((lexicon.frame[name] == item.frame[name][0]).to_numpy() for name in keys.given)]
    )
    lexicon, word = lexicon.take(np.flatnonzero(alike if alike.any() else known)), item.texts()[0]
    cosines = similarities(lexicon, item, kernel)["similarity"].to_numpy()
    nearest = top_k(cosines.round(12), _MAX_CANDIDATES)
    pairs = list(zip(nearest.tolist(), lexicon.frame[nearest].select(keys.input, keys.target).iter_rows(), strict=True))
    rows, supported = list[int](), list[str]()
    for answer in answers:
        found = {pair: row for row, pair in reversed(pairs) if _supports(rules, pair, word, answer)}
        rows += sorted(found.values(), key=lambda row: (-cosines[row], row))[:_SHOWN_PER_ANSWER]
        supported += [answer] * (len(rows) - len(supported))
    new = pl.DataFrame({"supports": pl.Series(supported, dtype=pl.String), "similarity": cosines[rows]})
    return beside(users_columns(lexicon.frame)[np.array(rows, np.int64)], new)


def _supports(rules: Rules, pair: tuple[str, str], word: str, answer: str) -> bool:
    """Test whether a known pair makes the answer's change: by the same rule, or by the same edits anywhere in it."""
    same = rules.apply(rules.of(*pair), word) == answer
    return same or (isinstance(rules, Endings) and _changes(*pair) == _changes(word, answer))


def _changes(word: str, form: str) -> list[tuple[str, str, bool, bool]]:
    """List the edits from word to form, each as old text, new text, and whether it is at the start and at the end."""
    steps = (step for step in Indel.opcodes(word, form).as_list() if step[0] != "equal")
    return sorted((word[a:b], form[c:d], a == 0, b == len(word)) for _, a, b, c, d in steps)
