"""LDL's mappings, meanings, production and evaluation."""

import numpy as np
import polars as pl
import pytest
from running import fit, sample
from tasks.ldl.toy_language import COLUMNS, LINEAR, STEMS, VERBS, matrix, ridge_solution, trigrams, write_vectors

from bigkpca.errors import UserError

SLIDES = {"word": ["wVn", "tu", "Tri"], "concept": ["one", "two", "three"]}
SLIDES_S = [[1.0, 0.3, 0.4], [0.2, 1.0, 0.1], [0.1, 0.1, 1.0]]


def score(run, tested, name):
    return run.export("scores").filter(tested=tested, score=name, top=1)["accuracy"].item()


def test_the_worked_example_of_the_slides(tmp_path):
    """Bonami 2023, "Morphology as linear algebra"."""
    keys = {"meanings": "vectors", "path": write_vectors(tmp_path / "s.txt", SLIDES["concept"], SLIDES_S)}
    run = fit("ldl", SLIDES, {"meaning": "concept"}, ldl=keys, model={"ridge": 0})
    assert run.export("F")["cue"].to_list() == ["#wV", "wVn", "Vn#", "#tu", "tu#", "#Tr", "Tri", "ri#"]
    cues = np.repeat(np.eye(3), [3, 2, 3], axis=1)
    np.testing.assert_array_equal(matrix(run, "C"), cues)
    np.testing.assert_allclose(matrix(run, "F"), np.linalg.pinv(cues) @ SLIDES_S, atol=1e-6)
    np.testing.assert_allclose(matrix(run, "G"), np.linalg.pinv(SLIDES_S) @ cues, atol=1e-6)
    np.testing.assert_allclose(matrix(run, "Shat"), SLIDES_S, atol=1e-6)
    assert run.predict(SLIDES["concept"])["prediction"].to_list() == SLIDES["word"]
    assert ("#tu", "tu#") in run.export("adjacency").rows()
    assert str(tmp_path).encode() not in run.store.files.get("zarr.json")


def test_frequency_informed_learning_scales_rows_by_root_frequency():
    frequency = VERBS["frequency"].to_numpy()
    model = {"ridge": 0.02 * frequency.max() / frequency.mean()}
    run = fit("ldl", VERBS, COLUMNS | {"weight": "frequency"}, ldl=LINEAR, model=model)
    c, s = (matrix(run, name) * np.sqrt(frequency / frequency.max())[:, None] for name in "CS")
    np.testing.assert_allclose(matrix(run, "F"), ridge_solution(c, s), atol=1e-5)
    np.testing.assert_allclose(matrix(run, "G"), ridge_solution(s, c), atol=1e-5)
    assert "by token" in run.summary()


def test_widrow_hoff_follows_its_rule_and_continues_from_exported_weights(tmp_path):
    keys = {"learning": "widrow-hoff", "order": "listed", "dimensions": 70, "production_rate": 1e-4}
    run = fit("ldl", VERBS, COLUMNS, ldl=keys | {"epochs": 2, "history": 2})
    c, s = matrix(run, "C"), matrix(run, "S")
    for name, inputs, outputs, rate in (("F", c, s, 0.01), ("G", s, c, 1e-4)):
        weights = np.zeros((inputs.shape[1], outputs.shape[1]))
        for x, y in [*zip(inputs, outputs, strict=True)] * 2:
            weights += rate * np.outer(x, y - x @ weights)
        np.testing.assert_allclose(matrix(run, name), weights, atol=1e-9)
        halfway = run.export(f"{name}_history").filter(events=len(VERBS)).drop("events")
        halfway.reverse().write_csv(tmp_path / f"{name}.tsv", separator="\t")
    starts = {"start": str(tmp_path / "F.tsv"), "production_start": str(tmp_path / "G.tsv")}
    continued = fit("ldl", VERBS, COLUMNS, ldl=keys | starts)
    for name in "FG":
        np.testing.assert_allclose(matrix(continued, name), matrix(run, name), atol=1e-9)


def test_the_indirect_route_goes_from_letters_through_triphones():
    rows = VERBS.with_columns(phones=pl.col("word").str.replace_all("[ie]", "ɪ").str.split("").list.join(" "))
    run = fit("ldl", rows, COLUMNS, ldl=LINEAR | {"via": "phones"})
    spoken = fit("ldl", rows, COLUMNS | {"input": "phones", "symbols": "spaces"}, ldl=LINEAR)
    to_phones = ridge_solution(matrix(run, "C"), matrix(spoken, "C"))
    np.testing.assert_allclose(matrix(run, "F"), to_phones @ matrix(spoken, "F"), atol=1e-4)


@pytest.mark.parametrize(
    ("kernel", "route"), [('linear("x") + linear("y")', "factored"), ("subsequence(2, decay=0.5)", "stored")]
)
def test_comprehension_takes_continuous_cues_or_any_kernel(kernel, route):
    rows = VERBS[:30].with_columns(x=np.linspace(0, 1, 30), y=np.linspace(0, 1, 30) ** 2)
    run = fit("ldl", rows, COLUMNS, ldl=LINEAR, model={"kernel": kernel, "route": route})
    gram = run.task.gram.kernel.gram(run.task.rows.read(run.store))
    expected = gram @ np.linalg.solve(gram + 0.02 * np.eye(30), matrix(run, "S"))
    np.testing.assert_allclose(matrix(run, "Shat"), expected, atol=2e-2)


def test_syllables_are_symbols():
    rows = {"word": ["k a . t o", "t o . k a . m i", "m i"], "concept": ["x", "y", "z"]}
    run = fit("ldl", rows, {"meaning": "concept"}, ldl={"syllables": " . ", "grams": 2})
    assert len(run.export("F")) == 8
    assert run.predict(rows["concept"])["prediction"].to_list() == rows["word"]


def test_simulated_meanings_sum_lexome_vectors_and_noise():
    keys = LINEAR | {"dimensions": 500}
    noisy, pure, other = (
        matrix(fit("ldl", VERBS[:16], COLUMNS, ldl=keys | more), "S") for more in ({}, {"noise": 0}, {"seed": 1})
    )
    np.testing.assert_allclose(pure[0] - pure[1], pure[12] - pure[13], atol=1e-4)
    assert (noisy - pure).std() == pytest.approx(1, abs=0.05)
    assert pure.std(axis=1).mean() == pytest.approx(4 * 3**0.5, rel=0.1)
    assert abs(np.corrcoef(noisy[0], other[0])[0, 1]) < 0.2


def test_binary_meanings_mark_tags():
    rows = VERBS.select("word", "lexeme", tags=pl.col("tense") + ";" + pl.col("person"))
    run = fit("ldl", rows, {"meaning": ["lexeme", "tags"]}, ldl={"meanings": "binary", "separator": ";"})
    assert run.export("S")["tags=past"].to_list() == (VERBS["tense"] == "past").to_list()
    assert score(run, "seen", "production") == 1


def test_meanings_come_from_the_most_varied_columns_of_an_ndl_run(tmp_path):
    sentences = [f"{a} {b} und" for a, b in zip(STEMS, STEMS[1:] + STEMS[:1], strict=True)]
    ndl = fit("ndl", sentences, out=tmp_path / "ndl", ndl={"source": "corpus"})
    keys = {"meanings": "ndl", "path": str(tmp_path / "ndl"), "dimensions": 4, "diagonal": False}
    found = fit("ldl", STEMS, ldl=keys).export("S").drop("word")
    weights = ndl.export("weights")
    weights = weights.with_columns(pl.col(word) * (pl.col("cue") != word) for word in weights["cue"])
    variances = weights.drop("cue").var().row(0, named=True)
    assert min(variances[c] for c in found.columns) == pytest.approx(sorted(variances.values())[-4])
    np.testing.assert_allclose(found, weights.filter(pl.col("cue") != "und")[found.columns], atol=1e-7)


def test_words_without_a_vector_are_named_and_other_vectors_are_refused(tmp_path):
    keys = {"meanings": "vectors", "path": write_vectors(tmp_path / "s.txt", STEMS[:3], SLIDES_S)}
    run = fit("ldl", STEMS[:5], out=tmp_path / "run", ldl=keys)
    assert 'lack a vector: 2, first on line 4 ("kudal")' in run.summary()
    write_vectors(tmp_path / "s.txt", STEMS[:3], SLIDES_S[::-1])
    with pytest.raises(UserError, match='"vectors" has changed'):
        fit("ldl", STEMS[:5], out=tmp_path / "run", ldl=keys)
    with pytest.raises(UserError, match="all words lack a vector"):
        fit("ldl", STEMS[5:], ldl=keys)
    write_vectors(tmp_path / "s.txt", STEMS[:2], [[1, 2, 3], [1, 2]])
    with pytest.raises(UserError, match=r"s\.txt:2: expected a word and 3 numbers"):
        fit("ldl", STEMS, ldl=keys)


@pytest.mark.parametrize("keys", [{}, LINEAR, LINEAR | {"paths": "learn"}, LINEAR | {"paths": "build"}])
def test_every_way_of_producing_finds_the_seen_forms(keys):
    run = fit("ldl", VERBS, COLUMNS, ldl=keys)
    assert score(run, "seen", "production") == score(run, "seen", "comprehension") == 1
    assert run.predict(VERBS[:0], top=2).columns[-2:] == ["unknown_meanings", "unknown"]


def test_the_default_kernel_produces_more_unseen_forms_than_the_linear_model():
    runs = (fit("ldl", VERBS, COLUMNS, ldl=keys | {"careful": True}, evaluate={"test": 0.2}) for keys in ({}, LINEAR))
    kernel, linear = (score(run, "held-out", "production") for run in runs)
    assert kernel >= 0.7 > linear


def test_a_word_without_a_path_is_empty_and_counted_until_weak_cues_are_tolerated():
    strict = LINEAR | {"paths": "learn", "threshold": 5.0}
    run = fit("ldl", VERBS, COLUMNS, ldl=strict)
    assert "empty prediction: 96." in run.summary()
    assert run.predict([("new", "past", "1")]).row(0)[-4:] == ("", None, 1, "lexeme=new")
    assert score(fit("ldl", VERBS, COLUMNS, ldl=strict | {"max_tolerance": 20}), "seen", "production") > 0.9


def test_a_careful_split_tests_no_unseen_cue_or_lexome():
    rows = pl.concat([VERBS[:36], pl.DataFrame([("xyz", "go", "past", "1", 1)], VERBS.schema, orient="row")])
    plain, careful = (
        fit("ldl", rows, COLUMNS, ldl=LINEAR | {"careful": c}, evaluate={"folds": 3}) for c in (False, True)
    )
    tested = plain.export("predictions").filter(tested="held-out")
    assert tested.filter(word="xyz").select("unseen_cues", "unseen_meanings").row(0) == (len(trigrams("xyz")), 1)
    kept = tested.filter(unseen_cues=0, unseen_meanings=0)["word"]
    assert careful.export("predictions").filter(tested="held-out")["word"].equals(kept)


def test_homophones_count_if_they_are_accepted_and_a_sample_is_declared():
    rows = {"word": ["bank", "bank", "tree", "fish"], "concept": ["money", "river", "tree", "fish"]}
    lenient, strict = (fit("ldl", rows, {"meaning": "concept"}, ldl={"homophones": h}) for h in (True, False))
    assert (score(lenient, "seen", "comprehension"), score(strict, "seen", "comprehension")) == (1, 0.75)
    assert strict.export("scores").filter(score="comprehension", top=5)["accuracy"].item() == 1
    assert "a seeded sample of 2 of the 4 seen" in fit("ldl", rows, {"meaning": "concept"}, ldl={"sample": 2}).summary()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"meanings": "vectors"}, "needs `path`"),
        ({"meanings": "binary", "noise": 2}, "ldl.noise: does not apply"),
        ({"meaning_kernel": 'column("frequency")'}, "not among the meaning columns"),
        ({"meaning_kernel": "lineal"}, "ldl.meaning_kernel"),
        ({"learning": "widrow-hoff", "production_rate": 0.5}, "ldl.production_rate: the weights grew"),
        ({"meanings": "ndl", "path": "nowhere"}, "is not a run"),
    ],
)
def test_a_job_that_cannot_work_names_its_key(keys, message):
    with pytest.raises(UserError, match=message):
        fit("ldl", VERBS, COLUMNS, ldl=keys)


def test_a_linear_mapping_gets_enough_dimensions_for_its_lexomes():
    words = sample("de_nouns", 900).unique("singular", maintain_order=True)["singular"].to_list()
    ample, cramped = (
        fit("ldl", words, ldl={"meaning_kernel": "linear", "sample": 100} | keys) for keys in ({}, {"dimensions": 100})
    )
    assert ample.job.ldl.dimensions == len(words)
    assert (ample.predict(words[:100])["prediction"] == words[:100]).mean() > 0.9
    assert ("too few dimensions" in ample.summary(), "too few dimensions" in cramped.summary()) == (False, True)


@pytest.mark.parametrize("kernel", [None, "linear", '(1 + column("lexeme")) * (column("tense") + column("person"))'])
def test_a_meaning_without_any_known_lexome_gets_no_form(kernel):
    run = fit("ldl", VERBS, COLUMNS, ldl={"meaning_kernel": kernel} if kernel else {})
    asked = {"lexeme": ["wug", "wug", "mal"], "tense": ["aorist", "past", "past"], "person": ["9", "1", "1"]}
    with pytest.warns(UserWarning, match="never saw"):
        found = run.predict(asked, top=2)
    assert found.select("prediction", "correlation", "prediction_2").row(0) == ("", None, "")
    assert found["prediction"][1] and found["prediction"][2] == "malevmo"
