"""Numbers in the columns under `given`."""

import numpy as np
import polars as pl
import pytest
from running import fit, sample

from bigkpca.errors import UserError

KEYS = {"input": "singular", "target": "gender", "given": ["x"]}


def nouns(values):
    return sample("de_nouns", len(values)).with_columns(x=pl.Series(list(map(str, values))))


@pytest.mark.parametrize("task", ["classify", "inflect", "transduce"])
@pytest.mark.parametrize(
    "values", [range(100), [*np.linspace(-1, 1, 99), "NA"], *([f"{n}{end}" for n in range(100)] for end in (",5", "%"))]
)
def test_measurements_are_refused_as_categories(task, values):
    with pytest.raises(UserError, match="different numbers, and each would be a category"):
        fit(task, nouns(values), KEYS | {"target": "gender" if task == "classify" else "plural"})


def test_numbers_that_may_be_codes_are_noted_and_a_few_codes_are_not():
    assert '"x" holds 10 different numbers' in fit("classify", nouns(np.arange(100) % 10), KEYS).summary()
    assert "different numbers" not in fit("classify", nouns(np.arange(100) % 3), KEYS).summary()


def test_a_kernel_may_read_the_measurements():
    run = fit("classify", nouns(range(100)), KEYS, model={"kernel": 'suffix(5) + linear("x")'})
    assert "different numbers" not in run.summary()
