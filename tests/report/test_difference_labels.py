"""Under a difference kernel, a label stands at the end where its words are."""

import pytest
from running import fit, sample

from bigkpca.models.kpca.interpretation.presence import without_pieces
from bigkpca.report.map.choices import MapChoices
from bigkpca.report.map.word_map import WordMap
from bigkpca.report.subject import Subject

STEMS = sample("de_nouns", 40)["singular"]
ROWS = {"word": [*(STEMS[:20] + "um"), *(STEMS[20:] + "a")], "plural": [*(STEMS[:20] + "a"), *(STEMS[20:] + "y")]}
"""One class of words gains the ending that the other loses."""


@pytest.mark.parametrize(
    "kernel",
    [
        'difference(suffix(1), "plural")',
        'normalized(2 * difference(suffix(1), "plural"))',
        'difference(suffix(1), "plural") + 0.01 * prefix(1)',
    ],
)
def test_each_end_is_labelled_with_what_its_words_gain_and_lose(kernel):
    run = fit("embed", ROWS, model={"kernel": kernel, "components": 2})
    first = run.export("components").row(0, named=True)
    um, a = ("high", "low") if first["high_words"].endswith("um") else ("low", "high")
    assert "gains -a" in first[f"{um}_features"] and "loses -m" in first[f"{um}_features"]
    assert "loses -a" in first[f"{a}_features"] and "-m" not in first[f"{a}_features"]


def test_the_map_and_a_rotation_are_labelled_likewise():
    run = fit("embed", ROWS, model={"kernel": 'difference(ngram(2), "plural")', "components": 3})
    word_map = WordMap(Subject("run", run.task, run.store, lambda: run.space, [], {}), run.space, MapChoices())
    at_um = int(word_map.axes.points[0, 0] > 0)
    assert "loses " in word_map.ends[0][at_um] and "m" in word_map.ends[0][at_um]
    assert "m" not in word_map.ends[0][1 - at_um]
    assert "loses " in run.rotate().summary()[0]


def test_a_loss_is_a_piece_of_a_longer_loss_and_not_of_a_gain():
    assert without_pieces([("loses m", 1), ("loses um", 0.9), ("gains m", 0.8)]) == ["loses um", "gains m"]
