"""The votes and their sums, against a plain twin on strings.

The twin knows only changes of ending, so the invented language has no others: no ending has a symbol of any stem,
and two endings of one lexeme share nothing but a beginning. `test_proportions.py` covers the other changes.
"""

from collections import Counter, defaultdict
from itertools import pairwise
from math import exp, log, sqrt

import numpy as np
import pytest
from rapidfuzz.distance import Postfix, Prefix

from bigkpca.lexicon.words import Words
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.exemplars import FormIndex
from bigkpca.models.paradigms.features import FormFeatures, VoteFeatures, Weights
from bigkpca.models.paradigms.forms import Forms
from bigkpca.models.paradigms.votes import SearchLimits, VoteBuffer, cast_votes

ENDINGS = ("", "x", "ux"), ("z", "zy", "uz"), ("", "w", "uv"), ("s", "sf", "ur")
CELLS, VOWELS = range(len(ENDINGS)), "aeiouy"
EVERYTHING = SearchLimits(sources=8, by_end=40, by_start=0)


def invented_paradigms():
    """Each lexeme maps cells to forms. Some cells are missing, and some follow another class."""
    random, paradigms = np.random.default_rng(0), {}
    while len(paradigms) < 24:
        stem = "".join(random.choice(list(letters)) for letters in ("ptk", "ai", "ln", "ao", "pt", "ae", "k"))
        stem, own = stem[2 * random.integers(3) :], random.integers(3)
        classes = [own if random.random() < 0.85 else random.integers(2) for _ in CELLS]
        classes = [2] * len(CELLS) if own == 2 else classes
        paradigms[stem] = {cell: stem + ENDINGS[cell][classes[cell]] for cell in CELLS if random.random() < 0.85}
    return list(paradigms.values())


PARADIGMS = invented_paradigms()
SLOTS = [(lexeme, cell) for lexeme, paradigm in enumerate(PARADIGMS) for cell in paradigm]


@pytest.fixture(scope="module")
def model():
    words, (lexemes, cells) = Words.of([PARADIGMS[lexeme][cell] for lexeme, cell in SLOTS]), np.array(SLOTS).T
    forms, random = Forms.of(words, cells, lexemes, len(PARADIGMS)), np.random.default_rng(1)
    weights = Weights(*(random.normal(0, 0.4, (2, len(kind._fields))) for kind in (VoteFeatures, FormFeatures)))
    return Analogy(words.alphabet, forms, FormIndex.of(forms, np.ones((4, 4), bool), lambda _: None), weights)


def change(a, b):
    stem = Prefix.similarity(a, b)
    return a[stem:], b[stem:]


def solve(a, b, word):
    old, new = change(a, b)
    return word.removesuffix(old) + new if word.endswith(old) else None


def reliability(wanted, known):
    pairs = sorted(((p[known], p[wanted]) for p in PARADIGMS if known in p and wanted in p), key=lambda p: p[0][::-1])
    held = [solve(*earlier, word) == form for earlier, (word, form) in pairwise(pairs)]
    return (sum(held) + 0.5) / (len(held) + 1.5)


def traits(text):
    melody, skeleton = [symbol for symbol in text if symbol in VOWELS], [symbol in VOWELS for symbol in text]
    same = {"spaces": text.count(" "), "last_vowel": melody[-1], "melody": melody, "skeleton": skeleton}
    return same | {"final_skeleton": skeleton[-5:], "length": len(text), "form": text}


def twin_votes(sources, wanted, held_out):
    """Map each vote's source cell and exemplar to its form and its features."""
    votes = {}
    for cell, word in sources.items():
        for lexeme, exemplar in enumerate(PARADIGMS):
            if lexeme == held_out or cell not in exemplar or wanted not in exemplar:
                continue
            a, b = exemplar[cell], exemplar[wanted]
            if (form := solve(a, b, word)) is None:
                continue
            (old, new), ending, own = change(a, b), Postfix.similarity(a, word), reliability(wanted, cell)
            others = [other for other in sources if other != cell and other in exemplar]
            against = [other for other in others if solve(a, exemplar[other], word) != sources[other]]
            features = dict.fromkeys(VoteFeatures._fields, 0) | {
                "no_change": a == b,
                "removed": sqrt(len(old)),
                "added": sqrt(len(new)),
                "reliability": log(own / (1 - own)),
                "agreeing": sqrt(len(others) - len(against)),
                "any_disagreeing": bool(against),
                "disagreeing_share": len(against) / max(len(others), 1),
                "disagreeing_reliability": sqrt(sum(reliability(wanted, other) for other in against)),
                "long_ending": sqrt(max(ending - 5, 0)),
            }
            features |= {f"context_{n}": ending - len(old) >= n for n in (1, 2, 3)}
            features |= {f"ending_{n}": ending >= n for n in (1, 2, 3, 4, 5)}
            features |= {f"beginning_{n}": Prefix.similarity(a, word) >= n for n in (1, 2, 3)}
            features |= {f"same_{name}": value == traits(word)[name] for name, value in traits(a).items()}
            votes[cell, lexeme] = form, np.array(VoteFeatures(**features), float)
    return votes


def grams(text, length):
    padded = "#" * (length - 1) + text + "#"
    return [padded[start : start + length] for start in range(len(text) + 1)]


def twin_probabilities(sources, wanted, held_out, weights):
    votes, row = twin_votes(sources, wanted, held_out), int(len(sources) > 1)
    by_form, by_source = defaultdict(Counter), Counter()
    for (cell, _), (form, features) in votes.items():
        by_form[form][cell] += exp(features @ weights.votes[row])
        by_source[cell] += exp(features @ weights.votes[row])
    others = [paradigm for lexeme, paradigm in enumerate(PARADIGMS) if lexeme != held_out]
    texts = [text for paradigm in (*others, sources) for text in paradigm.values()]
    seen = {gram for text in texts for length in (2, 3) for gram in grams(text, length)}
    options = {None: {"none": 1, "none_log_weight": log(by_source.total()), "none_log_votes": log(len(votes) + 1)}}
    for form, own in by_form.items():
        shares = [own[cell] / (by_source[cell] or 1) for cell in sources]
        options[form] = {
            "log_share": log(own.total() / by_source.total()),
            "log_source_shares": sum(log(share + 0.02) for share in shares) / sqrt(len(sources)),
            "supporting_sources": len(own) / len(sources),
            "best_source_share": max(shares),
            "new_bigrams": sqrt(sum(gram not in seen for gram in grams(form, 2))),
            "new_trigrams": sqrt(sum(gram not in seen for gram in grams(form, 3))),
            "shared_ending": sqrt(max(Postfix.similarity(form, other[wanted]) for other in others if wanted in other)),
        }
    named = dict(zip(FormFeatures._fields, weights.forms[row], strict=True))
    odds = {form: exp(sum(named[name] * x for name, x in features.items())) for form, features in options.items()}
    return {form: odds[form] / sum(odds.values()) for form in by_form}


def others_of(lexeme, wanted):
    return {cell: form for cell, form in PARADIGMS[lexeme].items() if cell != wanted}


def cast(model, lexeme, wanted, limits):
    forms = model.exemplars
    buffer = VoteBuffer.of(forms, forms, limits)
    count, _ = cast_votes(forms, model.index, forms, np.array([lexeme, wanted, lexeme]), limits, buffer)
    texts = map("".join, model.spell(forms, model.alphabet, buffer.origins[:count]))
    voters = [SLOTS[a][::-1] for _, a, _, _ in buffer.origins[:count]]
    assert len(set(voters)) == count
    return dict(zip(voters, zip(texts, buffer.features[:count], strict=True), strict=True))


def test_reliabilities_agree_with_their_definition(model):
    expected = [[reliability(wanted, known) * (wanted != known) for known in CELLS] for wanted in CELLS]
    np.testing.assert_allclose(model.index.reliability, expected, rtol=1e-6)


def test_votes_and_their_features_agree_with_the_twin(model):
    for lexeme, wanted in SLOTS:
        found, expected = cast(model, lexeme, wanted, EVERYTHING), twin_votes(others_of(lexeme, wanted), wanted, lexeme)
        assert found.keys() == expected.keys()
        for voter, (form, features) in expected.items():
            assert found[voter][0] == form
            np.testing.assert_allclose(found[voter][1], features, atol=1e-5)


def test_a_limited_search_takes_the_most_reliable_source_and_the_nearest_exemplars(model):
    for lexeme, wanted in SLOTS:
        sources = others_of(lexeme, wanted)
        if found := cast(model, lexeme, wanted, SearchLimits(sources=1, by_end=4, by_start=0)):
            cell = max(sources, key=lambda cell: reliability(wanted, cell))
            usable = [p[cell] for other, p in enumerate(PARADIGMS) if other != lexeme and cell in p and wanted in p]
            fourth = sorted(Postfix.similarity(a, sources[cell]) for a in usable)[-4]
            assert {source for source, _ in found} == {cell} and len(found) <= 4
            assert all(Postfix.similarity(PARADIGMS[voter][cell], sources[cell]) >= fourth for _, voter in found)


@pytest.mark.parametrize("most_sources", [1, 3])
def test_probabilities_agree_with_the_twin(model, most_sources):
    contested = 0
    for lexeme, wanted in SLOTS:
        sources = dict(list(others_of(lexeme, wanted).items())[:most_sources])
        if not twin_votes(sources, wanted, lexeme):
            continue
        rows = np.array([SLOTS.index((lexeme, cell)) for cell in sources])
        known = model.exemplars.regrouped(rows, np.zeros(len(rows), int), 1)
        found = model.shortlist(known, np.array([[0, wanted, lexeme]]), EVERYTHING)
        listed = found.probabilities > 0
        texts = map("".join, model.spell(known, model.alphabet, found.origins[listed]))
        expected = twin_probabilities(sources, wanted, lexeme, model.weights)
        assert dict(zip(texts, found.probabilities[listed], strict=True)) == pytest.approx(expected, rel=1e-4)
        contested += len(expected) > 1
    assert contested > 20
