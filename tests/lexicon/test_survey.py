"""What `init` takes a column to hold."""

import polars as pl
import pytest
from running import sample

from bigkpca.lexicon.guess.survey import Survey


@pytest.mark.parametrize("parts", [["train", "dev"], ["trn", "tst"], ["TRAIN", "Test"]])
def test_a_split_is_no_column_of_classes(parts):
    assert Survey(pl.DataFrame({"part": parts * 10})).kinds == {"part": "split"}


def test_phones_are_told_from_glosses_when_all_words_begin_alike():
    words = "a" + sample("de_nouns", 200)["singular"]
    phones = [" ".join(word.upper()) for word in words]
    table = Survey(pl.DataFrame({"word": words, "phones": phones, "gloss": phones[::-1]}))
    assert (table.relation("word", "phones"), table.relation("word", "gloss")) == ("rewritten", None)
