import re
from io import StringIO
from random import Random

import numpy as np
import polars as pl
import pytest
from rapidfuzz.distance import Levenshtein
from running import fit, sample
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.errors import UserError
from bigkpca.lexicon.words import Words
from bigkpca.models.grammar.syllable_counts import has_diphthong_symbols, syllable_counts

pytestmark = pytest.mark.filterwarnings("ignore::bigkpca.errors.InputWarning")

VERBS = sample("en_verbs", 2000)["lemma"].unique(maintain_order=True).to_list()
LIKE = [verb for verb in VERBS if verb.isalpha() and 5 <= len(verb) <= 8][:12]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pseudowords")


@pytest.fixture(scope="module")
def english(folder):
    return fit("grammar", VERBS, out=folder / "run")


@pytest.fixture(scope="module")
def pairs(english):
    return english.generate(like={"word": LIKE, "item": range(len(LIKE))})


def test_a_pseudoword_is_a_new_legal_string_of_its_words_shape(english, pairs):
    assert pairs["item"].to_list() == list(range(len(LIKE)))
    assert len(set(pairs["pseudoword"]) - set(VERBS)) == len(LIKE)
    assert set(english.predict(pairs["pseudoword"])["prediction"]) == {"yes"}
    for word, made, syllables in pairs.select("word", "pseudoword", "syllables").rows():
        assert len(made) == len(word)
        assert Levenshtein.distance(word, made) >= 2
        runs = [re.findall("[aeiouy]+", re.sub("(?<=[aeiou])y(?=[aeiou])", "j", one)) for one in (word, made)]
        assert len(runs[0]) == len(runs[1]) == syllables
        assert len("".join(runs[0])) == len("".join(runs[1]))


@pytest.mark.parametrize(
    ("words", "counts"),
    [
        (["boat", "player", "ayak", "", "lady", "yes", "day", "apt"], [1, 2, 2, 0, 2, 1, 1, 1]),
        (["поэзия", "край"], [4, 1]),
        ([["L", "AY", "AH", "N"], ["Y", "EH", "S"]], [2, 1]),
        ([["l", "aɪ", "ə", "n"]], [2]),
        ([["t", "a", "i", "k", "aː"]], [2]),
    ],
)
def test_syllables_are_counted_as_the_script_shows_them(words, counts):
    words = Words.of(words)
    assert syllable_counts(words, has_diphthong_symbols(words.alphabet)).tolist() == counts


def test_the_table_has_the_measures_of_both_and_they_are_close(english, pairs):
    real, made = (english.measures(pairs[column].to_list()) for column in ("word", "pseudoword"))
    for name in ("old20", "bigram_frequency", "neighbours"):
        assert pairs[name].to_list() == real[name].to_list()
        assert pairs[f"pseudoword_{name}"].to_list() == made[name].to_list()
    assert (real["old20"] - made["old20"]).abs().mean() < 0.06
    assert np.abs(np.log(real["bigram_frequency"] / made["bigram_frequency"])).mean() < 0.05


def test_the_seed_decides_the_pseudowords(english, pairs):
    assert english.generate(like=LIKE)["pseudoword"].equals(pairs["pseudoword"])
    assert not english.generate(like=LIKE, seed=1)["pseudoword"].equals(pairs["pseudoword"])


def test_excluded_words_are_not_generated_whatever_their_case(english, pairs):
    made = english.generate(like=LIKE, exclude=pairs["pseudoword"].str.to_uppercase())["pseudoword"]
    assert len(set(made) - set(pairs["pseudoword"])) == len(LIKE)
    first = english.generate(10)["word"]
    assert len(set(english.generate(10, exclude=first)["word"]) - set(first)) == 10


def test_repeats_get_different_pseudowords_and_capitals_are_kept(english):
    small, again, title, upper = english.generate(like=["blend", "blend", "Blend", "BLEND"])["pseudoword"]
    assert len({small, again, title.lower(), upper.lower()}) == 4
    assert (small.islower(), title.istitle(), upper.isupper()) == (True, True, True)


def test_a_word_without_a_match_gets_a_reason(english):
    found = english.generate(like=["", "a", "blЖnd", "ab" * 60, "xqxqxqxq", "blend"])
    assert (found["pseudoword"] != "").to_list() == [False] * 5 + [True]
    for reason, part in zip(found["reason"], ["empty", "one symbol", "ж", "100 symbols", "no unused"], strict=False):
        assert part in reason
    assert found["reason"][-1] == ""
    assert english.generate(like=[]).is_empty()


def test_pseudowords_obey_tiers_in_a_script_that_shows_no_vowels():
    random, first, second = Random(0), set("סז"), set("שצ")
    drawn = ("".join(random.choices("בגדכלמנרסזשצ", k=random.randint(4, 7))) for _ in range(1500))
    words = [word for word in drawn if first.isdisjoint(word) or second.isdisjoint(word)]
    found = fit("grammar", words, grammar={"threshold": 100.0}).generate(like=words[:30])
    assert found["syllables"].is_null().all()
    assert found["pseudoword"].str.len_chars().equals(found["word"].str.len_chars())
    assert all(first.isdisjoint(word) or second.isdisjoint(word) for word in found["pseudoword"])


def test_the_command_reads_lists_and_sums_up_the_match(english, folder, pairs):
    halves = pairs["pseudoword"][:6], pairs["pseudoword"][6:]
    for name, lines in ("like.tsv", ["item", *LIKE]), ("a.txt", halves[0]), ("b.txt", ["word", *halves[1]]):
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    options = [f"--like={folder}/like.tsv", "--column=word=item", *(f"--exclude={folder}/{n}.txt" for n in "ab")]
    done = CliRunner().invoke(app, ["generate", str(folder / "run"), *options], catch_exceptions=False)
    printed = pl.read_csv(StringIO(done.stdout), separator="\t")
    assert len(set(printed["pseudoword"]) - set(pairs["pseudoword"])) == len(LIKE)
    assert "Matched 12 of 12 words with pseudowords of the same length and syllables." in done.stderr
    assert f"OLD20: words {printed['old20'].mean():.2f} (SD {printed['old20'].std():.2f})" in done.stderr


def test_an_excluded_list_in_another_encoding_is_not_told_to_use_an_option(english, folder):
    (folder / "latin.txt").write_text("café\n", encoding="cp1252")
    with pytest.raises(UserError, match=r"latin.txt:1: .* Save the file as UTF-8\.$"):
        CliRunner().invoke(
            app, ["generate", str(folder / "run"), f"--exclude={folder}/latin.txt"], catch_exceptions=False
        )


def test_what_cannot_be_matched_is_refused(english):
    with pytest.raises(UserError, match="takes no `count`"):
        english.generate(5, like=LIKE)
    with pytest.raises(UserError, match="coded otherwise"):
        english.generate(like=LIKE, exclude=list(map(" ".join, VERBS)))
    with pytest.raises(UserError, match="more than 20 words"):
        fit("grammar", VERBS[:20]).generate(like=LIKE)
    with pytest.raises(UserError, match="words alone"):
        fit("grammar", ["(S a)", "(S b)"]).generate(like=["(S a)"])
