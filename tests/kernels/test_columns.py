import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from kernels.laws import assert_kernel, assert_names_match_keys, quick, table, words
from kernels.twins import grams, of, subsequences

from bigkpca.kernels.expression import parse_kernel

COLUMNS = ("word", "plural", "tags", "age")
rows = st.tuples(words, words, st.text("ab; ", max_size=5), st.integers(-20, 20).map(lambda n: str(n / 4)))
tables = st.lists(rows, min_size=1, max_size=4)


def items_of(rows):
    return table(**{name: [row[at] for row in rows] for at, name in enumerate(COLUMNS)})


def tags(row):
    return {tag.strip() for tag in row[2].split(";")} - {""}


def difference(k):
    return lambda x, y: k(x[0], y[0]) + k(x[1], y[1]) - k(x[0], y[1]) - k(x[1], y[0])


TWINS = {
    'column("tags")': lambda x, y: x[2] == y[2],
    'bundle("tags")': lambda x, y: len(tags(x) & tags(y)),
    'linear("age")': lambda x, y: float(x[3]) * float(y[3]),
    'gaussian("age", width=2)': lambda x, y: math.exp(-((float(x[3]) - float(y[3])) ** 2) / 8),
    'on("plural", ngram(2))': lambda x, y: of(grams, 2)(x[1], y[1]),
    'on("plural", subsequence(2)) * column("tags")': lambda x, y: of(subsequences, 2)(x[1], y[1]) * (x[2] == y[2]),
    'difference(ngram(2), "plural")': difference(of(grams, 2)),
    'difference(subsequence(2, decay=0.5), "plural")': difference(of(subsequences, 2, 0.5)),
}


@pytest.mark.parametrize("text", TWINS)
@quick
@given(tables, tables)
@example([("", "", "", "0.0"), ("ab", "ab", "a;b;a", "1e-1")], [("ab", "äbp", " a", "-2.5")])
def test_a_kernel_on_columns_follows_its_definition(text, a, b):
    assert_kernel(parse_kernel(text), TWINS[text], items_of(a), items_of(b), a, b)


@pytest.mark.parametrize("text", ['column("tags")', 'bundle("tags")', 'linear("age")'])
@quick
@given(tables)
def test_values_have_the_same_name_exactly_when_they_have_the_same_key(text, rows):
    assert_names_match_keys(parse_kernel(text), items_of(rows))


def test_a_difference_keeps_only_what_changes():
    kernel, item = parse_kernel('difference(ngram(2), "plural")'), table(word=["tag"], plural=["tage"])
    changes = dict(zip(kernel.names(item), kernel.features(item).values, strict=True))
    assert changes == {"e": 1, "ge": 1, "e#": 1, "g#": -1}


def test_a_kernel_lists_the_columns_that_it_reads():
    kernel = parse_kernel('difference(ngram(2), "plural") + on("lemma", ngram(1) * linear("age")) * gaussian("size")')
    assert kernel.columns == ("plural", "lemma", "age", "size")
    assert kernel.numeric_columns == ("age", "size")


def test_large_close_numbers_stay_apart_in_float32():
    kernel = parse_kernel('gaussian("age")')
    encoded = kernel.encode(table(age=["1000000000", "1000000001"]))
    assert kernel.tile(encoded, encoded, np.float32)[0, 1] == pytest.approx(math.exp(-0.5))


def test_cells_that_are_no_usable_number_are_named():
    assert [row for row, _ in parse_kernel('linear("age")').problems(table(age=["1", "old", "nan", "1e99"]))] == [
        1,
        2,
        3,
    ]


def test_a_problem_in_another_column_names_that_column():
    [(row, message)] = parse_kernel('on("parse", tree())').problems(table(word=["a", "b"], parse=["(S a)", "(S"]))
    assert row == 1
    assert message.startswith('in the column "parse", at character 1')
