"""A file for a run is read as its lexicon was, but only if it has that shape."""

import pytest
from lexicon.saved import saved

from bigkpca.lexicon.guess.layout import like_lexicon
from bigkpca.lexicon.read import read_table


@pytest.mark.parametrize(
    ("read_as", "column", "content", "expected"),
    [
        ({"format": "unimorph"}, "features", "wug\tN;PL\n", ["N;PL"]),
        ({"format": "unimorph"}, "features", "features\tlemma\nN;PL\twug\n", ["N;PL"]),
        ({"format": "wikipron"}, "phones", "wug\tw ʌ g\n", ["w ʌ g"]),
        ({"format": "wikipron"}, "phones", "w ʌ g\n", ["w ʌ g"]),
        ({"format": "cmudict"}, "phones", "WUG  W AH1 G\n", ["W AH G"]),
        ({"format": "cmudict"}, "phones", "W AH G\n", ["W AH G"]),
        ({"format": "cmudict"}, "transcription", "AH0 W AH1 G\n", ["AH0 W AH1 G"]),
        ({"format": "aligner"}, "phones", "wug w ʌ g\n", ["w ʌ g"]),
        ({"format": "aligner"}, "phones", "wug\tw ʌ g\n", ["w ʌ g"]),
        ({"format": "aligner"}, "phones", "t͡ʃ w ʌ g\n", ["t͡ʃ w ʌ g"]),
        ({"format": "trees"}, "tree", "(S\n  (N a))\n", ["(S (N a))"]),
        ({"format": "hyphenated"}, "hyphenated", "wug-get\n", ["wug-get"]),
        (
            {"format": "words"},
            "sentence",
            "well, they all left\nthey are gone now\n",
            ["well, they all left", "they are gone now"],
        ),
        ({"header": ["class", "word"]}, "word", "m\twug\nf\tblick\n", ["wug", "blick"]),
        ({"header": ["class", "word"]}, "word", "wug\nblick\n", ["wug", "blick"]),
        ({"header": ["word"]}, "word", "word\nwug\n", ["wug"]),
    ],
)
def test_the_shape_decides(tmp_path, read_as, column, content, expected):
    source = like_lexicon(saved(tmp_path, content), read_as, [column])
    assert read_table(source, [column]).frame[column].to_list() == expected


def test_a_misspelt_header_is_not_taken_for_an_entry(tmp_path):
    source = saved(tmp_path, "lemma\tphones\nwug\tw ʌ g\n")
    assert like_lexicon(source, {"format": "wikipron"}, ["word"]) == source
