import numpy as np
import pytest
from running import fit, sample
from tasks.grammar.planar import learn
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.errors import UserError
from bigkpca.kernels.items import Items
from bigkpca.models.grammar.languages import LANGUAGES
from bigkpca.models.grammar.parses.ranking import sentences_of

GAPS = "subsequence(2, decay=0.5, edges=False)"


def scores(run):
    return run.export("scores").select("false_positives", "false_negatives", "rank").row(0)


@pytest.mark.parametrize("name", LANGUAGES)
def test_members_are_in_the_language_and_near_misses_are_not(name):
    for string, _, member, _ in LANGUAGES[name].examples(2, 40, 0).iter_rows():
        assert bool(LANGUAGES[name].accepts(string)) == (member == "yes")


@pytest.mark.parametrize(
    ("language", "column", "kernel", "expected"),
    [
        ("even-1", "tree", None, (1, 0, 11)),
        ("even-2", "tree", None, (0, 0, 13)),
        ("even-3", "tree", None, (0, 0, 9)),
        ("bracket", "tree", None, (0, 0, 2)),
        ("palin-disj", "tree", None, (0, 0, 7)),
        ("palin", "tree", None, (0, 0, 7)),
        ("germ-scramb", "tree", None, (0, 0, 19)),
        ("english", "tree", None, (0, 0, 6)),
        ("even-2", "string", None, (1, 0, 12)),
        ("palin-disj", "string", None, (0, 0, 20)),
        ("palin-disj", "string", GAPS, (0, 0, 30)),
        ("germ-scramb", "string", None, (0, 0, 26)),
        ("germ-scramb", "string", GAPS, (0, 0, 51)),
    ],
)
def test_errors_and_ranks_are_those_of_tables_7_2_and_7_4(language, column, kernel, expected):
    assert scores(learn(language, column, kernel, test=80)) == expected


def test_larger_fragments_generalise_worse_as_in_table_7_4():
    false_positives, _, rank = scores(learn("english", kernel="tree(height=3)", test=80))
    assert false_positives == 0
    assert 19 <= rank <= 26  # The thesis's 22 is one draw.
    assert 0.25 < scores(learn("english", kernel="tree()", test=80))[1] < 0.5


@pytest.mark.parametrize("route", ["factored", "streamed"])
def test_distances_are_those_of_least_squares_also_when_a_word_is_left_out(route):
    words = sample("de_nouns", 25)["singular"].to_list()
    run = fit("grammar", words[1:], model={"route": route})
    gram = run.task.gram.kernel.gram(Items.of(words))
    points = np.linalg.cholesky(gram)

    def projection(row, others):
        base, spans = points[others[0]], (points[others[1:]] - points[others[0]]).T
        return base + spans @ np.linalg.lstsq(spans, points[row] - base)[0]

    near, graded = projection(0, list(range(1, 25))), run.score(words[:2])
    assert graded["distance"].to_list() == [pytest.approx(np.linalg.norm(points[0] - near)), 0]
    assert graded["wordlikeness"][0] == pytest.approx(near @ points[0] / np.linalg.norm(near) / gram[0, 0] ** 0.5)
    rows = range(1, 25)
    apart = [np.linalg.norm(points[r] - projection(r, [o for o in rows if o != r])) / gram[r, r] ** 0.5 for r in rows]
    np.testing.assert_allclose(run.store.read("spectrum/left-out"), sorted(apart), rtol=1e-6)


def test_a_real_lexicon_accepts_new_words_and_rejects_shuffled_ones():
    words, rng = sample("de_nouns", 1800)["singular"].to_list(), np.random.default_rng(0)
    shuffled = ["".join(rng.permutation(list(word))) for word in words[:300]]
    rows = {"word": shuffled + words, "real": ["no"] * 300 + ["yes"] * 1800, "split": ["test"] * 600 + ["train"] * 1500}
    run = fit("grammar", rows, {"target": "real"}, model={"components": 100}, evaluate={"column": "split"})
    figures = run.export("scores").row(0, named=True)
    assert 0.02 < figures["false_negatives"] < 0.09
    assert figures["auc"] > 0.85
    assert run.export("predictions").height == 600
    assert "xq" in run.explain("baxq").features["feature"]


@pytest.mark.parametrize(("language", "column"), [("palin-disj", "string"), ("english", "tree")])
def test_generated_items_are_new_members(language, column):
    made = learn(language, column, test=0).generate(5)[column].to_list()
    assert len(set(made) - set(LANGUAGES[language].examples(100, 0, 0)[column])) == 5
    strings = made if column == "string" else [sentence.replace(" ", "") for sentence in sentences_of(made)]
    assert all(map(LANGUAGES[language].accepts, strings))


def test_a_job_needs_no_file_and_its_run_can_be_opened_again(tmp_path):
    run = str(tmp_path / "run")
    summary = CliRunner().invoke(app, ["run", "thesis/ch7_trees", "--out", run], catch_exceptions=False).stdout
    assert "False positives: 0.0% of 500" in summary
    assert CliRunner().invoke(app, ["generate", run, "--count", "2"]).stdout.count("\n(X ") == 2


@pytest.mark.parametrize(
    ("rows", "lexicon", "keys", "message"),
    [
        ([], {"input": "tree"}, {"language": "braket"}, 'Did you mean "bracket"'),
        (["a", "b"], {}, {"candidates": 5}, "only with parses"),
        ({"word": ["a", "b"], "ok": ["yes", "maybe"]}, {"target": "ok"}, {}, 'rows:2: "maybe"'),
        ({"word": ["a", "b"], "ok": ["no", "no"]}, {"target": "ok"}, {}, "marks no row"),
        (["(S a)", "(S b)", "(S (N a)"], {}, {}, "rows:3: at character 1"),
        ({"word": ["(S a)", "(S b)"], "ok": ["1", "0"]}, {"target": "ok"}, {"parses": "listed"}, "rows:2: no parse"),
    ],
)
def test_bad_examples_are_refused(rows, lexicon, keys, message):
    with pytest.raises(UserError, match=message):
        fit("grammar", rows, lexicon, grammar=keys)


def test_a_word_that_shares_nothing_with_the_examples_is_no_member():
    words = sample("de_nouns", 100)["singular"].to_list()
    run = fit("grammar", words, model={"kernel": "normalized(ngram(3, shortest=3, edges=False))"})
    assert run.predict(["xqzt", "ЖЖЖЖ", words[0]])["prediction"].to_list() == ["no", "no", "yes"]
