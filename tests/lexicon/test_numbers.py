import pytest
from lexicon.saved import saved

from bigkpca.errors import UserError
from bigkpca.lexicon.read import read_table


def numbers(folder, cells):
    content = "word\tn\n" + "".join(f"w\t{cell}\n" for cell in cells)
    return read_table(saved(folder, content), ["n"]).numbers("n").tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2.5", "1e12", "−3", ".5"], [1, 2.5, 1e12, -3, 0.5]),
        (["1", "2,5", "1,5E+3"], [1, 2.5, 1500]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "0.125", "7"], [1.234, 0.125, 7]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1.234", "1.000.000"], [1234, 1e6]),
        (["1.234,5", "1\u202f000", "1'000"], [1234.5, 1000, 1000]),
        ([], []),
    ],
)
def test_the_column_settles_the_decimal_mark(tmp_path, cells, expected):
    assert numbers(tmp_path, cells) == expected


@pytest.mark.parametrize(
    ("cell", "cause"),
    [(cell, "is not a finite number") for cell in ("many", "", "nan", "inf", "1e999", "1,2,3", "12 34")]
    + [(cell, "may have decimals or thousands") for cell in ("1,234", "1.234")],
)
def test_a_doubtful_number_is_refused_with_its_line(tmp_path, cell, cause):
    with pytest.raises(UserError, match=f':3: "{cell}" in the column "n" {cause}'):
        numbers(tmp_path, ["12", cell])


def test_mixed_decimal_marks_are_refused_at_the_odd_row(tmp_path):
    with pytest.raises(UserError, match=r':3: "2,5".*another decimal mark'):
        numbers(tmp_path, ["1.5", "2,5", "3.5"])
