"""The k best parses of a sentence under a weighted context-free grammar, by CKY and Lawler's method.

An item is a label, or else a prefix of two or more labels of some rule's right-hand side. Label 0 is the start.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating, compiled, inner
from bigkpca.strings.top_k import insert_top_k

_LEXICAL = -1
_CLOSE = -1
_STEPS_PER_WORD = 24  # This bounds a derivation, which cycles of unary rules could lengthen without end.


class RuleTable(NamedTuple):
    """Label a has the rules from `starts[a]` to `starts[a + 1]`. Rule r rewrites `heads[r]` as the item `bodies[r]`.

    Item `n_labels + p` is the item `firsts[p]` followed by the label `lasts[p]`. `unary` lists the rules whose body
    is a label. Costs are negative log probabilities in float32, and all else is uint32.
    """

    starts: np.ndarray
    heads: np.ndarray
    bodies: np.ndarray
    costs: np.ndarray
    unary: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray

    @property
    def items(self) -> int:
        return len(self.starts) - 1 + len(self.firsts)


def best_parses(rules: RuleTable, lexical: np.ndarray, top: int) -> list[tuple[np.ndarray, float]]:
    """Return the `top` cheapest parses with their costs. `lexical` (n_words, n_labels) is a word's cost under a label.

    A parse is its brackets in order: 2 a opens label a, 2 a + 1 closes it, and 2 n_labels + i is word i.
    """
    size = len(lexical)
    chart = np.full((size * (size + 1) // 2, rules.items), np.inf, np.float32)
    _fill(rules, lexical, chart)
    codes = np.empty((top, 3 * _STEPS_PER_WORD * (size + 1)), np.int32)
    lengths, costs = np.zeros(top, np.int64), np.full(top, np.inf)
    _enumerate(rules, lexical, chart, codes, lengths, costs)
    return [(codes[number, : lengths[number]], float(costs[number])) for number in np.flatnonzero(lengths)]


@inner
def _cell(start: int, stop: int) -> int:
    return stop * (stop - 1) // 2 + start


@compiled
def _fill(rules: RuleTable, lexical: np.ndarray, chart: np.ndarray) -> None:
    """Fill the CKY chart with the cost of the best derivation of each item over each span."""
    _, heads, bodies, costs, unary, firsts, lasts = rules
    size, labels = lexical.shape
    for stop in range(1, size + 1):
        for start in range(stop - 1, -1, -1):
            cell = chart[_cell(start, stop)]
            prefixes = cell[labels:]
            if stop == start + 1:
                for label in range(labels):
                    cell[label] = lexical[start, label]
            for split in range(start + 1, stop):
                left, right = chart[_cell(start, split)], chart[_cell(split, stop)]
                for prefix in range(len(firsts)):
                    prefixes[prefix] = min(prefixes[prefix], left[firsts[prefix]] + right[lasts[prefix]])
            for rule in range(len(heads)):
                cell[heads[rule]] = min(cell[heads[rule]], costs[rule] + cell[bodies[rule]])
            improved = True
            while improved:
                improved = False
                for rule in unary:
                    if costs[rule] + cell[bodies[rule]] < cell[heads[rule]]:
                        cell[heads[rule]], improved = costs[rule] + cell[bodies[rule]], True


@inner
def _choice_cost(
    rules: RuleTable, lexical: np.ndarray, chart: np.ndarray, item: int, start: int, stop: int, choice: int
) -> np.float32:
    """Return the best cost after this choice, which is a rule or `_LEXICAL` for a label, and a split for a prefix."""
    prefix = item - lexical.shape[1]
    if prefix >= 0:
        return chart[_cell(start, choice), rules.firsts[prefix]] + chart[_cell(choice, stop), rules.lasts[prefix]]
    if choice == _LEXICAL:
        return lexical[start, item] if stop == start + 1 else np.float32(np.inf)
    return rules.costs[choice] + chart[_cell(start, stop), rules.bodies[choice]]


@allocating
def _enumerate(
    rules: RuleTable, lexical: np.ndarray, chart: np.ndarray, codes: np.ndarray, lengths: np.ndarray, costs: np.ndarray
) -> None:
    """List the parses by Lawler's method. Each copies an earlier one up to some step, deviates, and then chooses best.

    Every choice that it passes over after the deviation is queued as the plan of a later parse.
    """
    size, labels = lexical.shape
    max_steps = codes.shape[1] // 3
    # A plan packs a parent parse, the step at which it differs, and its choice there. Its score is minus its cost.
    n_choices = max(len(rules.costs), size) - _LEXICAL
    choices, plans, scores = np.zeros((len(costs), max_steps), np.int64), np.zeros(len(costs), np.int64), -costs
    scores[0] = -chart[_cell(0, size), 0]
    for number in range(len(costs)):
        costs[number] = -scores[number]
        if costs[number] == np.inf:
            return
        parent, deviation = divmod(plans[number] // n_choices, max_steps) if number else (-1, -1)
        later_scores, later_plans, step, length = scores[number + 1 :], plans[number + 1 :], 0, 0
        agenda: list[tuple] = [(0, 0, size)]
        while len(agenda) and step < max_steps:
            item, start, stop = agenda.pop()
            if start == _CLOSE:
                codes[number, length], length = 2 * item + 1, length + 1
                continue
            if step <= deviation:
                choice = choices[parent, step] if step < deviation else plans[number] % n_choices + _LEXICAL
            else:
                first = np.int64(rules.starts[item]) - 1 if item < labels else start + 1
                last = np.int64(rules.starts[item + 1]) if item < labels else stop
                choice, best = _LEXICAL, np.inf
                # The first pass finds the best choice, and the second queues the others as later parses.
                for queueing in (False, True):
                    for at in range(first, last):
                        other = _LEXICAL if item < labels and at == first else at
                        cost = np.float64(_choice_cost(rules, lexical, chart, item, start, stop, other))
                        if queueing and other != choice:
                            score = -(costs[number] + (cost - best))
                            plan = (number * max_steps + step) * n_choices + other - _LEXICAL
                            insert_top_k(later_scores, later_plans, len(later_scores), score, plan)
                        elif cost < best:
                            choice, best = other, cost
            choices[number, step], step = choice, step + 1
            if item >= labels:
                agenda.append((np.int64(rules.lasts[item - labels]), choice, stop))
                agenda.append((np.int64(rules.firsts[item - labels]), start, choice))
                continue
            codes[number, length], length = 2 * item, length + 1
            agenda.append((item, _CLOSE, _CLOSE))
            if choice == _LEXICAL:
                codes[number, length], length = 2 * labels + start, length + 1
            else:
                agenda.append((np.int64(rules.bodies[choice]), start, stop))
        lengths[number] = 0 if len(agenda) else length
