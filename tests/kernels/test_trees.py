import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernels.laws import assert_kernel, assert_names_match_keys, quick, thorough
from kernels.twins import bracketed, fragments, label, nodes, of, without_leaves

from bigkpca.errors import UserError
from bigkpca.kernels.brackets import parse_leniently, parse_trees
from bigkpca.kernels.catalogue import normalized, tree
from bigkpca.kernels.items import Items
from bigkpca.models.grammar.languages import LANGUAGES


def branching(children):
    return st.builds(
        lambda top, below: (top, *below), st.sampled_from("XY"), st.lists(children, min_size=1, max_size=2)
    )


trees = branching(st.recursive(st.sampled_from(["a", "語", "X"]), branching, max_leaves=4))
forests = st.lists(trees, min_size=1, max_size=4)


def items_of(trees):
    return Items.of([bracketed(tree) for tree in trees])


@thorough
@given(forests, forests, st.sampled_from([1, 0.4]), st.none() | st.integers(1, 5), st.booleans())
def test_the_tree_kernel_follows_its_definition(a, b, decay, height, leaves):
    twin = of(lambda tree: fragments(tree if leaves else without_leaves(tree), decay, height or 99))
    assert_kernel(tree(decay, height, leaves), twin, items_of(a), items_of(a + b), a, a + b)


@quick
@given(forests, st.integers(1, 2))
def test_productions_have_the_same_name_exactly_when_they_have_the_same_key(forest, height):
    assert_names_match_keys(tree(height=height), items_of(forest))


@quick
@given(forests)
def test_a_forest_gives_back_texts_sentences_and_productions(trees):
    spaced = [f"( {bracketed(tree).replace(' (', '(').replace(')', chr(10) + ')')} )" for tree in reversed(trees)]
    forest = parse_trees(spaced).take(np.arange(len(trees))[::-1])
    for row, expected in enumerate(trees):
        assert forest.text(row) == bracketed(expected)
        assert forest.leaves()[row] == [node for node in nodes(expected) if isinstance(node, str)]
        inner = [node for node in nodes(expected) if isinstance(node, tuple)]
        assert forest.productions(row) == [(node[0], tuple(map(label, node[1:]))) for node in inner]


@thorough
@given(st.lists(st.text("() a", max_size=12), max_size=4))
def test_any_text_is_either_a_fault_or_a_tree_with_all_its_labels(texts):
    forest, faults = parse_leniently(texts)
    faulty = dict(faults)
    for row, text in enumerate(texts):
        assert forest.labels[row] == ([] if row in faulty else text.replace("(", " ").replace(")", " ").split())
        assert row in faulty or text.count("(") == text.count(")") > 0


@pytest.mark.parametrize(
    ("text", "character", "cause"),
    [
        ("", 1, "begins with"),
        ("dogs bark", 1, "begins with"),
        ("(S (NP ä) (VP b", 11, "never closed"),
        ("((S a)", 1, "never closed"),
        ("(S ((N a)))", 4, "no label"),
        ("()", 1, "no label"),
        ("(S a))", 6, "already ended"),
        ("(S a) (S b)", 7, "already ended"),
        ("((S a) (S b))", 8, "already ended"),
    ],
)
def test_a_malformed_tree_is_named_with_its_row_and_position(text, character, cause):
    items = Items.of(["(S a)", text])
    [(row, message)] = tree().problems(items)
    assert row == 1
    assert message.startswith(f"at character {character} of the tree")
    assert cause in message
    with pytest.raises(UserError, match=f"tree 2: at character {character}"):
        tree().gram(items)


@pytest.mark.parametrize(
    ("wrapped", "plain"),
    [
        ("( (IP (N a) (V b)) (ID TEXT,1.2))", "(IP (N a) (V b))"),
        ("( (METADATA (AUTHOR x) (DATE 1)) (IP (ID a)) (ID t,1) )", "(IP (ID a))"),
        ("((S (N a)) (. .))", "(ROOT (S (N a)) (. .))"),
    ],
)
def test_a_treebanks_wrapper_is_no_part_of_the_tree(wrapped, plain):
    assert len(np.unique(tree().gram(Items.of([wrapped, plain])))) == 1


def chain(depth):
    return "(X " * depth + "a" + ")" * depth


def test_a_deep_tree_needs_no_recursion():
    assert parse_trees([chain(50_000)]).text(0) == chain(50_000)
    items = Items.of([chain(2000)] * 3)
    # Two nodes that are i and j levels above the last production share min(i, j) fragments, and one more if i = j.
    expected = sum(i * (2 * (1999 - i) + 1) for i in range(2000)) + 2000
    assert not list(tree().problems(items))
    np.testing.assert_array_equal(tree().gram(items), np.full((3, 3), expected))


def test_trees_that_are_too_large_are_refused():
    wide = "(S " + "(N a) " * 1100 + ")"
    problems = dict(tree().problems(Items.of([chain(5000), wide, chain(3)])))
    assert "5000 at most" in problems.pop(0)
    assert "Lower `decay`" in problems.pop(1)
    assert not problems
    assert not list(tree(decay=0.5).problems(Items.of([wide])))


def test_counts_beyond_float32_work_under_normalized():
    kernel = normalized(tree())
    encoded = kernel.encode(Items.of(["(S " + "(N a) " * 300 + ")", "(S (N a))"]))
    np.testing.assert_allclose(kernel.tile(encoded, encoded, np.float32), np.eye(2), atol=1e-6)


def sample(count, seed=0):
    rng = random.Random(seed)
    return [LANGUAGES["english"].draw(rng) for _ in range(count)]


def rank(kernel, trees):
    gram = kernel.gram(items_of(trees))
    centred = gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean()
    return np.linalg.matrix_rank(centred, hermitian=True, rtol=1e-10)


def test_the_english_fragment_has_the_ranks_of_table_7_4():
    samples = [sample(100, seed) for seed in range(40)]
    assert {rank(tree(height=2), trees) for trees in samples} == {6}
    # At height 3, the rank depends on which rare fragments the 100 trees hold. The thesis's 22 is a typical draw.
    ranks = Counter(rank(tree(height=3), trees) for trees in samples)
    assert ranks[22] >= 5
    assert np.median(list(ranks.elements())) == pytest.approx(22, abs=1)


def test_many_trees_reach_the_rank_that_the_grammar_allows_at_height_3():
    # There are 36 full fragments. Each of the 9 rules below S heads as many as it occurs in, and S heads one more.
    assert rank(tree(height=3), sample(600)) == 36 - 9 - 1


@pytest.mark.parametrize("height", [None, 3])
def test_a_tile_of_many_trees_follows_the_definition(height):
    trees = sample(8000)
    small = [tree for tree in trees if len(nodes(tree)) < 20][:3]
    gram = tree(0.5, height).gram(items_of(small), items_of(trees))
    twin = of(fragments, 0.5, height or 99)
    columns = [column for column in range(0, 8000, 97) if len(nodes(trees[column])) < 25]
    np.testing.assert_allclose(gram[:, columns], [[twin(x, trees[column]) for column in columns] for x in small])
    few = items_of(trees[:150])
    diagonal = tree(0.5, height).diagonal(tree(0.5, height).encode(few))
    np.testing.assert_allclose(diagonal, tree(0.5, height).gram(few).diagonal())
