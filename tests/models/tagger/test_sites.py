"""The parts of markup by sites, each against its definition."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp

from bigkpca.lexicon.words import Words, text_keys
from bigkpca.models.tagger.constraints import FIRST, INSIDE, LAST, Constraints
from bigkpca.models.tagger.dual_descent import Objective, Solution, coordinate_steps
from bigkpca.models.tagger.explanation import feature_names
from bigkpca.models.tagger.features import Sites
from bigkpca.models.tagger.labels import LabelledWords, outputs_of
from bigkpca.models.tagger.lattice import Lattice

seeds = st.integers(0, 1000)


@given(st.lists(st.tuples(st.text("aiŋt", max_size=9), st.sampled_from("NV")), min_size=1, max_size=3))
def test_two_sites_share_a_slot_just_when_they_share_a_named_feature(rows):
    words, values = zip(*rows, strict=True)
    sites = Sites(Words.of(words), frozenset("ai"), text_keys(values)[:, None])
    found, slots = sites.slots(np.arange(len(words)), np.ones(sites.firsts[-1], bool), 32)
    names = np.array([feature_names(list(w), at, "ai", [v], "".join) for w, v in rows for at in range(len(w) + 1)])
    assert found.tolist() == list(range(len(names)))
    assert np.array_equal(slots[:, None] == slots, names[:, None] == names)


@given(st.lists(st.text("aiŋt", max_size=9), min_size=1, max_size=4), seeds)
def test_a_sites_features_do_not_depend_on_what_else_is_asked_for(words, seed):
    sites, random = (
        Sites(Words.of(words), frozenset("ai"), np.empty((len(words), 0), "u8")),
        np.random.default_rng(seed),
    )
    wanted = random.random(sites.firsts[-1]) < 0.5
    every = sites.slots(np.arange(len(words)), np.ones_like(wanted), 20)[1]
    found, slots = sites.slots(random.permutation(len(words)), wanted, 20)
    assert sorted(found) == np.flatnonzero(wanted).tolist()
    assert np.array_equal(slots, every[found])


@given(st.lists(st.text("aŋ.'", max_size=8), max_size=5))
def test_labels_give_back_the_marked_words(texts):
    marked = LabelledWords.of(Words.of(texts), ".'")
    assert ["".join(word) for word in marked.words] == [text.replace(".", "").replace("'", "") for text in texts]
    assert ["".join(word) for word in marked.targets()] == texts
    assert len(set(marked.labels)) == len(marked.labels)


@given(st.lists(st.lists(st.text("aŋ.'", max_size=8), max_size=4), min_size=1, max_size=3))
def test_labels_do_not_depend_on_where_blocks_are_cut(blocks):
    whole = LabelledWords.of(Words.of(text for block in blocks for text in block), ".'")
    cut = LabelledWords.of_blocks(map(Words.of, blocks), ".'")
    assert (list(cut.words), cut.labels) == (list(whole.words), whole.labels)
    assert np.array_equal(cut.label_ids, whole.label_ids)


def test_a_mark_that_is_doubled_has_two_outputs():
    marks, outputs = outputs_of([(), ("-",), ("-", "-"), ("'", "-")])
    assert marks == ["-", "-", "'"]
    assert outputs.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 0, 1]]


def score_twin(lattice, word, labels):
    state, score, (transitions, costs) = 0, 0.0, lattice.constraints
    for at, label in enumerate(labels):
        site, position = lattice.firsts[word] + at, LAST if at == len(labels) - 1 else INSIDE if at else FIRST
        score += lattice.gains[site, label] - costs[position, state, label, lattice.before_nucleus[site]]
        state = transitions[state, label, lattice.before_nucleus[site]]
    return score


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(1, 12), seeds)
def test_search_agrees_with_listing_every_marking(sizes, top, seed):
    random, firsts = np.random.default_rng(seed), np.cumsum([0, *sizes])
    constraints = Constraints(random.integers(4, size=(4, 3, 2)), random.random((3, 4, 3, 2)))
    lattice = Lattice(
        random.normal(size=(sum(sizes), 3)), random.integers(2, size=sum(sizes), dtype="u1"), firsts, constraints
    )
    labels, scores = lattice.best(top)
    for word, size in enumerate(sizes):
        every = np.sort([score_twin(lattice, word, marking) for marking in product(range(3), repeat=size)])[::-1]
        assert scores[:, word] == pytest.approx([*every, *[-np.inf] * top][:top])
        for rank in range(min(top, len(every))):
            assert score_twin(lattice, word, labels[rank, firsts[word] :][:size]) == pytest.approx(every[rank])
            assert lattice.scores(labels[rank])[word] == pytest.approx(every[rank])
        assert lattice.log_partitions(0.4)[word] == pytest.approx(0.4 * logsumexp(every / 0.4))


@given(st.booleans(), seeds)
def test_descent_reaches_the_minimum_of_its_objective(margin, seed):
    random, ridge = np.random.default_rng(seed), 2.0
    slots = (random.integers(4, size=(30, 3)) + np.array([0, 4, 8])).astype(np.uint32)
    outputs, weights = slots[:, :2] % 4 < 2, random.uniform(0.5, 2, 30).astype(np.float32)
    goal = Objective.of(outputs, weights, ridge, margin, slack=0.3)
    solution = Solution.zeros(goal, 12)
    for _ in range(80):
        coordinate_steps(np.arange(30), slots, random.permutation(30), goal, 0.0, solution)

    def objective(flat):
        shortfall = 1 - (2 * outputs - 1) * flat.reshape(12, 2)[slots].sum(axis=1)
        return ridge * flat @ flat + (weights @ (np.maximum(shortfall, 0) if margin else shortfall) ** 2).sum()

    best = minimize(objective, solution.table.ravel().astype(float), method="L-BFGS-B").x
    assert solution.table.ravel() == pytest.approx(best, abs=2e-3)
