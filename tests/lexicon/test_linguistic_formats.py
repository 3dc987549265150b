import json

import pytest
from lexicon.saved import saved

from bigkpca.errors import UserError
from bigkpca.lexicon.read import Source, gather_table, read_table


def rows(folder, content, format, *columns):
    return read_table(saved(folder, content, format=format), columns).frame.select(columns).rows()


def test_wikipron_keeps_long_segments_and_variants(tmp_path):
    content = "\ufeffzu Hause\tt͡s uː\r\n\r\nzu Hause\tt͡s  u \r\n"
    assert rows(tmp_path, content, "wikipron", "word", "phones") == [("zu Hause", "t͡s uː"), ("zu Hause", "t͡s u")]


def test_cmudict_comments_are_told_from_headwords(tmp_path):
    content = ";;; notes\n;BLICK  B L IH1 K\n(FLO  F L OW1\n#zab(2) Z AE2 B OW1 # place, invented\n"
    assert rows(tmp_path, content, "cmudict", "word", "variant", "phones", "stress") == [
        (";BLICK", "", "B L IH K", "B L ' IH K"),
        ("(FLO", "", "F L OW", "F L ' OW"),
        ("#zab", "2", "Z AE B OW", "Z AE B ' OW"),
    ]


def test_festival_phones_do_not_give_the_stress_away(tmp_path):
    content = 'MNCL\n("bafò" S-MS (((b E) 0) ((f O1) 1)))\n("sce" nil (((S E1) 1) ((l a) 0)))\n'
    table = read_table(saved(tmp_path, content.encode("latin-1"), "lex.out", encoding="latin-1"), [])
    assert table.frame.rows() == [
        ("bafò", "S-MS", "b e f o", "b e . f o", "b e ' f o", "b e . ' f o"),
        ("sce", "nil", "S e l a", "S e . l a", "' S e l a", "' S e . l a"),
    ]
    assert table.lines.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\nblick up\tblicked up\tV;PST\n", ("blick up", "blicked up", "V;PST")),
        ("Lemma\tForm\tFeatures\nwug\twugs\tN;PL\t\n", ("wug", "wugs", "N;PL")),
        ("WUG\tN;ACC(PL)\tWUGS\n", ("WUG", "WUGS", "N;ACC(PL)")),
        ("wug\tpos=N,num=PL\twugs\n", ("wug", "wugs", "pos=N,num=PL")),
        ('"wug"\t"wug\xa0s"\t"N;PL"\n', ("wug", "wug s", "N;PL")),
        ("Nouns\n\nwug,wugs,N;PL\n", ("wug", "wugs", "N;PL")),
        ('wug;wugs;"N;PL"\n', ("wug", "wugs", "N;PL")),
        ("wug\t\tN;PL\n", ("wug", "", "N;PL")),
        ("lemma\tN;PL\n", ("lemma", "", "N;PL")),
    ],
)
def test_unimorph_columns_are_recognised_in_any_release(tmp_path, content, expected):
    assert rows(tmp_path, content, "unimorph", "lemma", "form", "features") == [expected]


def test_paralex_follows_the_package_and_counts_defective_cells(tmp_path):
    header = "form_id,lexeme,cell,phon_form,orth_form\n"
    saved(tmp_path, header + "1,wug,sg,w ʌ g,wug\n2,wug,du,#DEF#,#DEF#\n", "one.csv")
    saved(tmp_path, header + "3,wug,pl,#MISSING#,wugs\n", "two.csv")
    resources = [{"name": "cells", "path": "cells.csv"}, {"name": "forms", "path": ["one.csv", "two.csv"]}]
    package = saved(tmp_path, json.dumps({"resources": resources}), "wugs.package.json")
    table = read_table(package, ["orth_form"])
    assert table.frame.select("phon_form", "orth_form").rows() == [("w ʌ g", "wug"), ("", "wugs")]
    assert "left out 1 row whose form is defective" in table.notes[0]
    assert read_table(Source(tmp_path, "paralex"), ["phon_form"]).frame["cell"].to_list() == ["sg"]


@pytest.mark.parametrize("resources", [[], [{"name": "forms", "path": "../forms.csv"}], 3])
def test_a_paralex_package_must_hold_its_forms(tmp_path, resources):
    with pytest.raises(UserError, match='needs a resource "forms"'):
        read_table(saved(tmp_path, json.dumps({"resources": resources}), "wugs.package.json"), [])


def test_trees_may_span_or_share_lines(tmp_path):
    content = "*x* (c) notice\n\n( (S (NP Bären)\n\t(VP (-LRB- -LRB-))) )\n(A b) (C d)\n"
    table = read_table(saved(tmp_path, content, "bank.mrg.gz"), ["tree"])
    assert table.frame["tree"].to_list() == ["( (S (NP Bären) (VP (-LRB- -LRB-))) )", "(A b)", "(C d)"]
    assert table.lines.tolist() == [3, 5, 5]


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("wikipron", "a\ta\nb b\n", ":2: a WikiPron line"),
        ("wikipron", "j a\tja\n", "second column"),
        ("cmudict", "a AH0\nb\n", ":2: cannot read"),
        ("festival", 'MNCL\n("a" nil (a1))\n', ":2: a compiled Festival entry"),
        ("unimorph", "wug\twugger\tN:N\t-er\n", ":1: a UniMorph line"),
        ("unimorph", "wug\twugs\twugged\n", "no column holds features"),
        ("unimorph", "a\tas\tN;PL\nb\tbs\tN;PL\nc\tN;PL\tcs\n", ":3: the features belong in column 3"),
        ("trees", "(A b)\n(A (B c)\n(A b)\n", ":2: this tree is never closed"),
        ("trees", "(A b)\n(A b))\n", r":2: this \) closes nothing"),
        ("trees", "(A b)\n\nstray (A b)\n", ":3: this text is outside"),
        ("trees", "(A bär)".encode("latin-1"), "encoding = "),
    ],
)
def test_a_malformed_entry_is_refused_with_its_line(tmp_path, format, content, message):
    with pytest.raises(UserError, match=message):
        read_table(saved(tmp_path, content, format=format), [])


@pytest.mark.parametrize("format", ["words", "wikipron", "cmudict", "festival", "unimorph", "trees"])
def test_an_empty_file_has_no_rows(tmp_path, format):
    assert len(read_table(saved(tmp_path, "", format=format), [])) == 0


def test_an_unknown_column_lists_those_of_the_format(tmp_path):
    with pytest.raises(UserError, match=r'no column "ipa". Choose from: word, phones'):
        rows(tmp_path, "a\ta\n", "wikipron", "ipa")


@pytest.mark.parametrize(
    ("name", "line"),
    [("cmudict.0.7a", "WUG(1)  W AH1 G"), ("cmudict.0.6d", "WUG(1)  W AH1 G"), ("cmudict", "WUG 1 W AH1 G")],
)
def test_releases_of_cmudict_are_known_by_name(tmp_path, name, line):
    assert read_table(saved(tmp_path, f"## notes\n{line}\n", name), []).frame.row(0)[:3] == ("WUG", "1", "W AH1 G")


@pytest.mark.parametrize(
    "line", ["wug w V 1", "wug(2)\tw V 1", "wug\t0.99\t0.1\t1\t1.0\tw V 1", "wug 1.0 w  V 1", "wug [WUG] w V 1 # new"]
)
def test_aligners_dictionaries_give_words_and_phones(tmp_path, line):
    assert rows(tmp_path, f"{line}\nno go\tn o\n", "aligner", "word", "phones") == [("wug", "w V 1"), ("no go", "n o")]


def test_conllu_counts_each_analysis(tmp_path):
    word = "1\twugs\twug\tNOUN\t_\tCase=Nom|Number=Plur\t0\troot\t_\t_\n"
    content = f"# text\n1-2\twugso\t_\n{word}2\to\to\tX\t_\t_\t1\tdep\t_\t_\n\n{word}"
    expected = [("wugs", "NOUN;Case=Nom;Number=Plur", "2"), ("o", "X", "1")]
    assert rows(tmp_path, content, "conllu", "form", "features", "frequency") == expected


def test_the_forms_of_a_paralex_package_may_have_any_name(tmp_path):
    saved(tmp_path, "lexeme,cell,orth_form\nwug,pl,wugs\n", "nouns.csv")
    resources = [{"name": name, "path": f"{name}.csv"} for name in ("cells", "nouns")]
    package = saved(tmp_path, json.dumps({"resources": resources}), "datapackage.json")
    assert read_table(package, ["orth_form"]).frame["orth_form"].to_list() == ["wugs"]


def test_notes_between_trees_are_passed_over(tmp_path):
    content = "/*\nfound (1\n*/\n<S ID=1>\n(A b)\n</S>\n%% sent 2\n(C d)\n"
    assert read_table(saved(tmp_path, content, "bank.psd"), []).lines.tolist() == [5, 8]


@pytest.mark.parametrize(
    ("format", "good", "bad"),
    [
        ("trees", "(A\n  (B c))", "(A (B c)"),
        ("cmudict", "A  AH0", "B"),
        ("wikipron", "ab\ta b", "b"),
        ("unimorph", "a\tas\tN;PL", "a\tN;PL\tas"),
    ],
)
def test_a_malformed_entry_spoils_no_other(tmp_path, format, good, bad):
    table = gather_table(saved(tmp_path, "\n".join([good, bad, good, good, bad, good]), format=format), [])
    assert (len(table), len(table.bad[0].lines)) == (4, 2)
