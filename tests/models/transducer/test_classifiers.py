"""The two classifiers of steps, against plain twins and numerical gradients."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from bigkpca.kernels.bags import chain
from bigkpca.kernels.grams import EDGE
from bigkpca.lexicon.words import Words, text_keys
from bigkpca.models.transducer.actions import COPY, DELETE, INSERT, STOP, ActionSets
from bigkpca.models.transducer.alignment import EditCosts, count_actions
from bigkpca.models.transducer.directional import DirectionalTransducer
from bigkpca.models.transducer.encoding import Inputs, Tags
from bigkpca.models.transducer.features import ATTRIBUTES, Templates
from bigkpca.models.transducer.gated_mlp import initial_vectors
from bigkpca.models.transducer.walk import TABLE_PADDING, Learning
from bigkpca.strings.tags import Notation

ALPHABET, VOWELS, SLOTS = ("a", "i", "k", "t"), "ai", 1 << 16
KEYS = dict(zip(ALPHABET, text_keys(ALPHABET).tolist(), strict=True)) | {"#": int(EDGE)}
texts = st.text(ALPHABET, min_size=1, max_size=9)


def untrained(word, answer, copying=True):
    """A transducer with random weights, its inputs, and the path to the answer."""
    words, answers = (Words.of([text]).over(ALPHABET) for text in (word, answer))
    inputs = Inputs(words, Tags.of([("V;PL",)], [Notation()]))
    costs = EditCosts.for_copying(inputs.tape.vowels) if copying else EditCosts.learnt(words, answers)
    paths = costs.align(words, np.arange(1), answers)
    sets = ActionSets.of(*count_actions(paths, words, len(ALPHABET)), ALPHABET, copying)
    table = np.random.default_rng(0).normal(0, 0.02, SLOTS + TABLE_PADDING).astype(np.float32)
    return DirectionalTransducer(costs, sets, Templates.of(copying), 4, table, initial_vectors(sets, 8)), inputs, paths


def states_of(transducer, inputs, paths):
    trace = transducer.new_trace(inputs, states=len(paths.actions) + 1)
    taken = transducer.walk(inputs, paths, trace=trace)
    return [dict(zip(ATTRIBUTES, state, strict=True)) for state in trace.states[:-1].tolist()], taken


def attributes_twin(word, position, output):
    def key(text, at):
        return KEYS[text[at] if 0 <= at < len(text) else "#"]

    sides = word[:position][::-1], word[position + 1 :], output[::-1]
    before, after, written = ([symbol for symbol in side if symbol in VOWELS] for side in sides)
    values = {f"in{offset:+}": key(word, position + offset) for offset in range(-5, 6)}
    values |= {f"out-{n}": key(output[::-1], n - 1) for n in range(1, 5)}
    for name, symbols in {"vowel-": before, "vowel+": after, "out-vowel-": written}.items():
        values |= {f"{name}{n}": key(symbols, n - 1) for n in (1, 2)}
    values |= {"vowels-before": min(len(before), 3), "vowels-after": min(len(after), 3)}
    values |= {"before": min(position, 4), "after": min(len(word) - position, 6)}
    return values | {"first": key(word, 0), "second": key(word, 1), "last": key(word[::-1], 0)}


@given(texts, texts, st.booleans())
def test_a_walk_knows_the_input_and_the_output_at_each_step(word, answer, copying):
    transducer, inputs, paths = untrained(word, answer, copying)
    position, output = 0, ""
    for state, action in zip(states_of(transducer, inputs, paths)[0], paths.actions.tolist(), strict=True):
        expected = attributes_twin(word, position, output)
        assert {name: state[name] for name in expected} == expected
        output += word[position] if action == COPY else ALPHABET[(action - INSERT) // 2] if action > STOP else ""
        position += action in (DELETE, COPY) or (action > STOP and (action - INSERT) % 2)
    assert output == answer


def linear_softmax_twin(transducer, tags, state, symbol):
    sets, scores = transducer.action_sets, {}
    for place, entry in enumerate(range(*sets.offsets[symbol : symbol + 2])):
        action, shared = int(sets.actions[entry]), list(sets.columns[entry])
        if action > STOP and (action - INSERT) % 2 == 0:
            nearby = enumerate(("vowel+1", "out-vowel-1", "in+0", "out-1"), 1)
            shared += [column for column, name in nearby if state[name] == KEYS[ALPHABET[(action - INSERT) // 2]]][-1:]
        scores[action] = 0.0
        for key, (attributes, stars, local) in enumerate(zip(*transducer.templates, strict=True), 1):
            for attribute in attributes[attributes > 0]:
                key = hashed(key, state[ATTRIBUTES[attribute]])
            for tag in tags.keys[: tags.offsets[1 + stars]].tolist():
                row = transducer.table[hashed(key, tag) % SLOTS :]
                scores[action] += row[place] if local else row[shared].sum()
    return dict(zip(scores, special.softmax(list(scores.values())), strict=True))


def hashed(key, following):
    with np.errstate(over="ignore"):
        return int(getattr(chain, "py_func", chain)(np.uint64(key), np.uint64(following)))


@pytest.mark.parametrize("copying", [False, True])
def test_a_walk_scores_steps_by_a_softmax_of_their_features_weights(copying):
    transducer, inputs, paths = untrained("katik", "kaatkitti", copying)
    states, taken = states_of(transducer, inputs, paths)
    steps = zip(states, paths.read(inputs.words, len(ALPHABET) + 1), paths.actions, strict=True)
    expected = [linear_softmax_twin(transducer, inputs.tags, state, symbol)[action] for state, symbol, action in steps]
    assert taken == pytest.approx(expected, rel=1e-4)


def test_the_mlp_scores_steps_by_its_formula():
    transducer, inputs, paths = untrained("katik", "kaatkitti")
    vectors, steps, expected = transducer.vectors, transducer.mlp_steps(inputs, paths, np.ones(1))[1], []
    for rows, span, target in zip(steps.attributes, steps.spans, steps.targets, strict=True):
        tags, actions = steps.tags[span[0] : span[1]], steps.actions[span[2] : span[3]]
        hidden = np.maximum(vectors[rows].sum(axis=0), 0) * (1 + vectors[tags].sum(axis=0))
        expected.append(special.softmax(vectors[actions] @ hidden)[actions == target].item())
    assert steps.probabilities(vectors) == pytest.approx(expected, rel=1e-4)


# With an accumulator so large, AdaGrad is plain gradient descent with the step `LENGTH`.
ACCUMULATOR, LENGTH, WEIGHT = 1e10, 1e-5, 2.0
RATE = LENGTH * ACCUMULATOR**0.5


def assert_descends_the_gradient(weights, run_epoch, probabilities):
    start = weights.copy()
    run_epoch()
    gradient = (start - weights) / LENGTH

    def loss(at, change):
        weights[:] = start
        weights[at] += change
        return -WEIGHT * np.log(probabilities().astype(float)).sum()

    random = np.random.default_rng(0)
    moved, unmoved = (random.choice(np.flatnonzero(which), 100) for which in (gradient != 0, gradient == 0))
    chosen = [*moved, *unmoved, *np.argsort(np.abs(gradient))[-20:]]
    numerical = [(loss(at, 1e-3) - loss(at, -1e-3)) / 2e-3 for at in chosen]
    assert np.abs(gradient[chosen]).max() > 1
    assert gradient[chosen] == pytest.approx(numerical, rel=0.02, abs=0.025)


@pytest.mark.parametrize("copying", [False, True])
def test_a_walk_descends_the_gradient_of_the_cross_entropy(copying):
    transducer, inputs, paths = untrained("katik", "kaatkitti", copying)
    squares, skips = np.full_like(transducer.table, ACCUMULATOR), np.zeros(len(paths.actions), np.uint8)
    learning = Learning(squares, np.full(1, WEIGHT, np.float32), skips, RATE, 0.0, 1)
    assert_descends_the_gradient(
        transducer.table,
        lambda: transducer.walk(inputs, paths, learning=learning),
        lambda: transducer.walk(inputs, paths),
    )


def test_the_mlp_descends_the_gradient_of_the_cross_entropy():
    transducer, inputs, paths = untrained("katik", "kaatkitti")
    vectors, steps = transducer.vectors, transducer.mlp_steps(inputs, paths, np.full(1, WEIGHT))[1]
    squares, order = np.full(len(vectors), ACCUMULATOR, np.float32), np.arange(len(paths.actions))
    assert_descends_the_gradient(
        vectors.reshape(-1),
        lambda: steps.run_epoch(vectors, squares, order, RATE, 0.0, 0),
        lambda: steps.probabilities(vectors),
    )
