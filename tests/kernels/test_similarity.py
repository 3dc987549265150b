import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernels.laws import quick

from bigkpca.errors import UserError
from bigkpca.kernels.catalogue import ngram, normalized, skeleton, soft
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items
from bigkpca.lexicon.symbols import Spelling
from bigkpca.strings.phonology import is_vowel, sound_features, sound_similarities


def resolved(*lines):
    header, *rows = (line.split("|") for line in lines)
    frame = pl.DataFrame(rows, schema=dict.fromkeys(header, pl.String), orient="row")
    return normalized(soft(ngram(1, edges=False), table="sounds.tsv")).resolved({"sounds.tsv": frame}.__getitem__)


@pytest.mark.parametrize(
    "lines",
    [("a|b|similarity", "p|b|0,5"), ("symbol|p|b", "b|0.5|1", "p|1|0.5"), ("symbol|b|p|t", "b|||", "p|.5||", "t|0||")],
)
def test_a_table_of_either_shape_ends_up_in_the_kernels_text(lines):
    kernel = resolved(*lines)
    assert str(kernel) == 'normalized(soft(ngram(1, edges=False), table=[["b", "p", 0.5]]))'
    assert parse_kernel(str(kernel)).gram(Items.of(["p"]), Items.of(["p", "b", "t"])).tolist() == [[1, 0.5, 0]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("a|b|s", "p|b|0.9", "p|t|0.9"), "not positive semi-definite"),
        (("a|b|s", "p|b|0.9", "b|p|0.8"), "both 0.9 and 0.8"),
        (("a|b|s", "p|b|high"), '"b" and "p" .* not "high"'),
        (("a|b|s", "p|b|7"), "from -1 to 1"),
        (("p|b|0.5", "t|d|0.5"), "Add a header"),
        (("a|b", "p|b"), "either rows"),
        (("a|b|s",), "either rows"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(lines, message):
    with pytest.raises(UserError, match=f"sounds.tsv: .*{message}"):
        resolved(*lines)


def test_a_table_must_be_read_before_use():
    with pytest.raises(UserError, match="has not been read"):
        soft(ngram(2), table="sounds.tsv").gram(Items.of(["a"]))


@pytest.mark.parametrize("symbol", ["a", "Ä", "ø", "y", "ə", "aː", "aʊ", "aɪ̯", "ɑ̃", "l̩", "ά", "ё", "Я", "AH0", "ˈa"])
def test_vowels(symbol):
    assert is_vowel(symbol)


@pytest.mark.parametrize("symbol", ["", "b", "ß", "j", "t͡ʃ", "ɪ̯", "й", "ь", "λ", "CH", "Y", "ˈ", ".", "語"])
def test_other_symbols(symbol):
    assert not is_vowel(symbol)


def test_a_list_of_vowels_replaces_the_known_ones():
    assert [is_vowel(symbol, "აe") for symbol in ("ა", "é", "a")] == [True, True, False]
    assert [is_vowel(symbol, "@U {") for symbol in ("@U", "{", "U")] == [True, True, False]


def test_a_skeleton_keeps_marks():
    item = Items.of(["ˈt͡saː.ln̩"], Spelling("ipa"))
    assert "".join(skeleton(ngram(1, edges=False)).names(item)) == "ˈCV.CV"


@pytest.mark.parametrize(
    "symbols", ["p b z", "t d m", "m n s", "s ʃ k", "t͡ʃ ʃ m", "i ɪ a", "a aː u", "u o e", "aɪ a u", "ç x p", "k g n"]
)
def test_a_sound_is_nearer_to_its_neighbour_than_to_a_distant_sound(symbols):
    itself, near, far = sound_similarities(symbols.split())[0]
    assert itself == 1 > near > far > 0


@quick
@given(st.sets(st.text("ptkbdgmnszʃlrjaeiouəɛAäːʰ\u0303", min_size=1, max_size=3), min_size=30, max_size=60))
def test_the_similarities_of_any_sounds_are_positive_definite(symbols):
    similarities = sound_similarities(sorted(filter(sound_features, symbols | {"a"})))
    assert np.linalg.eigvalsh(similarities)[0] > 0.19
