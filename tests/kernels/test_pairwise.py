import numpy as np
import pytest
from hypothesis import given
from kernels.laws import assert_kernel, lexicons, quick

from bigkpca.errors import UserError
from bigkpca.kernels.catalogue import Pairwise, ngram, normalized
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items

ITEMS = Items.of(["a", "ab", "bcd"])


def shared_letters(a, b):
    return len(set(a) & set(b))


@quick
@given(lexicons, lexicons)
def test_a_function_is_a_kernel(a, b):
    assert_kernel(Pairwise(shared_letters), shared_letters, Items.of(a), Items.of(b), a, b)


def test_its_text_works_only_with_the_function():
    kernel = normalized(Pairwise(shared_letters)) + ngram(2)
    assert str(kernel) == f'normalized(pairwise("{__name__}.shared_letters")) + ngram(2)'
    np.testing.assert_array_equal(parse_kernel(str(kernel), kernel.functions).gram(ITEMS), kernel.gram(ITEMS))
    with pytest.raises(UserError, match="stands for a Python function"):
        parse_kernel(str(kernel)).gram(ITEMS)


def test_two_functions_of_one_name_need_labels():
    one, two = (lambda a, b: 1), (lambda a, b: 2)
    with pytest.raises(UserError, match="Two functions"):
        _ = (Pairwise(one) + Pairwise(two)).functions
    assert (Pairwise(one, "one") + Pairwise(two, "two")).functions == {"one": one, "two": two}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, b: abs(len(a) - len(b)), "not positive semi-definite"),
        (lambda a, b: len(a), "not symmetric"),
        (lambda a, b: float("nan"), 'no finite number for "a" and "a"'),
    ],
)
def test_a_function_that_is_no_kernel_is_named_as_such(function, message):
    with pytest.raises(UserError, match=message):
        list((ngram(2) + Pairwise(function)).problems(ITEMS))


def test_a_negative_diagonal_never_yields_nan():
    with pytest.raises(UserError, match="not positive semi-definite"):
        normalized(Pairwise(lambda a, b: -1)).gram(ITEMS)
