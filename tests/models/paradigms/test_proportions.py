import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bigkpca.lexicon.words import Words
from bigkpca.models.paradigms.candidates import spell
from bigkpca.models.paradigms.forms import Forms
from bigkpca.models.paradigms.proportions import FIRST_WORD, FROM_END, FROM_START, LAST_MATCH, Workspace


def solved(a, b, word, placement):
    words = Words.of([a, b, word])
    forms = Forms.of(words, np.array([0, 1, 0]), np.array([0, 0, 1]), 2)
    return "".join(
        Words(*spell(forms, forms, np.array([[2, 0, 1, placement]]), Workspace.of(forms, forms)), words.alphabet)[0]
    )


@pytest.mark.parametrize(
    ("a", "b", "word", "placement", "form"),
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
def test_a_change_carries_over_to_another_word(a, b, word, placement, form):
    assert solved(a, b, word, placement) == form


words = st.text("abeé ", min_size=1, max_size=8)


@settings(derandomize=True, deadline=None)
@given(words, words, st.sampled_from([FROM_END, FROM_START]))
def test_a_form_is_its_own_analogy(a, b, placement):
    assert solved(a, b, a, placement) == b
