"""Known paradigms, arranged so that a form's analogues are quickly found."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from bigkpca.jit import allocating, inlined, inner
from bigkpca.lexicon.words import Words, offsets_of
from bigkpca.models.edits.coding import as_strings
from bigkpca.models.paradigms.forms import SPACES, Forms, first_in, key_of, text_of
from bigkpca.models.paradigms.proportions import (
    FIRST_WORD,
    FROM_END,
    INNER,
    PLACINGS,
    Slate,
    shared_end,
    shared_start,
    solve,
)
from bigkpca.strings.alignment import alignment_buffers

BY_END, BY_START = range(2)
TESTS = 3e6
"""About so many proportions are tried, to find how reliable the cells are."""
_TESTS_PER_PAIR = 12, 300
_MAX_PASSED = 4000  # Forms whose lexemes lack the wanted cell.
_NONE, _SEVERAL, _GRAM_SLOTS = -2, -3, 1 << 18
_PLACINGS = len(PLACINGS)


class FormIndex(NamedTuple):
    """The forms of cell c are `orders[:, bounds[c]:bounds[c + 1]]`, sorted from their end and from their start.

    `reliability[wanted, known]` is how often the change between the cells carried over from a lexeme to the next that
    rhymes with it. It is 0 if no lexeme has both. `grams` is a hash table of the bigrams and trigrams, with the one
    lexeme that has each, or `_NONE` or `_SEVERAL`.
    """

    bounds: np.ndarray
    orders: np.ndarray
    reliability: np.ndarray
    grams: np.ndarray

    @classmethod
    def of(cls, forms: Forms, related: np.ndarray, progress: Callable[[float], None]) -> "FormIndex":
        """`related` (n_cells, n_cells) says which cells may be of one paradigm."""
        texts = pl.DataFrame({"cell": forms.cells, "text": as_strings(Words(forms.symbols, forms.offsets, ()))})
        keys = pl.col("text").str.reverse(), pl.col("text")
        orders = [texts.select(pl.arg_sort_by("cell", key, maintain_order=True)).to_series() for key in keys]
        sizes = np.bincount(forms.cells, minlength=len(related))
        index = cls(offsets_of(sizes), np.array(orders, np.int32), np.zeros(related.shape, np.float32), _grams(forms))
        tests, slate = int(np.clip(TESTS / related.sum(), *_TESTS_PER_PAIR)), slate_for(forms, forms)
        for cell in range(len(related)):
            progress(cell / len(related))
            strides = np.maximum(np.minimum(sizes, sizes[cell]) // tests, 1) * related[cell]
            met, tried, right = _try_rhymes(
                forms, index.orders[BY_END, slice(*index.bounds[cell:][:2])], strides, slate
            )
            index.reliability[:, cell] = (met > 0) * (right + 0.5) / (tried + 1.5)
        return index


def slate_for(known: Forms, asked: Forms) -> Slate:
    """Enough for any proportion of two known forms and an asked one."""
    of_known, of_asked = (np.diff(forms.offsets).max(initial=0) for forms in (known, asked))
    return Slate(np.empty(of_known + of_asked + 2, np.int32), np.zeros(3, np.int64), *alignment_buffers(of_known))


@inlined
def proportion(known: Forms, a: int, b: int, asked: Forms, word: int, placing: int, slate: Slate) -> int:
    """`solve`, for the numbers of forms."""
    phrases = 0 < asked.traits[word, SPACES] == known.traits[a, SPACES] == known.traits[b, SPACES]
    if placing == FIRST_WORD and not (
        asked.traits[word, SPACES] > 0 == known.traits[a, SPACES] == known.traits[b, SPACES]
    ):
        return -1
    space = asked.space if phrases or placing == FIRST_WORD else -1
    return solve(text_of(known, a), text_of(known, b), text_of(asked, word), space, asked.vowels, placing, slate)


@inner
def holds(known: Forms, a: int, b: int, asked: Forms, word: int, other: int, slate: Slate) -> bool:
    """Whether a : b = word : other."""
    sizes = known.offsets[b + 1] - known.offsets[b], asked.offsets[word + 1] - asked.offsets[word]
    if sum(sizes) != known.offsets[a + 1] - known.offsets[a] + asked.offsets[other + 1] - asked.offsets[other]:
        return False
    for placing in range(_PLACINGS):
        if placing in (FROM_END, FIRST_WORD) or slate.counts[INNER]:
            size = proportion(known, a, b, asked, word, placing, slate)
            if size > 0 and key_of(slate.form, 0, size) == asked.keys[other]:
                return True
    return False


@inlined
def _gram(text: np.ndarray, end: int, length: int) -> int:
    """The slot of the symbols up to `end`, which may lie beyond the word's edges."""
    key = length
    for at in range(end - length + 1, end + 1):
        key = (key * 1009 + (text[at] + 1 if 0 <= at < len(text) else 0)) % 1_000_000_007
    return key * 40503 % _GRAM_SLOTS


@allocating
def _grams(forms: Forms) -> np.ndarray:
    table = np.full(_GRAM_SLOTS, _NONE, np.int32)
    for form in range(len(forms.cells)):
        text, lexeme = text_of(forms, form), forms.lexemes[form]
        for end in range(len(text) + 1):
            for length in (2, 3):
                slot = _gram(text, end, length)
                table[slot] = lexeme if table[slot] == _NONE or table[slot] == lexeme else _SEVERAL
    return table


@inner
def novelties(grams: np.ndarray, text: np.ndarray, length: int, barred: int, asked: Forms, sources: np.ndarray) -> int:
    """How many of a text's n-grams neither the known lexemes have, nor the forms `sources` of `asked`."""
    count = 0
    for end in range(len(text) + 1):
        slot = _gram(text, end, length)
        new = grams[slot] == _NONE or grams[slot] == barred
        for source in sources:
            own = text_of(asked, source)
            for place in range(new * (len(own) + 1)):
                new &= _gram(own, place, length) != slot
        count += new
    return count


@allocating
def _try_rhymes(forms: Forms, order: np.ndarray, strides: np.ndarray, slate: Slate) -> np.ndarray:
    """For each other cell: the forms of `order` that have it, the proportions tried, and those that held."""
    sums, last = np.zeros((3, len(strides)), np.int64), np.zeros((len(strides), 2), np.int64)
    for word in order:
        lexeme = forms.lexemes[word]
        for other in range(forms.starts[lexeme], forms.starts[lexeme + 1]):
            cell = forms.cells[other]
            if not strides[cell] or cell == forms.cells[word]:
                continue
            a, b = last[cell, 0], last[cell, 1]
            if sums[0, cell] and sums[0, cell] % strides[cell] == 0 and forms.lexemes[a] != lexeme:
                sums[1, cell] += 1
                sums[2, cell] += holds(forms, a, b, forms, word, other, slate)
            sums[0, cell] += 1
            last[cell, 0], last[cell, 1] = word, other
    return sums


@inner
def add_nearest(
    known: Forms,
    order: np.ndarray,
    edge: int,
    word: np.ndarray,
    wanted: int,
    barred: int,
    found: np.ndarray,
    count: int,
) -> int:
    """Fill `found[count:]` with the forms that share most of an `edge` with the word, and their `wanted` forms.

    `order` lists one cell from that edge. The lexeme `barred` is passed over. Returns the new count.
    """
    low, high, earlier = 0, len(order), count
    while low < high:
        middle = (low + high) // 2
        text = text_of(known, order[middle])
        same = _shared(text, word, edge)
        at, place = (same, same) if edge == BY_START else (len(text) - 1 - same, len(word) - 1 - same)
        before = same < len(word) and (same == len(text) or text[at] < word[place])
        low, high = (middle + 1, high) if before else (low, middle)
    low, left, right = low - 1, -2, -2
    for _ in range(min(len(order), _MAX_PASSED)):
        if count == len(found):
            break
        if left == -2:
            left = _shared(text_of(known, order[low]), word, edge) if low >= 0 else -1
        if right == -2:
            right = _shared(text_of(known, order[high]), word, edge) if high < len(order) else -1
        if left > right or (left == right and (low + high) % 2):
            a, low, left = order[low], low - 1, -2
        else:
            a, high, right = order[high], high + 1, -2
        b = first_in(known.cells, known.starts, known.lexemes[a], wanted)
        new = b >= 0 and known.lexemes[a] != barred
        for other in range(earlier):
            new &= found[other, 0] != a
        while new and count < len(found) and b < known.starts[known.lexemes[a] + 1] and known.cells[b] == wanted:
            found[count, 0], found[count, 1] = a, b
            count, b = count + 1, b + 1
    return count


@inlined
def _shared(a: np.ndarray, b: np.ndarray, edge: int) -> int:
    return shared_start(a, b) if edge == BY_START else shared_end(a, b)
