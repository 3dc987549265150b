"""Numbers are not taken for labels."""

import numpy as np
import polars as pl
import pytest

from bigkpca import LDL, Classifier, Inflector, UserError

FORMS = ["walk", "talk", "jump", "sing", "bring", "hope"]


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, lambda values: pl.DataFrame(values, orient="row")])
def test_ldl_takes_a_matrix_of_floats_as_meaning_vectors(container):
    meanings = np.random.default_rng(0).normal(size=(len(FORMS), 20))
    model = LDL().fit(container(meanings), FORMS)
    assert model.predict(container(meanings + 0.01)).tolist() == FORMS
    assert model.score(container(meanings[::-1].copy()), FORMS) == 0
    assert model.comprehend(["walk"]).shape == (1, 20)
    with pytest.raises(UserError, match="20 columns"):
        model.predict(meanings[:, :5])


def test_ldl_refuses_fractions_among_labels():
    with pytest.raises(UserError, match="fractions"):
        LDL().fit({"lemma": FORMS, "valence": np.linspace(0, 1, len(FORMS))}, FORMS)


def test_ldl_with_one_distinct_form_gives_a_correlation():
    meanings = {"sense": ["one", "two", "three"]}
    assert LDL().fit(meanings, ["sheep"] * 3).run_.predict(meanings)["correlation"].abs().max() <= 1


def test_a_classifier_refuses_a_continuous_y_but_takes_whole_floats():
    with pytest.raises(UserError, match="continuous"):
        Classifier().fit(FORMS, np.linspace(0, 1, len(FORMS)))
    assert Classifier().fit(FORMS, [0.0, 1.0] * 3).classes_.tolist() == [0, 1]


def test_an_empty_word_gets_no_class():
    model = Classifier().fit(FORMS, [0, 1] * 3)
    assert model.predict(["walk", ""]).tolist() == [0, ""]
    assert model.predict_proba([""]).tolist() == [[0.5, 0.5]]


def test_score_agrees_in_any_case():
    model = Inflector().fit(FORMS[:3], [f"{form}ed" for form in FORMS[:3]])
    assert model.score(["Stalk", "STALK"], ["Stalked", "STALKED"]) == 1
