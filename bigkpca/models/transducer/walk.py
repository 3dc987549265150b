"""The one compiled loop that follows paths, to learn from their steps or to score them."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled, inner
from bigkpca.kernels.bags import chain
from bigkpca.kernels.grams import EDGE
from bigkpca.models.transducer.actions import COPY, DELETE, ECHOES, INSERT, MAX_CHOICES, STOP
from bigkpca.models.transducer.features import FACTS, REACH
from bigkpca.models.transducer.softmax import VECTOR, add_weights, descend

MARGIN = MAX_CHOICES + VECTOR
"""The length of a table beyond its last slot."""
_HAND, _CLASS, _OUT, _ACT, _OUT_VOWEL = map(FACTS.index, ("in+0", "class+0", "out-1", "act-1", "out-vowel-1"))
_INSERTED, _CHANGE, _CHANGES, _VOWEL = map(FACTS.index, ("inserted", "change", "changes", "vowel-2"))
_COUNTS, _FIRST, _WORD = map(FACTS.index, ("vowels-before", "first", "word"))
_OUT_CLASS, _MARK, _MARKS, _SHAPE = map(FACTS.index, ("out-class-1", "out-mark", "out-marks", "shape"))
_ECHOED = tuple(map(FACTS.index, ("", "vowel+1", "out-vowel-1", "in+0", "out-1")))
_MAX_VOWELS, _MAX_BEFORE, _MAX_AFTER, _FURTHEST_VOWEL = 3, 4, 6, 16
_SURE = 0.998
_RESTS = 2


class Tape(NamedTuple):
    """Words, and for each symbol of their alphabet its key, whether it is a vowel, and its marks' key or 0."""

    symbols: np.ndarray
    offsets: np.ndarray
    keys: np.ndarray
    vowels: np.ndarray
    marks: np.ndarray


class Learning(NamedTuple):
    """`weights` is for each path. `rests` says how many visits each step may still sit out. A rate of 0 only scores."""

    squares: np.ndarray
    weights: np.ndarray
    rests: np.ndarray
    rate: float
    dropout: float
    seed: int


class Trace(NamedTuple):
    """What a walk leaves behind. The scored steps' `facts` and their menus' `probabilities` reuse their rows at need.

    The slots of a step's `own` and `shared` features, and each action's lane in `echoes`, are those of the last.
    """

    facts: np.ndarray
    probabilities: np.ndarray
    own: np.ndarray
    shared: np.ndarray
    echoes: np.ndarray


SCORING = Learning(np.zeros(0, np.float32), np.zeros(0, np.float32), np.zeros(0, np.uint8), 0.0, 0.0, 0)


@inner
def _look(tape: Tape, start: int, stop: int, place: int, facts: np.ndarray) -> None:
    """Note the facts of the input around a place."""
    symbols, _, keys, vowels, _ = tape
    for offset in range(-REACH, REACH + 1):
        inside = start <= place + offset < stop
        facts[_HAND + offset] = keys[symbols[place + offset]] if inside else EDGE
        facts[_CLASS + offset] = vowels[symbols[place + offset]] if inside else 2
    for side in range(2):
        way, found = 2 * side - 1, 0
        facts[_VOWEL + 2 * side] = facts[_VOWEL + 2 * side + 1] = EDGE
        for distance in range(1, _FURTHEST_VOWEL):
            at = place + way * distance
            if not start <= at < stop or found == _MAX_VOWELS:
                break
            if vowels[symbols[at]]:
                if found < 2:
                    facts[_VOWEL + 1 + side + way * found] = keys[symbols[at]]
                found += 1
        facts[_COUNTS + side] = found
    facts[_COUNTS + 2] = place - start if place - start < _MAX_BEFORE else _MAX_BEFORE
    facts[_COUNTS + 3] = stop - place if stop - place < _MAX_AFTER else _MAX_AFTER


@inner
def _note(tape: Tape, place: int, action: int, facts: np.ndarray) -> bool:
    """Note the facts that an action leaves behind. Returns whether it moves on."""
    symbols, _, keys, vowels, marks = tape
    inserts = action >= INSERT and action & 1 == INSERT & 1
    key = shape = np.uint64(action)
    written = symbols[place] if action == COPY else (action - INSERT) >> 1
    if action != DELETE:
        for back in range(3, 0, -1):
            facts[_OUT + back] = facts[_OUT + back - 1]
        facts[_OUT] = keys[written]
        facts[_OUT_CLASS + 2], facts[_OUT_CLASS + 1] = facts[_OUT_CLASS + 1], facts[_OUT_CLASS]
        facts[_OUT_CLASS], facts[_MARKS] = marks[written] + vowels[written], facts[_MARKS] | marks[written]
        facts[_MARK] = marks[written] if marks[written] else facts[_MARK]
        shape = np.uint64(STOP) if vowels[written] else keys[written]
        if vowels[written]:
            facts[_OUT_VOWEL + 1], facts[_OUT_VOWEL] = facts[_OUT_VOWEL], keys[written]
        key = key if action == COPY else keys[written] + np.uint64(inserts)
    facts[_ACT + 2], facts[_ACT + 1], facts[_ACT] = facts[_ACT + 1], facts[_ACT], key
    facts[_INSERTED] = chain(facts[_INSERTED], key) if inserts else EDGE
    facts[_CHANGE] = EDGE if action == COPY else chain(facts[_CHANGE], key)
    # An accent adds nothing to the shape of its vowel.
    if action != DELETE and not (shape == STOP and facts[_OUT_CLASS + 1] == 1 and marks[written]):
        facts[_SHAPE] = EDGE if action == COPY else chain(facts[_SHAPE], shape)
    facts[_CHANGES] = facts[_CHANGES] if action == COPY else chain(facts[_CHANGES], key)
    return not inserts


@inner
def _list_slots(
    templates: tuple, tags: tuple, bundle: int, facts: np.ndarray, sieve: tuple, own: np.ndarray, shared: np.ndarray
) -> tuple[np.int64, np.int64]:
    """Fill `own` and `shared`, and return their counts. `sieve` has the table's mask, and dropout's noise and bar."""
    (recipes, crossings, owned), (_, tag_keys, tag_offsets), (mask, noise, bar) = templates, tags, sieve
    n_own = n_shared = np.int64(0)
    for template in range(len(recipes)):
        key = np.uint64(template + 1)
        for at in range(recipes.shape[1]):
            if not recipes[template, at]:
                break
            key = chain(key, facts[np.uint64(recipes[template, at])])
        for tag in range(tag_offsets[bundle], tag_offsets[bundle + 1 + crossings[template]]):
            crossed = chain(key, tag_keys[np.uint64(tag)])
            kept = (crossed * (noise | np.uint64(1))) >> np.uint64(56) >= bar
            # Writing both lists, and counting on in one at most, needs no branch.
            own[np.uint64(n_own)] = shared[np.uint64(n_shared)] = crossed & mask
            n_own += kept & (owned[template] == 1)
            n_shared += kept & (owned[template] == 0)
    return n_own, n_shared


@compiled
def walk(
    table: np.ndarray,
    templates: tuple,
    menus: tuple,
    tape: Tape,
    tags: tuple,
    paths: tuple,
    order: np.ndarray,
    first: int,
    learning: Learning,
    trace: Trace,
    room: tuple,
    taken: np.ndarray,
) -> None:
    """Follow the paths in `order`, and score each from its step `first` on.

    `taken` (n_actions,) gets the probability of each scored action, which is 0 if it is not on the menu.
    """
    menu_offsets, choices, lanes = menus
    (rows, actions, offsets), (squares, weights, rests, rate, dropout, seed) = paths, learning
    (symbols, starts, keys, _, _), (seen, probabilities, own, shared, echoes) = tape, trace
    facts, own_sums, shared_sums = room
    mask, other, scored = np.uint64(len(table) - MARGIN - 1), len(menu_offsets) - 3, 0
    bar, scale = np.uint64(dropout * 256), np.float32(1 / (1 - dropout))
    for path in order:
        start, stop, bundle = starts[rows[path]], starts[rows[path] + 1], 3 * tags[0][rows[path]]
        for fact in range(len(facts)):
            facts[fact] = EDGE
        for at in range(start, stop):
            facts[_WORD] = chain(facts[_WORD], keys[symbols[at]])
            if at - start < 2:
                facts[_FIRST + at - start] = keys[symbols[at]]
            if stop - at <= 3:
                facts[_WORD + at - stop] = keys[symbols[at]]
        place = start
        for step in range(offsets[path], offsets[path + 1]):
            action = actions[step]
            if rate and rests[step]:
                rests[step] -= 1
            elif step - offsets[path] >= first:
                _look(tape, start, stop, place, facts)
                sieve = mask, chain(np.uint64(seed), np.uint64(step)), bar
                n_own, n_shared = _list_slots(templates, tags, bundle, facts, sieve, own, shared)

                # Score the menu.
                symbol = other + 1 if place == stop else symbols[place] if symbols[place] < other else other
                menu, size, width = menu_offsets[symbol], menu_offsets[symbol + 1] - menu_offsets[symbol], np.int64(0)
                for at in range(size):
                    width = lanes[menu + at, 0] + 1 if lanes[menu + at, 0] >= width else width
                    echoes[at] = 0
                    if choices[menu + at] >= INSERT and choices[menu + at] & 1 == INSERT & 1:
                        key = keys[(choices[menu + at] - INSERT) >> 1]
                        for echo in range(1, ECHOES):
                            echoes[at] = echo if key == facts[_ECHOED[echo]] else echoes[at]
                add_weights(table, own, n_own, size, own_sums)
                add_weights(table, shared, n_shared, width, shared_sums)
                most, total, out, shared_sums[0] = np.float32(-np.inf), np.float32(0), scored % len(probabilities), 0
                for at in range(size):
                    score = shared_sums[lanes[menu + at, 0]] + shared_sums[lanes[menu + at, 1]]
                    own_sums[at] = scale * (own_sums[at] + score + shared_sums[echoes[at]])
                    most = own_sums[at] if own_sums[at] > most else most
                for at in range(size):
                    gap = own_sums[at] - most
                    own_sums[at] = np.float32(1e-7) if gap < -16 else np.exp(gap)
                    total += own_sums[at]
                probability = np.float32(0)
                for at in range(size):
                    probabilities[out, at] = own_sums[at] / total
                    probability = probabilities[out, at] if choices[menu + at] == action else probability
                taken[step] = probability
                if len(seen) > 1:
                    for fact in range(len(facts)):
                        seen[scored, fact] = facts[fact]
                scored += 1

                # Learn. The sums now take the gradients, and lane 0, which is no echo, takes none.
                if rate and probability > _SURE:
                    rests[step] = _RESTS
                elif rate and probability:
                    for lane in range(width):
                        shared_sums[lane] = 0
                    for at in range(size):
                        own_sums[at] = slope = probabilities[out, at] - np.float32(choices[menu + at] == action)
                        shared_sums[lanes[menu + at, 0]] += slope
                        shared_sums[lanes[menu + at, 1]] += slope
                        shared_sums[echoes[at]] += slope
                    shared_sums[0] = 0
                    descend(table, squares, own, n_own, own_sums, size, weights[path], rate)
                    descend(table, squares, shared, n_shared, shared_sums, width, weights[path], rate)

            if action == STOP:
                break
            place += _note(tape, place, action, facts)
