"""The kernels `vectors` and `default`, alone and in runs."""

import pickle
import shutil

import numpy as np
import polars as pl
import pytest
from kernels.laws import assert_kernel, assert_names_match_keys, table
from running import fit, sample, write_job

from bigkpca import Classifier, InputWarning, UserError, open_run, run_job
from bigkpca.engine.cluster.workers import Threads
from bigkpca.kernels.catalogue import default, difference, normalized, on, suffix, vectors
from bigkpca.kernels.dense import PartlyDense
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items
from bigkpca.kernels.sparse import Sparse
from bigkpca.lexicon import vector_table
from bigkpca.lexicon.words import offsets_of
from bigkpca.prediction.rows import as_table
from bigkpca.runs.control import driver
from bigkpca.runs.extend.addition import Addition
from bigkpca.runs.extend.extension import extend
from bigkpca.runs.manifest import Manifest
from bigkpca.runs.planning.pipeline import Pipeline

WORDS = sample("de_nouns", 400)["singular"].unique(maintain_order=True).str.to_titlecase().to_list()
RANDOM = np.random.default_rng(0)
FIELDS = RANDOM.integers(0, 3, len(WORDS))
VALUES = (4 * np.eye(3, 8)[FIELDS] + RANDOM.normal(size=(len(WORDS), 8)) / 2).round(3)
ROWS = pl.DataFrame({"word": WORDS, "field": np.array(["food", "tool", "place"])[FIELDS]})
"""Each word has a semantic field at random, which only its vector tells."""
TRAIN, NEW = ROWS[:300], ROWS[300:]


def write_vectors(path, words, values):
    lines = (" ".join([word, *map(str, row)]) + "\n" for word, row in zip(words, values, strict=True))
    path.write_text("".join(lines), encoding="utf-8")
    return path


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(vector_table, "_CHUNK_BYTES", 8 * 4 * 128)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """The same words without their capitals come first, with misleading vectors."""
    words = [word.lower() for word in WORDS] + WORDS
    return write_vectors(tmp_path_factory.mktemp("vectors") / "words.vec", words, [*VALUES[::-1], *VALUES])


@pytest.fixture(scope="module")
def classifier(file):
    return Classifier(kernel=default + 10 * normalized(vectors(file))).fit(TRAIN["word"], TRAIN["field"])


def accuracy(run, rows=NEW):
    return (run.predict(rows["word"])["prediction"] == rows["field"]).mean()


def test_vectors_agree_with_their_definition(tmp_path):
    known = {"a": (1, 2), "Ä": (0.5, -1), "語": (-3, 0), "ä": (2, 2), "Up": (0, 1), "UP": (1, 0)}
    kernel = vectors(write_vectors(tmp_path / "v.txt", [*known, "a"], [*known.values(), (9, 9)]))

    def vector(word):
        return known.get(word) or next((known[other] for other in known if other.lower() == word.lower()), (0, 0))

    def twin(a, b):
        return sum(x * y for x, y in zip(vector(a), vector(b), strict=True))

    def twin_of_changes(x, y):
        return twin(x[1], y[1]) - twin(x[0], y[1]) - twin(x[1], y[0]) + twin(x[0], y[0])

    a, b = ["a", "Ä", "none", "up", ""], ["語", "ä", "A", "UP", "Up"]
    assert_kernel(kernel, twin, Items.of(a), Items.of(b), a, b)
    assert_names_match_keys(kernel, Items.of(a))
    pairs, rows = table(word=a, other=b), list(zip(a, b, strict=True))
    assert_kernel(on("other", kernel) ** 2, lambda x, y: twin(x[1], y[1]) ** 2, pairs, pairs, rows, rows)
    assert_kernel(difference(kernel, "other"), twin_of_changes, pairs, pairs, rows, rows)


def test_partly_dense_rows_act_as_their_matrix():
    matrix = (RANDOM.normal(size=(9, 6)) * (RANDOM.random((9, 6)) < 0.6)).astype(np.float32)
    rows, columns = np.nonzero(matrix)
    sparse = Sparse(offsets_of(np.bincount(rows, minlength=9)), columns.astype(np.uint32), matrix[rows, columns], 6)
    split, block, total = PartlyDense.of(sparse, np.array([1, 4])), RANDOM.normal(size=(6, 2)), np.zeros((6, 2))
    np.testing.assert_array_equal(split.take(np.array([2, 5])).joined().dense(), matrix[[2, 5]])
    split.transpose_times(split.times(block), total)
    np.testing.assert_allclose(total, matrix.T @ (matrix @ block))
    split.renumber(np.arange(6, dtype=np.uint32)[::-1])
    np.testing.assert_array_equal(split.joined().dense(), matrix[:, ::-1])


@pytest.mark.parametrize(
    "model",
    [
        {"route": "factored"},
        {"route": "factored", "solver": "randomized"},
        {"route": "stored", "tile": 128},
        {"route": "streamed", "tile": 128, "solver": "incremental"},
    ],
)
def test_every_route_finds_the_same_components(file, model):
    kernel = vectors(file) + suffix(1)
    gram, centring = VALUES[:300] @ VALUES[:300].T + suffix(1).gram(Items.of(WORDS[:300])), np.eye(300) - 1 / 300
    run = fit("embed", TRAIN, model={"kernel": str(kernel), "components": 3, **model})
    np.testing.assert_allclose(run.space.values, np.linalg.eigvalsh(centring @ gram @ centring)[:-4:-1], rtol=1e-3)


@pytest.mark.parametrize("model", [{"shards": 2}, {"loss": "squared", "route": "factored"}, {"route": "stored"}])
def test_both_losses_learn_from_the_vectors_of_words_as_they_are_written(file, model):
    model = {"kernel": f"suffix(2) + {vectors(file)}", **model}
    run = fit("classify", TRAIN, {"target": "field"}, model=model, evaluate={"test": 0.2})
    assert run.job.lexicon.case == "ignore"
    assert accuracy(run) > 0.95
    assert run.export("scores").filter(predictor="model")["accuracy"][0] > 0.95


def test_a_word_without_a_vector_is_unknown(classifier):
    run = pickle.loads(pickle.dumps(classifier)).run_
    with pytest.warns(InputWarning, match=r"has no vector: 1, first on line 2 \(Blunkheit\)"):
        assert run.predict([WORDS[-1], "Blunkheit"])["unknown"].to_list() == ["", "vector=Blunkheit"]
    assert accuracy(run) > 0.95


def test_explanations_and_axes_name_words_and_not_dimensions(classifier):
    field, run = dict(ROWS.iter_rows()), classifier.run_
    strongest = run.explain(WORDS[-1]).features["feature"][0]
    assert {field[word] for word in strongest.removeprefix("meaning near ").split(", ")} == {field[WORDS[-1]]}
    first = run.components(1)[0]
    for words, features in ((first.high_words, first.high_features), (first.low_words, first.low_features)):
        assert field[features[0][0].removeprefix("near ")] in {field[word.title()] for word, _ in words}


def test_large_clusters_of_meanings_are_named_by_words_within_them(file):
    run = fit("embed", ROWS, {"input": "word"}, model={"kernel": f'normalized(vectors("{file}"))'})
    found = run.export("clusters", clusters=3)
    cluster_of = dict(found.select("word", "cluster").iter_rows())
    assert all(cluster_of[name.split("near ")[-1]] == name for name in found["cluster"].unique())


def test_a_run_needs_its_file_only_to_start(file, tmp_path):
    own = shutil.copy(file, tmp_path)
    job = write_job(
        tmp_path, "classify", TRAIN, {"input": "word", "target": "field"}, model={"kernel": 'vectors("words.vec")'}
    )
    run_job(job, tmp_path / "run")
    write_vectors(tmp_path / "words.vec", WORDS, -VALUES)
    with pytest.raises(UserError, match=r'made from other files: "words\.vec" has changed'):
        run_job(job, tmp_path / "run")
    (tmp_path / own).unlink()
    with pytest.raises(UserError, match=r"job\.toml:\d+: model\.kernel: .*words\.vec: No such file"):
        run_job(job, tmp_path / "run")

    files = open_run(shutil.move(tmp_path / "run", tmp_path / "moved")).store.files
    shutil.rmtree(tmp_path / "moved/control/receipts/fit")
    assert accuracy(driver.resume(Pipeline.stored(Manifest.read(files)), files, Threads(1))) > 0.95
    extended = extend(files, Addition(as_table(NEW[:50], ["word"])), Threads(1))
    assert extended.task.rows.size == 350
    assert accuracy(open_run(tmp_path / "moved"), NEW[50:]) > 0.95


def test_a_run_keeps_no_path(classifier, file):
    assert 'vectors("words.vec")' in classifier.run_.job.model.kernel
    assert str(file.parent) not in str(classifier.run_.pipeline.manifest)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ('on("field", vectors("{}"))', 'has no vector for any word in "field"'),
        ('skeleton(vectors("{}"))', "put vectors.* outside it"),
        ('vectors("{}") + vectors("other/words.vec")', "two files"),
        ('vectors("{}", format="glov")', 'Did you mean "glove"'),
        ("vectors(3)", "path of a file in quotes"),
        ("default()", "no parentheses"),
    ],
)
def test_a_mistake_in_the_kernel_is_one_clear_error(file, kernel, message):
    with pytest.raises(UserError, match=message):
        fit("embed", TRAIN, model={"kernel": kernel.format(file.as_posix())})


def test_default_is_the_kernel_that_the_task_would_choose():
    assert parse_kernel("2 * default") == 2 * default
    assert fit("embed", WORDS[:20], model={"kernel": "normalized(default)"}).job.model.kernel == "normalized(ngram(4))"
    usual, named = (fit("classify", TRAIN[:50], {"target": "field"}, model=m) for m in ({}, {"kernel": "default"}))
    assert usual.job.model == named.job.model
