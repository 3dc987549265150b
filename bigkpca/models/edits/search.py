"""Finding edits for new words: the best of all, or the best that makes a given form."""

import math
from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating, compiled, inner
from bigkpca.models.edits.changes import INNER, PREFIX, SUFFIX, Options, applicable, equal, spell, write_new
from bigkpca.models.edits.coding import Stems
from bigkpca.models.edits.outputs import MAX_OUTPUTS, Outputs, list_outputs
from bigkpca.models.edits.pools import Pools

BEAM = (3, 6, 6)
"""How many options of each slot are combined."""


class Inventory(NamedTuple):
    """The learnt options, the pools that say which words may take them, and their outputs."""

    options: Options
    pools: Pools
    outputs: Outputs


def best_forms(inventory: Inventory, stems: Stems, groups: np.ndarray, output_scores: np.ndarray, out: tuple) -> None:
    """Find each word's best distinct forms, by combining the best few options of each slot.

    `out` has `scores` (n_words, n_forms), which must start at −inf, `symbols` and `offsets`. Form j of word i is run
    number i × n_forms + j of the last two.
    """
    found, listed = np.zeros(len(inventory.options.slots), np.int64), np.zeros(MAX_OUTPUTS, np.uint32)
    beams, beam_scores = np.zeros((3, max(BEAM)), np.int64), np.zeros((3, max(BEAM)))
    edits, totals = np.zeros((math.prod(BEAM) + 1, 3), np.int64), np.zeros(math.prod(BEAM) + 1)
    _best_forms(inventory, stems, groups, output_scores, (found, listed, beams, beam_scores, edits, totals), out)


@compiled
def _best_forms(
    inventory: Inventory, stems: Stems, groups: np.ndarray, output_scores: np.ndarray, workspace: tuple, out: tuple
) -> None:
    (options, pools, outputs), (scores, symbols, offsets) = inventory, out
    found, listed, beams, beam_scores, edits, totals = workspace
    for row in range(len(groups)):
        pool = pools.options[pools.offsets[groups[row]] : pools.offsets[groups[row] + 1]]
        _fill_beams(
            inventory, found[: applicable(options, pool, stems, row, found)], output_scores[row], beams, beam_scores
        )
        # The edit that changes nothing always fits, so no word is left without a form.
        edits[0, 0], edits[0, 1], edits[0, 2], count = PREFIX, INNER, SUFFIX, 1
        for prefix in beams[PREFIX, : BEAM[PREFIX]]:
            for inside in beams[INNER, : BEAM[INNER]]:
                for suffix in beams[SUFFIX, : BEAM[SUFFIX]]:
                    edits[count, 0], edits[count, 1], edits[count, 2] = prefix, inside, suffix
                    count += min(prefix, inside, suffix) >= 0
        for at in range(count):
            size = list_outputs(outputs, (edits[at, 0], edits[at, 1], edits[at, 2]), listed)
            totals[at] = _sum(output_scores[row], listed[:size])

        first = run = row * scores.shape[1]
        for _ in range(count):
            best = 0
            for at in range(count):
                best = at if totals[at] > totals[best] else best
            form = symbols[offsets[run] :]
            size = spell(options, (edits[best, 0], edits[best, 1], edits[best, 2]), stems, row, form)
            new = size > 0 or (size == 0 and best == 0)
            for earlier in range(first, run):
                new = new and not equal(form[:size], symbols[offsets[earlier] : offsets[earlier + 1]])
            if new:
                scores[row, run - first], offsets[run + 1] = totals[best], offsets[run] + size
                run += 1
                if run - first == scores.shape[1]:
                    break
            totals[best] = -np.inf
        for unused in range(run, first + scores.shape[1]):
            offsets[unused + 1] = offsets[run]


@allocating
def best_edits(
    inventory: Inventory, stems: Stems, groups: np.ndarray, output_scores: np.ndarray, forms: tuple, form: np.ndarray
) -> np.ndarray:
    """Find the best edit in each word's pool that makes its form, (n_words, 3), or -1s where there is none.

    `output_scores` has a row for each word, or one for all. `form` is a buffer.
    """
    (options, pools, outputs), (symbols, offsets) = inventory, forms
    found, listed = np.zeros(len(options.slots), np.int64), np.zeros(MAX_OUTPUTS, np.uint32)
    edits = np.zeros((len(groups), 3), np.int64)
    for row in range(len(groups)):
        pool = pools.options[pools.offsets[groups[row]] : pools.offsets[groups[row] + 1]]
        fitting = found[: applicable(options, pool, stems, row, found)]
        wanted = symbols[offsets[row] : offsets[row + 1]]
        best, edits[row, 0], edits[row, 1], edits[row, 2] = -np.inf, -1, -1, -1
        for prefix in fitting:
            if options.slots[prefix] != PREFIX or not _affix_matches(options, prefix, prefix, stems, row, wanted, form):
                continue
            for suffix in fitting:
                if options.slots[suffix] != SUFFIX or not _affix_matches(
                    options, prefix, suffix, stems, row, wanted, form
                ):
                    continue
                for inside in fitting:
                    edit = prefix, inside, suffix
                    size = spell(options, edit, stems, row, form) if options.slots[inside] == INNER else -1
                    if size >= 0 and equal(form[:size], wanted):
                        total = _sum(
                            output_scores[row % len(output_scores)], listed[: list_outputs(outputs, edit, listed)]
                        )
                        if total > best:
                            best, edits[row, 0], edits[row, 1], edits[row, 2] = total, prefix, inside, suffix
    return edits


@inner
def _fill_beams(
    inventory: Inventory, fitting: np.ndarray, output_scores: np.ndarray, beams: np.ndarray, scores: np.ndarray
) -> None:
    """Fill `beams` with each slot's best options, judged by their own outputs, and pad them with -1."""
    for slot in range(3):
        for place in range(beams.shape[1]):
            beams[slot, place], scores[slot, place] = -1, -np.inf
    for option in fitting:
        slot, carried = inventory.options.slots[option], option
        score = _sum(output_scores, inventory.outputs.own[option])
        for place in range(beams.shape[1]):
            if score > scores[slot, place]:
                score, scores[slot, place] = scores[slot, place], score
                carried, beams[slot, place] = beams[slot, place], carried


@inner
def _affix_matches(
    options: Options, prefix: int, affix: int, stems: Stems, row: int, wanted: np.ndarray, form: np.ndarray
) -> bool:
    """Say whether the affix's new text stands at its own end of the form `wanted`."""
    size = 0
    for change in range(options.offsets[affix], options.offsets[affix + 1]):
        size = write_new(options, prefix, change, stems, row, form, size)
    return equal(form[:size], wanted[:size] if affix == prefix else wanted[max(len(wanted) - size, 0) :])


@inner
def _sum(output_scores: np.ndarray, outputs: np.ndarray) -> float:
    total = 0.0
    for output in outputs:
        total += output_scores[output]
    return total
