"""Tasks learn from the tags of bundles, in every notation."""

from itertools import product

import polars as pl
import pytest
from running import fit

from bigkpca.errors import UserError
from bigkpca.lexicon.read import read_table
from bigkpca.lexicon.source import Source

STEMS = ["".join(letters) for letters in product("bdgkl", "aiou", ["nk"])]
AFFIXES = {"SG": "yo", "PL": "ler"}, {"P0": "se", "P1": "im", "P2": "uz"}, {"NOM": "ha", "GEN": "vin", "LOC": "da"}
NEW = ("PL", "P1", "LOC")
NOTATIONS = {
    "brackets": lambda tags, _: "N;{2}({0};{1})".format(*tags),
    "ud": lambda tags, _: "Number={}|Poss={}|Case={}".format(*tags),
    "paralex": lambda tags, _: ".".join(tags).lower(),
    "two orders": lambda tags, number: ";".join(tags[:: 1 if number % 2 else -1]),
}
INFLECT = {"input": "lemma", "target": "form", "given": ["cell"]}
PARADIGMS = {"input": "form", "lexeme": "lemma", "cell": "cell"}


def nouns(notation):
    rows = [
        (stem, stem + "".join(map(dict.get, AFFIXES, tags)), NOTATIONS[notation](tags, number), tags == NEW)
        for number, stem in enumerate(STEMS)
        for tags in product(*AFFIXES)
    ]
    frame = pl.DataFrame(rows, ["lemma", "form", "cell", "new"], orient="row")
    return frame.filter(new=False).drop("new"), frame.filter(new=True).drop("new")


@pytest.mark.parametrize("notation", ["ud", "paralex", "two orders"])
def test_a_new_bundle_is_inflected_by_its_tags(notation):
    train, test = nouns(notation)
    found = fit("inflect", train, INFLECT).predict(test.drop("form"))
    assert list(found["prediction"]) == list(test["form"]) and set(found["unknown"]) == {""}


def test_a_tag_in_brackets_is_unknown_with_its_head():
    run = fit("classify", nouns("brackets")[0], INFLECT | {"target": "lemma", "input": "form"})
    asked = pl.DataFrame({"form": ["bank"] * 2, "cell": ["NOM(P1,SG);N", "N;NOM(DU;P1)"]})
    assert list(run.predict(asked)["unknown"]) == ["", "cell=NOM(DU)"]


def test_two_orders_of_tags_are_one_cell_unless_their_forms_differ():
    assert fit("paradigms", nouns("two orders")[0], PARADIGMS).task.extent.endswith("in 17 cells")
    endings = {"V;1SG;3PL": "ka", "V;3PL;1SG": "mu", "V;1SG": "ti"}
    rows = [(stem, stem + ending, cell) for stem in STEMS for cell, ending in endings.items()]
    verbs = pl.DataFrame(rows, ["lemma", "form", "cell"], orient="row")
    assert fit("paradigms", verbs, PARADIGMS).task.extent.endswith("in 3 cells")


def test_a_noun_and_a_verb_of_a_treebank_are_two_paradigms():
    endings = {"NOUN;Number=Sing": "", "NOUN;Number=Plur": "s", "VERB;Tense=Pres": "e", "VERB;Tense=Past": "ed"}
    rows = [(stem, stem + ending, cell) for stem in STEMS for cell, ending in endings.items()]
    run = fit("paradigms", pl.DataFrame(rows, ["lemma", "form", "cell"], orient="row"), PARADIGMS)
    assert run.task.models.cells.classes == [0, 0, 1, 1]


def test_a_full_stop_cuts_the_bundles_of_ldl_and_not_its_lemmas():
    train = nouns("paralex")[0].with_columns(lemma="st." + pl.col("lemma"))
    run = fit("ldl", train, {"input": "form", "meaning": ["lemma", "cell"]}, ldl={"separator": ".", "sample": 10})
    assert run.task.facts["sizes"][2] == len(STEMS) + sum(map(len, AFFIXES))


def test_the_job_can_say_that_a_column_has_no_tags():
    train, test = nouns("paralex")
    keys = INFLECT | {"target": "lemma", "input": "form"}
    run = fit("classify", train, keys | {"tags": {"cell": ""}})
    assert run.predict(test.head(1))["unknown"][0] == "cell=pl.p1.loc"
    with pytest.raises(UserError, match='no tags from a column "cel"'):
        fit("classify", train, keys | {"tags": {"cel": "."}})


def test_capitals_that_a_treebank_owes_to_position_are_dropped(tmp_path):
    sentences = [
        "«/«/PUNCT Wugs/wug/NOUN blick/blick/VERB Tove/tove/PROPN",
        "Toves/tove/PROPN see/see/VERB wugs/wug/NOUN",
        "İyi/iyi/ADJ BLICKS/blick/VERB BERNS/Bern/X",
    ]
    lines = (
        "\t".join([str(number), *word.split("/"), *"_" * 6]) + "\n"
        for sentence in sentences
        for number, word in enumerate(sentence.split(), 1)
    )
    (tmp_path / "bank.conllu").write_text("".join(lines), "utf-8")
    forms = read_table(Source(tmp_path / "bank.conllu"), ["form"]).frame["form"]
    assert " ".join(forms) == "« wugs blick Tove Toves see iyi blicks Berns"
