import sys

import pytest

from bigkpca.errors import UserError
from bigkpca.lexicon.datasets import DATASETS, dataset_source
from bigkpca.lexicon.read import read_table


@pytest.mark.parametrize(
    ("name", "size", "row"),
    [
        ("de_nouns", 75_491, ("haus", "häuser", "n")),
        ("en_verbs", 6_454, ("go", "went")),
        ("en_syllables", 173_873, ("audi", "aʊ d i", "aʊ . d i", "' aʊ d i", "' aʊ . d i")),
    ],
)
def test_a_data_set_comes_whole_and_with_its_licence(name, size, row):
    source = dataset_source(name)
    table = read_table(source, [DATASETS[name].spelling])
    assert (table.name, len(table)) == (name, size)
    assert row in table.frame.iter_rows()
    assert DATASETS[name].licence in (source.path.parent / "licences" / f"{name}.txt").read_text(encoding="utf-8")


def test_frequencies_come_from_wordfreq_and_are_at_least_one():
    table = read_table(dataset_source("de_nouns"), ["Frequency"])
    counts = dict(zip(table.frame["singular"], table.numbers("Frequency"), strict=True))
    assert counts["straße"] > 1000 > counts["aal"] > counts["aakerbeere"] == 1


def test_only_frequencies_need_wordfreq(monkeypatch):
    monkeypatch.setitem(sys.modules, "wordfreq", None)
    assert read_table(dataset_source("en_verbs"), ["lemma"]).frame.columns == ["lemma", "past"]
    with pytest.raises(UserError, match="pip install wordfreq"):
        read_table(dataset_source("en_verbs"), ["frequency"])


def test_an_unknown_data_set_gets_a_suggestion():
    with pytest.raises(UserError, match='Did you mean "de_nouns"'):
        dataset_source("de_noun")
