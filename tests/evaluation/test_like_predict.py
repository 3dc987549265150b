"""A held-out row gets the answer that `predict` gives it in a run that never had the row."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from running import fit

STEMS = ["".join(letters) for letters in product("bdɡklm", "aiou", ["nk", "ta"])]
AFFIXES = {"Number=Sing": "", "Number=Plur": "ler"}, {"Case=Nom": "ha", "Case=Gen": "vin", "Case=Loc": "da"}
CELLS = {"|".join(tags): "".join(map(dict.get, AFFIXES, tags)) for tags in product(*AFFIXES)}
*SEEN, NEW = CELLS
ASKED = [
    ("puta", SEEN[1]),
    ("pank", NEW),
    ("dumk", "|".join(reversed(SEEN[4].split("|")))),
    ("kamk", SEEN[2].upper()),
    ("limk", "Number=Plur|Case=Abl"),
    ("bomk", "Mood=Imp"),
    ("mita", ""),
    ("Molk", SEEN[3]),
    ("KULTA", SEEN[3]),
    ("gilk", SEEN[1]),
    ("жuж", SEEN[2]),
]
"""They have a new bundle, other spellings of known ones, new tags, a gap, capitals, a look-alike and new letters."""
WORD = {"input": "lemma", "given": ["cell"]}


def rows_of(pairs, part):
    rows = []
    for stem, cell in pairs:
        ending = CELLS.get(cell, "ler")
        form, sounds = stem + (ending.upper() if stem.isupper() else ending), " ".join(stem.lower() + ending)
        cut = 1 + len(ending) % 2
        rows.append((stem, cell, form, sounds, f"{stem[:cut]}-{stem[cut:]}", f"class {stem[-1]}{ending[:1]}", part))
    return pl.DataFrame(rows, ["lemma", "cell", "form", "sounds", "marked", "class", "part"], orient="row")


TRAIN, TEST = rows_of(product(STEMS, SEEN), "train"), rows_of(ASKED, "test")


def assert_alike(evaluated, predicted, *figures):
    assert len(evaluated) and evaluated["prediction"].to_list() == predicted["prediction"].to_list()
    for name in figures:
        np.testing.assert_allclose(evaluated[name], predicted[name], atol=1e-4)


def both_runs(task, keys, train, test, **tables):
    """Give the held-out rows' predictions, and a run without those rows."""
    found = fit(task, pl.concat([test, train]), keys, evaluate={"column": "part"}, **tables).export("predictions")
    return found.filter(pl.col("fold").is_not_null()), fit(task, train, keys, **tables)


@pytest.mark.parametrize(
    ("task", "keys", "figure"),
    [
        ("classify", WORD | {"target": "class"}, "probability"),
        ("inflect", WORD | {"target": "form"}, "probability"),
        ("transduce", WORD | {"target": "sounds", "target_symbols": "spaces"}, "probability"),
        ("markup", WORD | {"target": "marked", "marks": ["-"]}, "probability"),
        ("grammar", {"input": "form"}, "relative_distance"),
    ],
    ids=["classify", "inflect", "transduce", "markup", "grammar"],
)
def test_held_out_words_are_answered_as_by_predict(task, keys, figure):
    evaluated, run = both_runs(task, keys, TRAIN, TEST)
    assert_alike(evaluated, run.predict(TEST[list(run.task.inputs)]), figure)


def test_ndl_answers_held_out_words_only_with_outcomes_that_it_learnt():
    evaluated, run = both_runs("ndl", {"input": "lemma", "target": "class"}, TRAIN, pl.concat([TEST[::-1], TEST]))
    assert_alike(evaluated, run.predict(evaluated[["lemma"]]))


def test_ldl_produces_held_out_forms_as_predict_does():
    test = rows_of([*product(STEMS[:8], [NEW]), (STEMS[9], NEW.upper()), (STEMS[10].title(), NEW)], "test")
    keys = {"input": "form", "meaning": ["lemma", "cell"]}
    evaluated, run = both_runs("ldl", keys, TRAIN, test, ldl={"separator": "|", "dimensions": 100})
    assert_alike(evaluated, run.predict(test[["lemma", "cell"]]))


@pytest.mark.parametrize(
    "ldl",
    [
        {"dimensions": 100},
        {"dimensions": 100, "meaning_kernel": "linear"},
        {"dimensions": 100, "paths": "build"},
        {"dimensions": 100, "paths": "learn"},
        {"meanings": "binary"},
    ],
    ids=["learnt", "linear", "build", "learn", "binary"],
)
def test_ldl_makes_no_use_of_cues_or_lexomes_that_only_held_out_rows_have(ldl):
    keys, ldl = {"input": "form", "meaning": ["lemma", "cell"]}, ldl | {"separator": "|", "sample": 20}
    evaluated, run = both_runs("ldl", keys, TRAIN, TEST, ldl=ldl)
    assert_alike(evaluated, run.predict(TEST[["lemma", "cell"]]))


def test_a_held_out_lexeme_is_completed_as_by_predict():
    """With two cells to a lexeme, each is tested from the other."""
    asked = [pair for pair in ASKED if pair[1]]
    test = rows_of([pair for stem, cell in asked for pair in [(stem, SEEN[0]), (stem, cell)]], "test")
    # A job settles its cells' bases once, from which cells are filled. The commonest cell is the same in both runs.
    train = pl.concat(
        [
            TRAIN,
            rows_of(product(["lunka", "munka"], SEEN[:2]), "train"),
            rows_of(product(["dunka"], SEEN[::2]), "train"),
        ]
    )
    evaluated, run = both_runs("paradigms", {"input": "form", "lexeme": "lemma", "cell": "cell"}, train, test)
    for blank in (0, 1):
        wanted = pl.int_range(pl.len()) % 2 == blank
        found = run.predict(test.select("lemma", "cell", form=pl.when(wanted).then(pl.lit("")).otherwise("form")))
        assert_alike(evaluated.filter(wanted), found.filter(wanted), "probability")
