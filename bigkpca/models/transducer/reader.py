"""A model that reads words from one end."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bigkpca.lexicon.words import Words, offsets_of, take_runs
from bigkpca.models.transducer.actions import DELETE, INSERT, MAX_CHOICES, STOP, Menus, Paths, passes
from bigkpca.models.transducer.alignment import Costs
from bigkpca.models.transducer.coding import Coded
from bigkpca.models.transducer.factored import Steps, fact_rows
from bigkpca.models.transducer.features import FACTS, Templates
from bigkpca.models.transducer.walk import MARGIN, SCORING, Learning, Trace, walk

BEAM = 6
_PATHS_AT_ONCE = 512
_FAINTEST = 5.0  # A path is dropped once it is so many nats behind the best.
_SILENCE = 30.0  # The search passes over an empty answer unless it is so many nats ahead.
_STRAY = 1e-4  # The chance of an action that is drawn blindly, whatever the menu.
_NATS_PER_CHARACTER = np.log(2 * 0x110000)


@dataclass(frozen=True, eq=False)
class Reader:
    """Its methods take words in its own order of reading. `growth` is the most insertions that a word may get.

    `table` has the features' weights. `vectors` (n_vectors, n_factors) are those of the second opinion, or empty.
    """

    costs: Costs
    menus: Menus
    templates: Templates
    growth: int
    table: np.ndarray
    vectors: np.ndarray

    def walk(
        self,
        coded: Coded,
        paths: Paths,
        order: np.ndarray | None = None,
        first: int = 0,
        learning: Learning = SCORING,
        trace: Trace | None = None,
        taken: np.ndarray | None = None,
    ) -> np.ndarray:
        """See `walk.walk`, whose `taken` this returns."""
        room = np.empty(len(FACTS), np.uint64), *np.empty((2, MARGIN), np.float32)
        order = np.arange(len(paths.rows)) if order is None else order
        taken = np.empty(len(paths.actions), np.float32) if taken is None else taken
        model = self.table, self.templates, self.menus
        walk(*model, coded.tape, coded.tags, paths, order, first, learning, trace or self.trace(coded), room, taken)
        return taken

    def trace(self, coded: Coded, facts: int = 1, probabilities: int = 1) -> Trace:
        """Room for so many steps' facts, if more than one, and chances."""
        most = len(self.templates.facts) * int((coded.tags.offsets[3::3] - coded.tags.offsets[:-1:3]).max(initial=0))
        slots = np.empty((3, max(most + 1, MAX_CHOICES)), np.int64)
        return Trace(
            np.empty((facts, len(FACTS)), np.uint64), np.empty((probabilities, MAX_CHOICES), np.float32), *slots
        )

    def log_chances(self, coded: Coded, rows: np.ndarray, answers: Words) -> tuple[np.ndarray, np.ndarray]:
        """Of the cheapest path to each answer, for the word `rows[i]`: (n_answers,). All are finite. And whether
        each path keeps to the menus.

        One path stands for each string, so the chances of all strings sum to at most 1.
        """
        paths, size = self.costs.align(coded.words, rows, answers), self.menus.size
        # A blind draw is one of five kinds, and then a known symbol or any text, character by character.
        spelt = np.array([len(symbol) for symbol in answers.alphabet]) * _NATS_PER_CHARACTER
        spelt[:size] = np.log(max(size, 1))
        blind = np.log(_STRAY / 5) - np.append(np.zeros(INSERT), np.repeat(spelt + np.log(2), 2))[paths.actions]
        taken = (self._both_opinions(coded, paths) if len(self.vectors) else self.walk(coded, paths)).astype(float)
        steps = np.where(taken > 0, np.log((1 - _STRAY) * taken + np.exp(np.maximum(blind, -700))), blind)
        return np.add.reduceat(steps, paths.offsets[:-1]), np.logical_and.reduceat(taken > 0, paths.offsets[:-1])

    def _both_opinions(self, coded: Coded, paths: Paths) -> np.ndarray:
        """Their geometric mean, which sums to at most 1 as each does."""
        linear, steps = self.steps(coded, paths, np.ones(len(paths.rows)))
        return np.sqrt(linear * steps.probabilities(self.vectors))

    def steps(self, coded: Coded, paths: Paths, weights: np.ndarray) -> tuple[np.ndarray, Steps]:
        """What `walk` returns, and the steps as the second opinion sees them."""
        count, taken = len(self.vectors), [np.zeros(0, np.float32)]
        facts = [fact_rows(self.trace(coded).facts[:0], count, self.menus)]
        for some in paths.blocks(_PATHS_AT_ONCE):
            trace = self.trace(coded, facts=len(some.actions) + 1)
            taken.append(self.walk(coded, some, trace=trace))
            facts.append(fact_rows(trace.facts[:-1], count, self.menus))
        return np.concatenate(taken), Steps.of(np.concatenate(facts), count, self.menus, coded, paths, weights)

    def search(self, coded: Coded, rows: np.ndarray) -> Paths:
        """The likeliest paths for the words `rows`, by a beam. Each gets at least one."""
        words, menus = coded.words, self.menus
        symbols = np.append(np.minimum(words.symbols, menus.size), 0)
        places, scores = words.offsets[rows], np.zeros(len(rows))
        history, best = np.zeros((len(rows), 0), np.int32), np.full(len(words), -np.inf)
        ended = [(rows[:0], history[:0], scores[:0])]
        while len(rows):
            steps, trace = history.shape[1], self.trace(coded, probabilities=len(rows))
            history = np.pad(history, ((0, 0), (0, 1)), constant_values=STOP)
            self.walk(coded, _paths(rows, history), first=steps, trace=trace)
            at_hand = np.where(places == words.offsets[rows + 1], menus.size + 1, symbols[places])
            entries, offsets = take_runs(menus.offsets, at_hand)
            parents = np.repeat(np.arange(len(rows)), np.diff(offsets))
            totals = scores[parents] + np.log(trace.probabilities[parents, entries - menus.offsets[at_hand][parents]])
            actions = menus.actions[entries]
            if (grown := steps - (places - words.offsets[rows]) >= self.growth).any():
                totals[grown[parents] & ~passes(actions) & (actions != STOP)] = -np.inf
            if (silent := (history[:, :-1] == DELETE).all(axis=1)).any():
                totals[silent[parents] & (actions == STOP)] -= _SILENCE
            kept = _best_few(rows[parents], totals, best)
            rows, places, history = rows[parents[kept]], places[parents[kept]], history[parents[kept]]
            history[:, -1], scores, stops = actions[kept], totals[kept], actions[kept] == STOP
            ended.append((rows[stops], history[stops], scores[stops]))
            np.maximum.at(best, rows[stops], scores[stops])
            rows, history, scores = rows[~stops], history[~stops], scores[~stops]
            places = places[~stops] + passes(history[:, -1])
        return _best_paths(ended, best)

    def facts(self) -> dict[str, Any]:
        """All but the large arrays, as JSON."""
        arrays = self.menus._asdict() | self.templates._asdict()
        arrays |= {"passing": self.costs.passing, "stretch": self.costs.stretch}
        return {"growth": self.growth} | {field: values.tolist() for field, values in arrays.items()}

    @classmethod
    def of(cls, facts: dict[str, Any], table: np.ndarray, vectors: np.ndarray, writing: np.ndarray) -> "Reader":
        passing, stretch = (np.array(facts[field], np.float32) for field in ("passing", "stretch"))
        actions, lanes, *templates = (np.array(facts[f], np.int32) for f in ("actions", "lanes", *Templates._fields))
        menus = Menus(np.array(facts["offsets"], np.int64), actions, lanes)
        return cls(Costs(passing, writing, stretch), menus, Templates(*templates), facts["growth"], table, vectors)


def _paths(rows: np.ndarray, history: np.ndarray) -> Paths:
    return Paths(rows, history.ravel(), np.arange(len(rows) + 1) * history.shape[1])


def _best_few(rows: np.ndarray, scores: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The places of each row's highest scores that are near enough to their top and to `best`. Rows ascend."""
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    bars = best.copy()
    bars[rows[firsts]] = np.maximum(best[rows[firsts]], np.maximum.reduceat(scores, firsts))
    near = np.flatnonzero(scores > bars[rows] - _FAINTEST)
    near = near[np.lexsort((-scores[near], rows[near]))]
    return near[np.arange(len(near)) - np.searchsorted(rows[near], rows[near]) < BEAM]


def _best_paths(ended: list[tuple[np.ndarray, np.ndarray, np.ndarray]], best: np.ndarray) -> Paths:
    rows, histories, scores = zip(*ended, strict=True)
    lengths = np.concatenate([np.full(*history.shape) for history in histories])
    owners = np.concatenate(rows)
    order = np.argsort(owners, kind="stable")
    kept = order[_best_few(owners[order], np.concatenate(scores)[order], best)]
    places, offsets = take_runs(offsets_of(lengths), kept)
    return Paths(owners[kept], np.concatenate([history.ravel() for history in histories])[places], offsets)
