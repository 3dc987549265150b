"""Why a transducer prefers one answer to another: the step at which their paths part."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bigkpca.kernels.grams import EDGE
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import beside
from bigkpca.models.base.explanation import Explanation, exemplar_table, feature_table
from bigkpca.models.transducer.actions import Paths, action_name
from bigkpca.models.transducer.coding import Coded
from bigkpca.models.transducer.features import FACTS, tags_of
from bigkpca.models.transducer.model import FittedTransducer
from bigkpca.models.transducer.reader import Reader
from bigkpca.preprocessing.columns import users_columns

_SHOWN = 5
_MAX_CONSULTED, _ROWS_AT_ONCE = 200_000, 4096
_COUNTED = ("before", "after", "vowels-before", "vowels-after")


@dataclass(frozen=True, eq=False)
class _Fork:
    """A step with its `facts`, and the `actions` that two answers take there.

    `leads` (n_templates,) lists what each feature adds to the first action's lead, without a tag and then with each.
    """

    reader: Reader
    backwards: bool
    place: int
    actions: tuple[int, ...]
    facts: np.ndarray
    leads: list[np.ndarray]

    @classmethod
    def of(cls, reader: Reader, backwards: bool, coded: Coded, paths: Paths) -> "_Fork":
        """With one path, the step is its least certain, and the rival is the next likeliest action there."""
        own, rival = paths.actions[: paths.offsets[1]], paths.actions[paths.offsets[1] :]
        shared = min(len(own), len(rival))
        step = int((own[:shared] != rival[:shared]).argmax() if shared else reader.walk(coded, paths).argmin())
        upto = Paths(paths.rows[:1], own[: step + 1].copy(), np.array([0, step + 1]))
        trace = reader.trace(coded, facts=2)
        reader.walk(coded, upto, first=step, trace=trace)
        entries = reader.menus.at(int(upto.read(coded.words, -1)[-1]))
        menu = reader.menus.actions[entries].tolist()
        others = [menu[at] for at in np.argsort(-trace.probabilities[0, : len(menu)]) if menu[at] != own[step]]
        actions = (int(own[step]), *([int(rival[step])] if shared else others[:1]))
        counts = coded.tags.offsets[1 + reader.templates.crossings]
        leads = []
        for slots, owned in ((trace.shared, 0), (trace.own, 1)):
            sizes = counts * (reader.templates.own == owned)
            lead = np.zeros(sizes.sum())
            for sign, at in ((1 - 2 * side, menu.index(a)) for side, a in enumerate(actions) if a in menu):
                lanes = [at] if owned else filter(None, [*reader.menus.lanes[entries][at], trace.echoes[at]])
                lead += sign * sum(reader.table[slots[: len(lead)] + lane] for lane in lanes)
            leads.append(np.split(lead, np.cumsum(sizes)[:-1]))
        joined = [np.concatenate(both) for both in zip(*leads, strict=True)]
        return cls(reader, backwards, int(upto.places(coded.words)[-1]), actions, trace.facts[0], joined)

    def features(self, coded: Coded, tags: Sequence[str]) -> pl.DataFrame:
        words, alphabet, arrow = coded.words, coded.words.alphabet, "←" if self.backwards else "→"
        symbols = dict(zip(words.keys.tolist(), alphabet, strict=True)) | {int(EDGE): "#"}
        marked = [f"[{symbol}]" if at == self.place else symbol for at, symbol in enumerate([*words[0], ""])]
        choice = ", not ".join(action_name(action, alphabet) for action in self.actions)
        claim = f"{choice} at {''.join(marked[:: -1 if self.backwards else 1])} {arrow}"

        def told(fact: int) -> str:
            name, value = FACTS[fact], int(self.facts[fact])
            if "class" in name:
                return f"{name}={'#' if value in (2, EDGE) else 'V' if value else 'C'}"
            return f"{name}={value}" if name in _COUNTED else f"{name}={symbols[value]}" if value in symbols else name

        names = [
            f"{claim}: {' '.join(map(told, recipe[recipe > 0]))}{tag}"
            for recipe, leads in zip(self.reader.templates.facts, self.leads, strict=True)
            for tag in ["", *(f" & {tag}" for tag in tags)][: len(leads)]
        ]
        return feature_table(names, np.concatenate(self.leads))

    def likenesses(self, coded: Coded, paths: Paths) -> np.ndarray:
        """For each action, the most of this step's features that a word has where it takes it: (2, n_words)."""
        trace = self.reader.trace(coded, facts=max(len(paths.actions), 2))
        self.reader.walk(coded, paths, trace=trace)
        owners, found = np.repeat(paths.rows, np.diff(paths.offsets)), np.zeros((2, len(paths.rows)))
        for row, action in zip(found, self.actions, strict=False):
            steps = np.flatnonzero(paths.actions == action)
            same = trace.facts[steps] == self.facts
            np.maximum.at(row, owners[steps], same[:, self.reader.templates.facts].all(axis=2).mean(axis=1))
        return found


def explain_choice(model: FittedTransducer, item: Items, answers: Sequence[str], learnt: Items) -> Explanation:
    """By the reader that is surer of the first of one or two `answers`. Rows with the item's `given` values count."""
    given, coded = model.signature.given, model.code(item)
    answers, rows = list(answers) or [""], np.zeros(max(len(answers), 1), np.int64)
    probabilities = model.log_chances(coded, rows, answers)[0]
    end = int((probabilities[0] - probabilities[1:].sum(axis=0)).argmax())
    own, paths = model.paths(coded, rows, answers, end)
    fork = _Fork.of(model.readers[end], bool(end), own, paths)
    single, pairs = tags_of([item.texts(column)[0] for column in given], [item.notations[column] for column in given])
    tags = [re.sub(r"(^|& )\d+=", r"\1", tag) for tag in (*single, *pairs)]
    features = fork.features(own, tags)

    alike = np.logical_and.reduce([np.ones(len(learnt), bool), *(learnt.frame[c] == item.frame[c][0] for c in given)])
    learnt = (learnt.take(np.flatnonzero(alike)) if alike.any() else learnt).sample(_MAX_CONSULTED)
    blocks = (learnt.take(slice(start, start + _ROWS_AT_ONCE)) for start in range(0, len(learnt), _ROWS_AT_ONCE))
    likenesses = np.hstack(
        [
            fork.likenesses(
                *model.paths(model.code(some), np.arange(len(some)), some.texts(model.signature.target), end)
            )
            for some in blocks
        ]
    )
    tables = []
    for answer, likeness in zip(answers, likenesses, strict=False):
        nearest = np.argsort(-likeness, kind="stable")[: min(_SHOWN, np.count_nonzero(likeness))]
        new = pl.DataFrame({"similarity": likeness[nearest]}).select(pl.lit(answer).alias("supports"), "similarity")
        tables.append(beside(users_columns(learnt.frame)[nearest], new))
    exemplars = exemplar_table(learnt.frame, likenesses[0] - likenesses[1])
    return Explanation(answers[0], exemplars, features, pl.concat(tables))
