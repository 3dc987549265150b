import unicodedata
from collections import Counter

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from bigkpca.errors import UserError
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words, text_keys

seeded = settings(deadline=None, derandomize=True, database=None, max_examples=60)
awkward = st.sampled_from("aq \r\nß語\u0301\u200d\u0600\u093fकーｰﾞ한\u1100\u1161🇩🇪👩")
texts = st.text(awkward | st.characters(codec="utf-8", min_codepoint=1), max_size=6)
nfc_texts = st.lists(texts.map(lambda text: unicodedata.normalize("NFC", text)), max_size=4)
split_words = st.lists(st.lists(st.sampled_from(["a", "b", "t͡ʃ", "語"]), max_size=4), max_size=5)


@seeded
@given(nfc_texts)
def test_letters_are_grapheme_clusters(texts):
    assert list(Spelling().split(texts)) == [regex.findall(r"\X", text) for text in texts]


@seeded
@given(nfc_texts)
def test_spaces_split_on_spaces(texts):
    assert list(Spelling("spaces").split(texts)) == [text.split() for text in texts]


@seeded
@given(nfc_texts, st.sampled_from([Spelling(), Spelling("ipa"), Spelling(multigraphs=("aq",))]))
def test_joining_undoes_splitting(texts, spelling):
    words = spelling.split(texts)
    assert [spelling.join(word) for word in words] == texts
    assert list(words.alphabet) == sorted(words.alphabet)


@settings(seeded, max_examples=300)
@given(
    st.lists(st.text(awkward | st.sampled_from("ch.ˈːʰ:\u0361\u094d\u0947"), max_size=8), max_size=4),
    st.sampled_from([Spelling(), Spelling("ipa"), Spelling(multigraphs=("ch", "aqc")), Spelling("ipa", ("aq",))]),
)
def test_a_lexicon_of_mostly_plain_letters_is_split_as_each_word_alone_is(texts, spelling):
    texts = [*texts, "xyz" * 30]
    assert list(spelling.split(texts)) == list(map(spelling.split_one, texts))


@pytest.mark.parametrize(
    ("spelling", "text", "symbols"),
    [
        (Spelling("ipa"), "ˈt͡ʃʰaː.ln̩", "ˈ t͡ʃʰ aː . l n̩"),
        (Spelling("ipa"), "aˌbɑ̃ˈkʷ", "a ˌ b ɑ̃ ˈ kʷ"),
        (Spelling(multigraphs=("ch", "sch")), "schach", "sch a ch"),
        (Spelling(multigraphs=("a.",)), "aba.", "a b a."),
        (Spelling("ipa", multigraphs=("aɪ",)), "baɪ̯n", "b aɪ̯ n"),
        (Spelling(marks=("\u0301",)), "ǘbé", "ü \u0301 b e \u0301"),
        (Spelling("spaces", marks=("\u0301",)), "k á", "k a \u0301"),
    ],
)
def test_a_spelling_splits_and_joins(spelling, text, symbols):
    assert list(spelling.split([text, ""])) == [symbols.split(" "), []]
    assert spelling.join(symbols.split(" ")) == text


def test_many_words_share_one_alphabet():
    texts = [str(number) for number in range(40_000)] + ["q\u0301"]
    assert ["".join(word) for word in Spelling().split(texts)] == texts


@pytest.mark.parametrize("symbols", ["letters", "ipa"])
def test_a_nul_character_is_refused(symbols):
    with pytest.raises(UserError, match="NUL"):
        Spelling(symbols).split(["a\0b"])


@seeded
@given(split_words)
def test_words_act_as_lists_of_symbols(lists):
    words = Words.of(lists)
    assert list(words) == [words[row] for row in range(len(words))] == lists
    assert list(words.take(np.arange(len(lists))[::-1])) == lists[::-1]
    assert list(words.take(slice(1, 3))) == lists[1:3]
    assert list(words.over(["z", "b"])) == lists
    assert words.over(["z", "b"]).alphabet[:2] == ("z", "b")
    assert list(words.without(["a"])) == [[symbol for symbol in word if symbol != "a"] for word in lists]
    assert list(words.rewritten(words.alphabet)) == [list("".join(word)) for word in lists]
    assert words.counts() == Counter(symbol for word in lists for symbol in word)


def test_a_symbols_key_does_not_depend_on_the_alphabet():
    assert Words.of(["ab"]).keys[1] == Words.of(["b"]).keys[0] == text_keys(["b"])[0] != text_keys(["a"])[0]


def test_thousands_of_distinct_symbols_are_told_apart():
    sentences = [f"w{number} é{number % 7} w{number // 2}" for number in range(5000)]
    assert list(Spelling("spaces").split(sentences)) == [sentence.split() for sentence in sentences]
