"""`init` guesses a job that runs."""

import polars as pl
import pytest
from running import sample

from bigkpca.cli.options import checked_job
from bigkpca.cli.starting import init
from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import Memory
from bigkpca.errors import UserError
from bigkpca.runs.planning.pipeline import Pipeline

PRONOUNCED = sample("en_syllables", 300).select("word", "phones")
NOUNS, SPOKEN = sample("de_nouns", 300), sample("en_syllables", 300)
PARADIGMS = pl.concat(
    [NOUNS.select("singular", form=pl.col(name), cell=pl.lit(name)) for name in ("singular", "plural")]
)
CELLS = NOUNS[:50].join(pl.DataFrame({"cell": ["em", "is", "o"]}), how="cross")
CELLS = CELLS.select(form=pl.col("singular") + pl.col("cell"), lemma="singular", cell="cell")


def guessed(folder, frame, header=True, **options):
    frame.write_csv(folder / 'my "words".csv', separator=";", include_header=header)
    init(folder / 'my "words".csv', **options)
    with checked_job(str(folder / 'my "words".toml'), []) as checked:
        keys = checked.job.lexicon
        assert len(checked.lexicon) == len(frame)
        return checked.job.task, keys.input, keys.target, keys.given, keys.symbols


@pytest.mark.parametrize(
    ("frame", "options", "expected"),
    [
        (NOUNS.with_row_index("id"), {}, ("inflect", "singular", "plural", (), "letters")),
        (NOUNS, {"task": "classify"}, ("classify", "singular", "gender", (), "letters")),
        (NOUNS, {"word": "plural", "target": "singular"}, ("inflect", "plural", "singular", (), "letters")),
        (NOUNS.select("gender", "singular"), {}, ("classify", "singular", "gender", (), "letters")),
        (SPOKEN, {}, ("markup", "phones", "syllables", (), "spaces")),
        (PRONOUNCED, {}, ("transduce", "word", "phones", (), "letters")),
        (PRONOUNCED, {"word": "phones", "target": "word"}, ("transduce", "phones", "word", (), "spaces")),
        (NOUNS.select("singular", gloss=pl.col("plural").reverse()), {}, ("embed", "singular", None, (), "letters")),
        (PARADIGMS, {}, ("inflect", "singular", "form", ("cell",), "letters")),
        (CELLS, {}, ("inflect", "lemma", "form", ("cell",), "letters")),
        (
            NOUNS.select("singular", kind=pl.col("gender").rank("dense")),
            {},
            ("classify", "singular", "kind", (), "letters"),
        ),
        (NOUNS.select("singular"), {"header": False}, ("embed", "word", None, (), "letters")),
    ],
)
def test_the_task_follows_from_the_columns(tmp_path, frame, options, expected):
    assert guessed(tmp_path, frame, **options) == expected


def test_an_existing_job_is_not_overwritten(tmp_path):
    guessed(tmp_path, NOUNS)
    with pytest.raises(UserError, match="exists already"):
        guessed(tmp_path, NOUNS)


def job_for(folder, text, name="words.txt", **options):
    (folder / name).write_text(text, encoding="utf-8")
    init(folder / name, **options)
    with checked_job(str((folder / name).with_suffix(".toml")), []) as checked:
        Pipeline.new(checked, Threads(1), Memory())
        return checked


def lines(frame, separator="\t", header=False):
    return frame.write_csv(separator=separator, include_header=header, quote_style="never")


TREES = NOUNS.select(tree="( (S (NP " + pl.col("singular") + ") (VP runs)) (ID a,1))")
HYPHENATED = NOUNS.select(pl.col("singular").str.replace_all("([aeiou])([^aeiou][aeiou])", "$1-$2"))
COUNTED = NOUNS.select("singular", n=pl.col("plural").str.len_chars() * 37 % 101)
SAID = SPOKEN.select("word", "phones")
UNIMORPH = PARADIGMS.with_columns(cell="N;" + pl.col("cell").str.to_uppercase())
SENTENCES = "".join(f"the {a} saw {'them, and ' * (len(a) % 2)}some {b}\n" for a, b, _ in NOUNS.rows())


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (lines(NOUNS), {}, ("inflect", "word", "form")),
        (lines(NOUNS.drop("gender"), ","), {}, ("inflect", "word", "form")),
        (lines(NOUNS.drop("plural")), {}, ("classify", "word", "class")),
        (lines(NOUNS), {"header": "sg,pl,g", "target": "g"}, ("classify", "sg", "g")),
        (
            lines(NOUNS.rename({"singular": "Eins", "plural": "Viele"}).drop("gender"), header=True),
            {},
            ("inflect", "Eins", "Viele"),
        ),
        (lines(NOUNS.select("singular", language=pl.lit("de")), header=True), {}, ("embed", "singular", None)),
        (lines(COUNTED, " "), {}, ("embed", "word", None)),
        (lines(COUNTED, " ", header=True), {}, ("embed", "singular", None)),
        (lines(SAID), {"task": "embed"}, ("embed", "word", None)),
        ("My own list\n" + lines(SAID), {}, ("transduce", "word", "phones")),
        ("# my own list\n" + lines(SAID).replace("\t", " 1 "), {}, ("transduce", "word", "phones")),
        (lines(SAID, "\t").replace("\t", " "), {"task": "grammar", "word": "phones"}, ("grammar", "phones", None)),
        (lines(SAID.select("phones")), {}, ("embed", "phones", None)),
        ("word phones\n" + lines(SAID).replace("\t", " "), {"task": "embed"}, ("embed", "word", None)),
        (lines(NOUNS.select("singular")[2:]) + "train\ntest\n", {}, ("embed", "word", None)),
        (lines(TREES), {}, ("grammar", "tree", None)),
        (lines(TREES, header=True), {"task": "embed"}, ("embed", "tree", None)),
        (lines(HYPHENATED), {}, ("markup", "word", "hyphenated")),
        ("word\n" + lines(HYPHENATED).replace("-", "="), {"task": "markup"}, ("markup", "word", "hyphenated")),
        (lines(NOUNS, header=True), {"task": "ndl"}, ("ndl", "singular", "gender")),
        (lines(NOUNS, header=True), {"task": "ldl"}, ("ldl", "singular", None)),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_a_file_of_any_usual_layout_gives_a_job_with_all_its_rows(tmp_path, text, options, expected):
    checked = job_for(tmp_path, text, **options)
    assert (checked.job.task, checked.job.lexicon.input, checked.job.lexicon.target) == expected
    assert len(checked.lexicon) == 300
    assert ("tree" in (checked.job.model.kernel or "")) == (expected[1] == "tree")


def test_the_other_columns_are_kept(tmp_path):
    assert job_for(tmp_path, lines(NOUNS.with_row_index("id"), header=True)).job.lexicon.keep == ("id", "gender")


@pytest.mark.parametrize("name", ["#weight", "#written singular", "*", "^a$"])
def test_a_column_with_a_reserved_name_is_not_kept(tmp_path, capsys, name):
    rows = NOUNS.with_row_index("id")
    text = lines(rows, header=True).replace("gender", name, 1)
    assert job_for(tmp_path, text).job.lexicon.keep == ("id",)
    assert f'"{name}" is reserved' in capsys.readouterr().out


def test_ldl_gets_its_meanings_from_paradigms(tmp_path):
    job = job_for(tmp_path, lines(UNIMORPH), task="ldl").job
    assert (job.lexicon.input, job.lexicon.meaning, job.ldl.separator) == ("form", ("lemma", "features"), ";")


@pytest.mark.parametrize(
    ("text", "task", "source"),
    [("Cues\tOutcomes\na_b\tx\nb_c\ty\n", None, "events"), (SENTENCES, "ndl", "corpus")],
    ids=["events", "corpus"],
)
def test_ndl_streams_events_and_sentences(tmp_path, text, task, source):
    assert job_for(tmp_path, text, task=task).job.ndl.source == source


def keys_of(checked):
    keys = checked.job.lexicon
    return checked.job.task, keys.input, keys.target, keys.symbols


VERBS = sample("en_verbs", 100).select("lemma", "past")
TONED = SAID.with_columns(pl.col("phones").str.replace_all(r"(\S+)", "${1}_T1"))
CYRILLIC = VERBS.select(
    pl.col("lemma").str.replace_many(list("abdeiklmnoprstu"), list("абдеиклмнопрсту")), latin="lemma"
)


@pytest.mark.parametrize("entries", [SAID, TONED], ids=["plain", "toned"])
@pytest.mark.parametrize("gap", [" ", "\t", " 1.0\t", " 1 ", "\t1 ", " 1 0.20 1.00 1.00 "])
def test_a_dictionary_needs_no_option(tmp_path, capsys, entries, gap):
    checked = job_for(tmp_path, f"<unk>{gap}spn\n" + lines(entries).replace("\t", gap))
    assert keys_of(checked) == ("transduce", "word", "phones", "letters")
    assert checked.job.lexicon.target_symbols == "spaces"
    assert checked.lexicon.frame["phones"].to_list() == entries["phones"].to_list()
    assert "left out 1 row" in capsys.readouterr().out


def test_a_dictionary_may_have_tabs_between_its_phones(tmp_path):
    checked = job_for(tmp_path, lines(SAID).replace(" ", "\t"))
    assert checked.lexicon.frame["phones"].to_list() == SAID["phones"].to_list()


@pytest.mark.parametrize("options", [{}, {"task": "grammar"}, {"word": "phones", "target": "word"}])
@pytest.mark.parametrize("gap", ["\t", ","])
def test_a_dictionary_with_a_header_loses_its_placeholders(tmp_path, gap, options):
    text = f"word\tphones\n<unk>\tspn\n!SIL\tsil\n{lines(SAID)}".replace("\t", gap)
    lexicon = job_for(tmp_path, text, **options).lexicon
    assert lexicon.frame["phones"].to_list() == SAID["phones"].to_list()
    assert "silence, noise or unknown words: 2, first on line 2" in lexicon.notes[-1]


@pytest.mark.parametrize("first", ["a\tə", "oh\to_T1"])
def test_a_first_word_of_one_phone_is_no_header(tmp_path, first):
    assert len(job_for(tmp_path, f"{first}\n{lines(SAID)}").lexicon) == 301


@pytest.mark.parametrize(
    ("first", "rows"),
    [
        ("go\twent", VERBS),
        ("go\twent", VERBS.sort("lemma")),
        ("word\twords", VERBS),
        ("Drink\tDrank", VERBS),
        ("москва\tmoskva", CYRILLIC),
        ("Москва\tMoskva", CYRILLIC),
        ("αθήνα\tathina", CYRILLIC),
    ],
)
def test_a_doubtful_first_row_is_shown_and_either_option_settles_it(tmp_path, first, rows):
    text, word = f"{first}\n{lines(rows)}", first.split()[0]
    with pytest.raises(UserError, match=rf"(?s){word} +\| .*{rows[0, 0]}.*--header word,form.*--input '?{word}"):
        job_for(tmp_path, text)
    assert len(job_for(tmp_path, text, "entry.txt", header="word,form").lexicon) == 101
    assert len(job_for(tmp_path, text, "header.txt", word=word).lexicon) == 100


@pytest.mark.parametrize("first", ["Google\tGoogled", "CD\tCDed"])
def test_a_capital_that_a_form_shares_with_its_word_makes_no_header(tmp_path, first):
    assert len(job_for(tmp_path, f"{first}\n{lines(VERBS)}").lexicon) == 101


@pytest.mark.parametrize("first", ["Слово\tLatin", "单词\t拼音"])
def test_a_header_in_another_script_needs_no_option(tmp_path, first):
    assert len(job_for(tmp_path, f"{first}\n{lines(CYRILLIC)}").lexicon) == 100


def test_a_paralex_table_of_phones_is_a_paradigm_however_few_its_cells(tmp_path):
    rows = CELLS.select("cell", lexeme="lemma", phon_form=pl.col("form").str.split("").list.join(" "))
    assert job_for(tmp_path, lines(rows, header=True)).job.task == "paradigms"


@pytest.mark.parametrize("first", ["nom\tgen", "Eins\tViele", "1sg\t2sg", "verb\tthen", "x1\tx2"])
def test_an_evident_header_needs_no_option(tmp_path, first):
    assert job_for(tmp_path, f"{first}\n{lines(VERBS[:30])}").job.lexicon.input == first.split()[0]


def test_lines_that_may_be_a_dictionary_or_sentences_are_shown(tmp_path):
    text = "".join(f"{word} saw the {'little ' * (row % 3)}dog\n" for row, word in enumerate(VERBS["lemma"]))
    with pytest.raises(UserError, match=r"(?s)\| saw the dog.*--format aligner.*--format words"):
        job_for(tmp_path, text)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("transduce", "word", "phones", "letters")),
        ({"word": "phones"}, ("transduce", "phones", "word", "spaces")),
        ({"task": "grammar"}, ("grammar", "phones", None, "spaces")),
    ],
)
def test_a_named_format_settles_the_direction_and_the_symbols(tmp_path, options, expected):
    text = lines(NOUNS.select(word=pl.col("singular").reverse(), phones=pl.col("plural") + " " + pl.col("gender")))
    assert keys_of(job_for(tmp_path, text, format="aligner", **options)) == expected


@pytest.mark.parametrize(
    "text",
    [
        lines(SAID),
        lines(SAID, header=True),
        lines(TONED.select("phones")),
        lines(SAID.select(pl.col("phones").str.extract(r"^(\S+ \S+)"))),
    ],
    ids=["dictionary", "table", "tones", "equally long"],
)
def test_a_grammar_takes_spaced_phones_as_its_symbols(tmp_path, text):
    assert keys_of(job_for(tmp_path, text, task="grammar")) == ("grammar", "phones", None, "spaces")


@pytest.mark.parametrize(
    ("task", "expected"), [(None, ("embed", "Form", None)), ("transduce", ("transduce", "Form", "Segments"))]
)
def test_a_cldf_word_list_is_read_by_its_forms(tmp_path, task, expected):
    row = pl.int_range(pl.len())
    value = pl.when(row % 20 == 0).then(pl.col("word") + "?").otherwise("word")
    forms = SAID.select(
        ID=pl.format("x-{}", row),
        Language_ID=row % 3,
        Parameter_ID=row // 3,
        Value=value,
        Form="word",
        Segments="phones",
    )
    assert keys_of(job_for(tmp_path, forms.write_csv(), "forms.csv", task=task))[:3] == expected


@pytest.mark.parametrize("name", ["variant", "old"])
def test_a_variant_spelling_is_not_the_point_of_a_paradigm(tmp_path, name):
    variant = pl.col("lemma").str.replace("^(..)([lr])", "$1-$2").alias(name)
    wide = VERBS.select("lemma", variant, "past", third=pl.col("lemma") + "s")
    assert job_for(tmp_path, lines(wide, header=True)).job.lexicon.cells == ("lemma", "past", "third")


def test_an_affix_of_new_letters_is_no_mark(tmp_path):
    rows = VERBS.select("lemma", plural=pl.col("lemma") + "ø")
    assert job_for(tmp_path, lines(rows, header=True)).job.task == "inflect"


@pytest.mark.parametrize("task", [None, "ndl"])
def test_a_length_is_no_class(tmp_path, task):
    rows = VERBS.select(word="lemma", length=pl.col("lemma").str.len_chars().clip(3, 12))
    assert job_for(tmp_path, lines(rows, header=True), task=task).job.lexicon.target is None
