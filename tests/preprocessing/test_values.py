"""Other spellings of the values that training saw."""

import pytest

from bigkpca.preprocessing.values import Match, Values


@pytest.mark.parametrize(("cell", "value"), [("2.0", "2"), ("2,00", "2"), ("3", "03"), ("10.0", "10"), ("0.0", "0")])
def test_a_whole_number_is_one_value_however_it_was_saved(cell, value):
    assert Values(["0", "1", "2", "03", "10"], None, False, True).match(cell) == Match(value)


@pytest.mark.parametrize("cell", ["2.5", "20", "001"])
def test_another_or_an_ambiguous_number_is_unknown(cell):
    assert Values(["1", "01", "2"], None, False, True).match(cell).wholly_unknown
