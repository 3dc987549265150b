import math
import random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from kernels import twins
from kernels.laws import assert_kernel, assert_names_match_keys, lexicons, quick, thorough
from kernels.twins import grams, of, prefixes, subsequences

from bigkpca.errors import UserError
from bigkpca.kernels.catalogue import ngram, normalized, soft, subsequence, substring
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.strings.phonology import sound_features, sound_similarities

TABLE = '[["b", "p", 0.5], ["a", "ä", -0.25], ["#", "#", 0.75]]'


def from_table(a, b):
    return {"bp": 0.5, "pb": 0.5, "aä": -0.25, "äa": -0.25, "##": 0.75}.get(f"{a}{b}", a == b)


def from_sounds(a, b):
    return sound_similarities([a, b])[0, 1] if a != b and {a, b} <= set("abpä") else a == b


def pattern(word):
    return ["V" if symbol in "aä" else "#" if symbol == "#" else "C" for symbol in word]


two, three = of(grams, 2), of(grams, 3)
heard, tabled = twins.soft(from_sounds, grams, 2), twins.soft(from_table, grams, 3)
TWINS = {
    "ngram(3)": three,
    "ngram(4, shortest=4)": of(grams, 4, 4),
    "ngram(2, edges=False)": of(grams, 2, edges=False),
    "substring()": of(grams),
    "substring(shortest=2, edges=False)": of(grams, shortest=2, edges=False),
    "prefix(3)": of(prefixes, 3),
    "suffix(3)": of(lambda word: prefixes(word[::-1], 3)),
    "binary(ngram(1, edges=False))": lambda x, y: len(set(x) & set(y)),
    "binary(ngram(3, shortest=3))": lambda x, y: len(grams(x, 3, 3).keys() & grams(y, 3, 3).keys()),
    "skeleton(ngram(3))": of(lambda word: grams(pattern(word), 3)),
    "skeleton(subsequence(2))": of(lambda word: subsequences(pattern(word), 2)),
    "subsequence(3, decay=0.5)": of(subsequences, 3, 0.5),
    "subsequence()": of(subsequences),
    "soft(ngram(3))": twins.soft(from_sounds, grams, 3),
    f"soft(ngram(3, shortest=2), table={TABLE})": twins.soft(from_table, grams, 3, 2),
    f"soft(substring(), table={TABLE})": twins.soft(from_table, grams),
    f"soft(subsequence(2, decay=0.5), table={TABLE})": twins.soft(from_table, subsequences, 2, 0.5),
    f"soft(ngram(2)) + ngram(2) + 2 * normalized(soft(ngram(3), table={TABLE}))": lambda x, y: (
        heard(x, y) + two(x, y) + 2 * twins.normalized(tabled)(x, y)
    ),
    f"(soft(ngram(2)) + 1) * ngram(2) * soft(ngram(3), table={TABLE})": lambda x, y: (
        (heard(x, y) + 1) * two(x, y) * tabled(x, y)
    ),
    "2": lambda x, y: 2,
    "(ngram(2) + 1) ** 2": lambda x, y: (two(x, y) + 1) ** 2,
    "0.5 * ngram(2) * ngram(3) + ngram(2)": lambda x, y: 0.5 * two(x, y) * three(x, y) + two(x, y),
    "ngram(2) * (subsequence(2) * 3)": lambda x, y: two(x, y) * of(subsequences, 2)(x, y) * 3,
    "normalized(ngram(3, shortest=3)) + ngram(2)": lambda x, y: twins.normalized(of(grams, 3, 3))(x, y) + two(x, y),
}


@pytest.mark.parametrize("text", TWINS)
@quick
@given(lexicons, lexicons)
@example([""], ["", "a"])
@example(["abpä", "aaa", "語#"], ["pbaä", "#", "aa語"])
def test_a_string_kernel_follows_its_definition(text, a, b):
    assert_kernel(parse_kernel(text), TWINS[text], Items.of(a), Items.of(b), a, b)


@thorough
@given(lexicons, lexicons, st.none() | st.integers(1, 8), st.integers(1, 4), st.sampled_from([1, 0.3]), st.booleans())
def test_subsequences_follow_their_definition_for_any_arguments(a, b, n, shortest, decay, edges):
    shortest = min(shortest, n or shortest)
    twin = of(subsequences, n or 99, decay, edges, shortest)
    assert_kernel(subsequence(n, decay, edges, shortest), twin, Items.of(a), Items.of(b), a, b)


@pytest.mark.parametrize(
    "text", ["ngram(3)", "substring()", "prefix(4)", "suffix(4)", "binary(ngram(2))", "subsequence(3)"]
)
@quick
@given(st.lists(st.text("abä語", max_size=5), min_size=1, max_size=6))
def test_features_have_the_same_name_exactly_when_they_have_the_same_key(text, words):
    assert_names_match_keys(parse_kernel(text), Items.of(words))


@pytest.mark.parametrize("text", ["ngram(3)", "subsequence(3, decay=0.5)", "skeleton(ngram(3))"])
def test_a_large_tile_follows_the_definition(text):
    rng = random.Random(0)
    words = ["".join(rng.choices("abpä#語", k=rng.randrange(9))) for _ in range(203)]
    kernel, items = parse_kernel(text), Items.of(words)
    gram = kernel.gram(items)
    np.testing.assert_allclose(gram[7], [TWINS[text](words[7], word) for word in words])
    np.testing.assert_allclose(gram, gram.T)
    np.testing.assert_allclose(kernel.gram(items, items.take(slice(3))), gram[:, :3])
    np.testing.assert_allclose(kernel.diagonal(kernel.encode(items)), gram.diagonal())


def test_sentences_with_more_distinct_words_than_a_batch_keeps_rows_for():
    rng = random.Random(0)
    sentences = [[str(rng.randrange(3000)) for _ in range(40)] for _ in range(70)]
    kernel, items = subsequence(2, decay=0.5), Items.of([" ".join(s) for s in sentences], Spelling("spaces"))
    gram = kernel.gram(items)
    np.testing.assert_allclose(gram[-1], [of(subsequences, 2, 0.5)(sentences[-1], s) for s in sentences])
    np.testing.assert_allclose(kernel.diagonal(kernel.encode(items)), gram.diagonal())


def test_soft_matching_with_an_empty_table_is_exact_matching():
    items = Items.of(["baum", "bäume", "raum", ""])
    np.testing.assert_allclose(soft(ngram(3), table=[]).gram(items), ngram(3).gram(items))


def test_the_longest_word_of_one_symbol_overflows_nothing_under_normalized():
    items, kernel = Items.of(["a" * 400, "a"]), subsequence(edges=False)
    assert not list(kernel.problems(items))
    encoded = normalized(kernel).encode(items)
    tile = normalized(kernel).tile(encoded, encoded, np.float32)
    np.testing.assert_allclose(tile, np.eye(2), atol=1e-6)
    assert kernel.gram(items)[0, 0] == pytest.approx(math.comb(800, 400) - 1)


@pytest.mark.parametrize("kernel", [subsequence(), ngram(3) ** 32, ngram(3) ** 7 * ngram(3) ** 7])
def test_values_beyond_the_type_of_a_tile_are_refused(kernel):
    encoded = kernel.encode(Items.of(["a" * 100, "b"]))
    with pytest.raises(UserError, match="overflow float32"):
        kernel.tile(encoded, encoded, np.float32)


@pytest.mark.parametrize(
    ("kernel", "most"), [(subsequence(), 400), (subsequence(3), 2000), (soft(ngram(3)), 2000), (substring(), 1000)]
)
def test_a_word_over_the_limit_is_named_with_its_row(kernel, most):
    [(row, message)] = normalized(kernel).problems(Items.of(["a" * most, "a" * (most + 1)]))
    assert row == 1
    assert f"{most} at most" in message


def test_unknown_symbols_match_only_themselves():
    assert sound_features("語") is None
    assert soft(ngram(1, edges=False)).gram(Items.of(["語", "言", "p"])).tolist() == np.eye(3).tolist()


def test_a_word_with_too_many_subsequences_to_list_is_named():
    with pytest.raises(UserError, match=r'too many to list.*route = "stored"'):
        subsequence(3).features(Items.of(["ab", "".join(map(chr, range(0x4E00, 0x5000)))]))


def test_subsequences_that_no_float_can_weigh_are_refused():
    with pytest.raises(UserError, match="too small"):
        subsequence(32, decay=1e-6, shortest=30)
