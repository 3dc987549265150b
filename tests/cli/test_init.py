"""`init` guesses a job that runs."""

import polars as pl
import pytest
from running import sample

from bigkpca.cli.options import checked_job
from bigkpca.cli.starting import init
from bigkpca.cluster.workers import Threads
from bigkpca.errors import UserError
from bigkpca.runs.planning.pipeline import Pipeline
from bigkpca.store.files import Memory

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
