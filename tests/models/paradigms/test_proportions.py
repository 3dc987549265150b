import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bigkpca.lexicon.words import Words
from bigkpca.models.paradigms.exemplars import slate_for
from bigkpca.models.paradigms.forms import Forms
from bigkpca.models.paradigms.proportions import FIRST_WORD, FROM_END, FROM_START, LAST_MATCH
from bigkpca.models.paradigms.votes import spell


def solved(a, b, word, placing):
    words = Words.of([a, b, word])
    forms = Forms.of(words, np.array([0, 1, 0]), np.array([0, 0, 1]), 2)
    return "".join(
        Words(*spell(forms, forms, np.array([[2, 0, 1, placing]]), slate_for(forms, forms)), words.alphabet)[0]
    )


@pytest.mark.parametrize(
    ("a", "b", "word", "placing", "form"),
    [
        ("canto", "cantar", "hablo", FROM_END, "hablar"),
        ("machen", "gemacht", "spielen", FROM_END, "gespielt"),
        ("buch", "bücher", "tuch", FROM_END, "tücher"),
        ("ball", "bälle", "kampf", LAST_MATCH, "kämpfe"),
        ("sipa", "sumipa", "bilangin", FROM_START, "bumilangin"),
        ("macht", "machte", "lernt kennen", FIRST_WORD, "lernte kennen"),
        ("macht auf", "machte auf", "lernt kennen", FROM_END, "lernte kennen"),
    ],
)
def test_a_change_carries_over_to_another_word(a, b, word, placing, form):
    assert solved(a, b, word, placing) == form


words = st.text("abeé ", min_size=1, max_size=8)


@settings(derandomize=True, deadline=None)
@given(words, words, st.sampled_from([FROM_END, FROM_START]))
def test_a_form_is_its_own_analogy(a, b, placing):
    assert solved(a, b, a, placing) == b
