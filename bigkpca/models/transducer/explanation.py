"""Why a transducer prefers one answer to another, shown at the first step where their paths differ."""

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
from bigkpca.models.transducer.directional import DirectionalTransducer
from bigkpca.models.transducer.encoding import Inputs, blocks_of, tags_of
from bigkpca.models.transducer.features import ATTRIBUTES
from bigkpca.models.transducer.model import FittedTransducer
from bigkpca.preprocessing.columns import users_columns

_SHOWN = 5
_MAX_CONSULTED = 200_000
_COUNTED = ("before", "after", "vowels-before", "vowels-after")


@dataclass(frozen=True, eq=False)
class _DecidingStep:
    """A step with its `state`, and the `actions` that the answer and the runner-up take there.

    `leads` has an array for each template: what its features add to the first action's lead, alone and with each tag.
    """

    transducer: DirectionalTransducer
    backwards: bool
    position: int
    actions: tuple[int, ...]
    state: np.ndarray
    leads: list[np.ndarray]

    @classmethod
    def of(cls, transducer: DirectionalTransducer, backwards: bool, inputs: Inputs, paths: Paths) -> "_DecidingStep":
        """Find where two paths diverge. If there is one path, take its least certain step and the next best action."""
        chosen, other = paths.actions[: paths.offsets[1]], paths.actions[paths.offsets[1] :]
        common = min(len(chosen), len(other))
        step = int((chosen[:common] != other[:common]).argmax() if common else transducer.walk(inputs, paths).argmin())
        prefix = Paths(paths.rows[:1], chosen[: step + 1].copy(), np.array([0, step + 1]))
        trace = transducer.new_trace(inputs, states=2)
        transducer.walk(inputs, prefix, first_step=step, trace=trace)
        sets, number = transducer.action_sets, transducer.action_sets.numbers(prefix.read(inputs.words, -1))[-1]
        entries = slice(sets.offsets[number], sets.offsets[number + 1])
        competing = sets.actions[entries].tolist()
        ranked = sets.actions[entries][np.argsort(-trace.probabilities[0, : len(competing)])]
        alternatives = other[step:] if common else ranked[ranked != chosen[step]]
        actions = (int(chosen[step]), *alternatives[:1].tolist())
        counts = inputs.tags.offsets[1 + transducer.templates.crossings]
        leads = []
        for slots, local in ((trace.shared_slots, 0), (trace.local_slots, 1)):
            sizes = counts * (transducer.templates.local == local)
            lead = np.zeros(sizes.sum())
            for sign, at in ((1 - 2 * side, competing.index(a)) for side, a in enumerate(actions) if a in competing):
                columns = [at] if local else filter(None, [*sets.columns[entries][at], trace.repeats[at]])
                lead += sign * sum(transducer.table[slots[: len(lead)] + column] for column in columns)
            leads.append(np.split(lead, np.cumsum(sizes)[:-1]))
        joined = [np.concatenate(both) for both in zip(*leads, strict=True)]
        return cls(transducer, backwards, int(prefix.positions(inputs.words)[-1]), actions, trace.states[0], joined)

    def features(self, inputs: Inputs, tags: Sequence[str]) -> pl.DataFrame:
        """Name each feature of the step, and give what it adds to the lead."""
        words, alphabet, arrow = inputs.words, inputs.words.alphabet, "←" if self.backwards else "→"
        symbols = dict(zip(words.keys.tolist(), alphabet, strict=True)) | {int(EDGE): "#"}
        marked = [f"[{symbol}]" if at == self.position else symbol for at, symbol in enumerate([*words[0], ""])]
        choice = ", not ".join(action_name(action, alphabet) for action in self.actions)
        claim = f"{choice} at {''.join(marked[:: -1 if self.backwards else 1])} {arrow}"

        def describe(attribute: int) -> str:
            name, value = ATTRIBUTES[attribute], int(self.state[attribute])
            if "class" in name:
                return f"{name}={'#' if value in (2, EDGE) else 'V' if value else 'C'}"
            return f"{name}={value}" if name in _COUNTED else f"{name}={symbols[value]}" if value in symbols else name

        names = [
            f"{claim}: {' '.join(map(describe, template[template > 0]))}{tag}"
            for template, leads in zip(self.transducer.templates.attributes, self.leads, strict=True)
            for tag in ["", *(f" & {tag}" for tag in tags)][: len(leads)]
        ]
        return feature_table(names, np.concatenate(self.leads))

    def similarities(self, inputs: Inputs, paths: Paths) -> np.ndarray:
        """Find the largest share of templates that match where each word takes each of the `actions`: (2, n_words)."""
        trace = self.transducer.new_trace(inputs, states=max(len(paths.actions), 2))
        self.transducer.walk(inputs, paths, trace=trace)
        owners, found = np.repeat(paths.rows, np.diff(paths.offsets)), np.zeros((2, len(paths.rows)))
        for row, action in zip(found, self.actions, strict=False):
            steps = np.flatnonzero(paths.actions == action)
            same = trace.states[steps] == self.state
            np.maximum.at(row, owners[steps], same[:, self.transducer.templates.attributes].all(axis=2).mean(axis=1))
        return found


def explain_choice(model: FittedTransducer, item: Items, answers: Sequence[str], training: Items) -> Explanation:
    """Explain the first of one or two `answers`, in the direction that favours it more.

    Similar words come from the `training` rows that have the item's `given` values, or from all if none has.
    """
    given, inputs = model.signature.given, model.encode(item)
    answers, rows = list(answers) or [""], np.zeros(max(len(answers), 1), np.int64)
    logs = model.score(inputs, rows, answers)[0]
    backwards = bool((logs[0] - logs[1:].sum(axis=0)).argmax())
    turned, paths = model.align(inputs, rows, answers, backwards)
    step = _DecidingStep.of(model.directions[backwards], backwards, turned, paths)
    single, pairs = tags_of([item.texts(column)[0] for column in given], [item.notations[column] for column in given])
    tags = [re.sub(r"(^|& )\d+=", r"\1", tag) for tag in (*single, *pairs)]
    features = step.features(turned, tags)

    alike = np.ones(len(training), bool)
    for column in given:
        alike &= (training.frame[column] == item.frame[column][0]).to_numpy()
    training = (training.take(np.flatnonzero(alike)) if alike.any() else training).sample(_MAX_CONSULTED)
    blocks, target = (block for _, block in blocks_of(training)), model.signature.target
    aligned = (model.align(model.encode(b), np.arange(len(b)), b.texts(target), backwards) for b in blocks)
    similarities = np.hstack([step.similarities(*block) for block in aligned])
    tables = []
    for answer, similarity in zip(answers, similarities, strict=False):
        nearest = np.argsort(-similarity, kind="stable")[: min(_SHOWN, np.count_nonzero(similarity))]
        new = pl.DataFrame({"similarity": similarity[nearest]}).select(pl.lit(answer).alias("supports"), "similarity")
        tables.append(beside(users_columns(training.frame)[nearest], new))
    exemplars = exemplar_table(training.frame, similarities[0] - similarities[1])
    return Explanation(answers[0], exemplars, features, pl.concat(tables))
