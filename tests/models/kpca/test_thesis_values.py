"""The walkthroughs of Buch (2011), chapters 3, 4 and 6. The thesis truncates its digits."""

import numpy as np
import pytest
from running import fit

from bigkpca.kernels.grams import Ngram
from bigkpca.kernels.items import Items
from bigkpca.kernels.vocabulary import Vocabulary
from bigkpca.models.preimage.moves import Moves
from bigkpca.models.preimage.ngram_scorer import NgramScorer
from bigkpca.models.preimage.search import search

WORDS = ["blau", "traum", "tau", "baum", "raum", "sau", "frau", "pfau", "stau"]
PLURALS = ["blaus", "träume", "taue", "bäume", "räume", "säue", "frauen", "pfauen", "staus"]
GENDERS = np.array([[gender == value for gender in "nmnmmffmm"] for value in "mfn"], float)
KERNEL = Ngram(2)
SAUM = Items.of(["saum"])


@pytest.fixture(scope="module", params=["stored", "streamed", "factored"])
def space(request):
    tiles = {} if request.param == "factored" else {"tile": 4}
    run = fit("embed", WORDS, model={"kernel": "ngram(2)", "components": "all", "route": request.param} | tiles)
    return run.task.space(run.store)


@pytest.fixture
def zeta(space):
    return space.exemplars(space.project(SAUM))[:, 0]


def test_gram_matrix_is_table_3_3():
    assert KERNEL.gram(Items.of(WORDS)).tolist() == [
        [13, 7, 8, 9, 7, 8, 8, 8, 8],
        [7, 15, 9, 10, 12, 7, 9, 7, 8],
        [8, 9, 11, 7, 7, 8, 8, 8, 10],
        [9, 10, 7, 13, 10, 7, 7, 7, 7],
        [7, 12, 7, 10, 13, 7, 9, 7, 7],
        [8, 7, 8, 7, 7, 11, 8, 8, 10],
        [8, 9, 8, 7, 9, 8, 13, 9, 8],
        [8, 7, 8, 7, 7, 8, 9, 13, 8],
        [8, 8, 10, 7, 7, 10, 8, 8, 13],
    ]


def test_eigenvalues_are_table_3_5(space):
    assert space.values == pytest.approx([11.940, 7.0187, 6.4762, 3.9573, 3.5737, 1.8755, 1.430, 1.0619], abs=1e-3)


def test_saum_is_the_combination_of_table_3_10(zeta):
    assert zeta == pytest.approx([-0.1858, 0.2398, -0.2942, 0.3346, 0.2026, 0.8657, -0.2277, -0.0065, 0.0714], abs=1e-4)
    assert zeta.sum() == pytest.approx(1)


def test_gender_loadings_include_the_mean(zeta):
    assert GENDERS @ zeta == pytest.approx([0.8419, 0.6381, -0.4800], abs=1e-4)


def test_the_combination_fits_saum(zeta):
    words = Items.of(WORDS)
    lengths = (zeta @ KERNEL.gram(words) @ zeta) * KERNEL.gram(SAUM).item()
    assert KERNEL.gram(SAUM, words)[0] @ zeta / np.sqrt(lengths) == pytest.approx(0.9651, abs=1e-4)


def test_gender_varies_in_two_dimensions(space):
    values = np.linalg.svd(GENDERS @ space.alpha(slice(None)), compute_uv=False)
    assert values == pytest.approx([1.1471, 0.8077, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("substitutions", "trace"),
    [
        (False, {"saum": 4.303, "saäum": 3.558, "säum": 2.765, "säume": 1.778}),
        (True, {"saum": 4.303, "säum": 2.765, "säume": 1.778}),
    ],
)
def test_the_preimager_takes_the_steps_of_table_6_5(zeta, substitutions, trace):
    plurals, vocabulary = Items.of(PLURALS), Vocabulary()
    point = vocabulary.rows(KERNEL.features(plurals), add=True).transpose_times(zeta[:, None]).T
    moves = Moves(plurals.words.alphabet, substitutions=substitutions)
    (found,) = search(SAUM.words, moves, NgramScorer(KERNEL, vocabulary, point))
    *steps, (_, rejected) = (("".join(word), np.sqrt(value + (point**2).sum())) for word, value in found.items())
    assert [word for word, _ in steps] == list(trace)
    assert dict(steps) == pytest.approx(trace, abs=1e-3)
    assert rejected > trace["säume"]


@pytest.mark.parametrize("route", ["stored", "streamed", "factored"])
def test_the_task_inflects_saum_and_recalls_its_training_words(route):
    model = {"kernel": "ngram(2)", "components": 8, "ridge": 0, "output": "ngrams", "route": route}
    run = fit("inflect", {"word": WORDS, "plural": PLURALS}, {"target": "plural"}, model=model)
    assert run.predict(["saum", *WORDS])["prediction"].to_list() == ["säume", *PLURALS]
    assert run.explain("saum").exemplars.row(0) == ("sau", "säue", pytest.approx(0.8657, abs=1e-4))


def test_weighted_kpca_is_kpca_with_rows_repeated():
    counts, model = [3, 1, 4, 1, 5, 2, 6, 1, 2], {"kernel": "ngram(2)", "components": 8}
    weighted = fit("embed", {"word": WORDS, "count": counts}, {"weight": "count"}, model=model)
    repeated = fit("embed", np.repeat(WORDS, counts), model=model)
    a, b = (run.export("eigenvalues")["eigenvalue"].to_numpy() for run in (weighted, repeated))
    assert a == pytest.approx(b)
    a, b = (run.predict(["saum", *WORDS]).drop("word").to_numpy() for run in (weighted, repeated))
    assert a == pytest.approx(b, abs=1e-9)
