import numpy as np
import pytest
from running import sample

from bigkpca.lexicon.words import Words
from bigkpca.models.grammar.phonotactics import Phonotactics


def learn(words, weights=None):
    return Phonotactics.fit([(Words.of(words), np.ones(len(words)) if weights is None else np.array(weights, float))])


@pytest.fixture(scope="module")
def nouns():
    return sample("de_nouns", 2000)["singular"].unique().sort().to_list()


@pytest.mark.parametrize("before", ["", "s", "sch", "verbind", "xq", "aЖ"])
@pytest.mark.parametrize("count", [1, 5, 1500])
def test_what_may_follow_has_probabilities_that_sum_to_one(nouns, before, count):
    model = learn(nouns[:count], np.random.default_rng(0).pareto(1, count) + 1)
    following = [model.surprisals(Words.of([before + symbol]))[len(before)] for symbol in ("", "Ж", *model.alphabet)]
    assert np.isfinite(following).all()
    assert np.exp(-np.array(following)).sum() == pytest.approx(1)


def test_only_the_ratios_of_weights_matter(nouns):
    weights, asked = np.arange(1, 101), Words.of(nouns[100:120])
    small, large = (learn(nouns[:100], weights * scale).surprisals(asked) for scale in (1e-6, 1e6))
    np.testing.assert_allclose(small, large)


def test_classes_keep_the_common_vowels_from_the_consonants(nouns):
    model = learn(nouns)
    vowels, consonants = ({model.classes[1 + model.alphabet.index(s)] for s in some} for some in ("aeio", "bdfgklmnt"))
    assert not vowels & consonants


def test_words_are_drawn_as_often_as_they_are_probable():
    model = learn(["ab", "abb", "ba", "a"])
    drawn = ["".join(word) for word in model.draw(4000, 50, np.random.default_rng(0))]
    for word in ("a", "ab", "ba"):
        assert drawn.count(word) / 4000 == pytest.approx(np.exp(-model.surprisals(Words.of([word])).sum()), abs=0.025)


def test_the_model_does_not_depend_on_how_the_words_are_cut_into_blocks():
    random = np.random.default_rng(0)
    # Later words bring new symbols, so the blocks have different alphabets.
    words = list(dict.fromkeys("".join(random.choice(list("zyxäcba"[: 2 + n // 40]), 6)) for n in range(240)))
    weights = random.uniform(1, 9, len(words))
    whole = Phonotactics.fit([(Words.of(words), weights)])
    cut = Phonotactics.fit((Words.of(words[at : at + 25]), weights[at : at + 25]) for at in range(0, len(words), 25))
    assert cut.alphabet == whole.alphabet == tuple(sorted("zyxäcba"))
    assert np.array_equal(cut.keys, whole.keys)
    assert np.allclose(cut.values, whole.values)
