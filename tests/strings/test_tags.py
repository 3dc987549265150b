"""The parser of feature bundles."""

import pytest

from bigkpca.strings.tags import Notation, flat_tags, separator_of


@pytest.mark.parametrize(
    ("values", "tags"),
    [
        (["V;V.PTCP;PST", "V.MSDR"], ["V", "V.PTCP", "PST"]),
        (["V;NOM(1;SG);ACC(3,PL)"], ["V", "NOM(1;SG)", "ACC(3,PL)"]),
        (["N;ACC(PL;PSS(1;SG))"], ["N", "ACC(PL;PSS(1;SG))"]),
        (["N;ACC(PL"], ["N", "ACC(PL"]),
        (["Case=Acc,Nom|Number[psor]=Plur", "_"], ["Case=Acc,Nom", "Number[psor]=Plur"]),
        (["NOUN;Case=Gen|Number=Plur"], ["NOUN", "Case=Gen", "Number=Plur"]),
        (["pos=N,case=NOM"], ["pos=N", "case=NOM"]),
        (["prs.1sg", "prs.2sg", "inf"], ["prs", "1sg"]),
        (["1.SG", "1.PL"], ["1", "SG"]),
        (["nom|sg", "nom|pl"], ["nom", "sg"]),
        (["N+Sg+Gen", "N+Pl+Gen"], ["N", "Sg", "Gen"]),
    ],
)
def test_each_notation_is_found_and_split(values, tags):
    assert Notation(separator_of(values)).tags(values[0]) == tags


@pytest.mark.parametrize(
    "values",
    [
        ["3.5", "3.7", "4.5"],
        ["3,5", "3,7", "-1,5e-3"],
        ["1.2.2020", "1.3.2020"],
        ["m", "f", "n"],
        ["+voice", "-voice", "+", "-", "60+"],
        ["St. Gallen", "St. Moritz", "Bern", "Chur", "Genf", "Thun", "Zug"],
        ["e.g.", "usw.", "Dr."],
        [f"site{number}.com" for number in range(30)],
        ["a;b", *(f"word{number}" for number in range(30))],
    ],
)
def test_numbers_and_words_are_no_bundles(values):
    assert separator_of(values) == ""


def test_a_bracketed_tag_counts_by_its_parts():
    assert Notation().simple_tags("N;ACC(PL;PSS(1,SG))") == ["N", "ACC(PL)", "ACC(PSS(1))", "ACC(PSS(SG))"]
    assert set(Notation().features("V;NOM(1;SG)")) & set(Notation().features("V;ACC(1;SG)")) == {"V"}


def test_order_matters_only_between_brackets():
    key = Notation().key
    assert key("V;NOM(1;SG);ACC(3;PL)") == key("ACC(PL,3); V; NOM(SG;1)") != key("V;NOM(1;PL);ACC(3;SG)")


@pytest.mark.parametrize(
    ("bundle", "part"),
    [
        *[("PST;V.PTCP", "V"), ("pos=N,case=NOM", "N"), ("NOUN;Case=Nom", "N"), ("VERB", "V"), ("SCONJ", "SCONJ")],
        *[("PART;PST", ""), ("nom;sg;n", "")],
    ],
)
def test_parts_of_speech_have_one_name(bundle, part):
    assert Notation().part_of_speech(bundle) == part


def test_a_flat_notation_cuts_as_earlier_runs_did():
    assert Notation(flat=True).features("V;NOM(1;SG);A=b|C=d") == ["V", "NOM(1", "SG)", "A=b|C=d"]
    assert Notation(flat=True).part_of_speech("NOUN;Case=Nom") == ""
    assert flat_tags("V|NOM(1,SG)") == (["V", "NOM(1,SG)"], ["NOM(1)", "NOM(SG)"])
