"""`init` guesses a job that runs."""

import polars as pl
import pytest
from running import sample

from bigkpca.cli.options import checked_job
from bigkpca.cli.starting import init
from bigkpca.errors import UserError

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


def test_a_row_of_data_is_not_taken_for_the_header(tmp_path):
    with pytest.raises(UserError, match="no full header"):
        guessed(tmp_path, NOUNS, header=False)
