import math
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernels.twins import bracketed, label, nodes
from running import fit
from tasks.grammar.planar import learn
from typer.testing import CliRunner

from bigkpca.cli import app
from bigkpca.models.grammar.parses.pcfg import Pcfg, count_rules
from bigkpca.models.grammar.parses.ranking import compared, sentences_of


def pcfg_of(texts):
    return Pcfg(count_rules(texts, np.ones(len(texts))))


def all_parses(trees, words):
    """Every tree over the words with its cost, for a grammar without unary rules."""
    rules = Counter((n[0], tuple(map(label, n[1:]))) for t in trees for n in nodes(t) if isinstance(n, tuple))
    totals = Counter(head for head, _ in rules.elements())

    def derive(symbol, span):
        if symbol.islower():
            return [(symbol, 0)] * (span == symbol)
        return [
            (f"({head} {' '.join(t for t, _ in parts)})", math.log(totals[head] / n) + sum(c for _, c in parts))
            for (head, body), n in rules.items()
            if head == symbol
            for cuts in combinations(range(1, len(span)), len(body) - 1)
            for parts in product(*(derive(s, span[a:b]) for s, (a, b) in zip(body, pairwise([0, *cuts, None]))))  # noqa: B905
        ]

    roots = Counter(tree[0] for tree in trees)
    return {text: cost + math.log(len(trees) / n) for root, n in roots.items() for text, cost in derive(root, words)}


def branching(children):
    return st.builds(lambda a, b: (a, *b), st.sampled_from("XY"), st.lists(children, min_size=2, max_size=3))


@given(st.lists(branching(st.recursive(st.sampled_from("ab"), branching, max_leaves=3)), min_size=3, max_size=9))
def test_the_chart_gives_the_cheapest_of_all_parses_in_order(trees):
    texts = [bracketed(tree) for tree in trees]
    pcfg = pcfg_of(texts)
    for words in (sentence.split()[:6] for sentence in sentences_of(texts[:3])):
        expected, found = all_parses(trees, "".join(words)), dict(pcfg.parse(words, 7))
        assert list(found.values()) == pytest.approx(sorted(expected.values())[:7], abs=1e-4)
        assert found == pytest.approx({text: expected[text] for text in found}, abs=1e-4)


def test_unary_cycles_and_unknown_words_are_parsed():
    pcfg = pcfg_of(["(S (NP (NP (N dogs))) (V barked))", "(S (NP (N cats)) (V purred))"])
    (first, cost), (second, dearer) = pcfg.parse(["rats", "jumped"], 2)
    assert (first, second) == ("(S (NP (N rats)) (V jumped))", "(S (NP (NP (N rats))) (V jumped))")
    assert dearer - cost == pytest.approx(math.log(3), abs=1e-5)
    assert pcfg.parse(["dogs"], 2) == []


def test_brackets_are_counted_without_the_root_and_the_tags():
    right = "(ROOT (S (NP (D a) (N b)) (VP (V c) (NP (N d)))))"
    trees = [right, right.replace("(D", "(X"), "(ROOT (S (NP (D a) (N b)) (V c) (PP (N d))))"]
    table = compared(pl.DataFrame({"sentence": [0] * 3, "tree": trees}), [right])
    assert table.select("exact", "found", "shared", "wanted").rows() == [(1, 4, 4, 4), (0, 4, 4, 4), (0, 3, 2, 4)]


def test_listed_parses_are_ranked_within_their_sentences():
    rows = []
    for size in range(1, 9):
        right = "(S (NP-SBJ n) " + "(VP v " * size + "n" + ")" * (size + 1)
        rows += [(right.replace("NP", "PP"), "no"), (right, "yes"), (right.replace("VP", "AP"), "no")]
    frame = pl.DataFrame(rows, ["word", "right"], orient="row")
    keys = {"parses": "listed", "function_tags": False}
    run = fit("grammar", frame, {"target": "right"}, grammar=keys, evaluate={"folds": 2})
    exact = dict(run.export("scores").select("predictor", "exact").rows())
    assert exact["plane"] == exact["oracle"] == 1 > exact["random"]
    assert (run.rank(frame)["rank"] == 1).to_list() == (frame["right"] == "yes").to_list()
    assert run.predict(["(S (NP-TMP n) (VP v n))"])["prediction"].item() == "yes"


def test_sentences_beyond_the_limit_count_as_wrong_and_the_oracle_bounds_the_rest():
    run = learn("english", test=70, parses="cfg", longest=12, pcfg_weight=1.0)
    scores, predictions = run.export("scores"), run.export("predictions")
    long = sum(len(sentence.split()) > 12 for sentence in sentences_of(predictions["tree"].to_list()))
    assert scores["predictor"].to_list() == ["plane-and-pcfg", "plane", "pcfg", "random", "oracle"]
    assert 0 < long == scores["unparsed"][0] == (predictions["prediction"] == "").sum()
    assert scores["exact"][-1] == pytest.approx(1 - long / 70) == scores["exact"].max()
    assert scores["exact"][0] == pytest.approx((predictions["prediction"] == predictions["tree"]).mean())


def test_the_command_parses_a_file_of_sentences(tmp_path):
    learn("bracket", out=tmp_path / "run", test=0, parses="cfg")
    (tmp_path / "new.txt").write_text("a a b b\nb a\n")
    result = CliRunner().invoke(
        app, ["parse", str(tmp_path / "run"), str(tmp_path / "new.txt")], catch_exceptions=False
    )
    assert [line.split("\t")[-1] for line in result.stdout.splitlines()] == ["parse", "(X a (X a b) b)", ""]
