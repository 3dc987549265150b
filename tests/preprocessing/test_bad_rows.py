"""Bad rows are listed together, or left out and counted, whatever their kind and task."""

import polars as pl
import pytest
from running import fit, sample

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import files_at
from bigkpca.errors import UserError
from bigkpca.job.file import parse_job
from bigkpca.lexicon.source import Source
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.extend.addition import Addition
from bigkpca.runs.extend.extension import extend
from bigkpca.runs.planning.checked_job import CheckedJob

MARKED = {"input": "a", "target": "b"}
LONG = "x" * 501
NUMERIC_MEANINGS = {"ldl": {"meaning_kernel": 'linear("n")'}}
CASES = {
    "markup": ("a\tb", "tata\tta.ta", ["tata\tta.at", "ta.ta\tta.ta", "ta\tta\tta", "tata\tta.taq"], MARKED, {}),
    "inflect": ("a\tb\tn", "a\tas\t1", ["a\tb\tNA", "a\tb\t-1", f"{LONG}\tb\t1"], MARKED | {"weight": "n"}, {}),
    "classify": ("a\tb", "a\tm/f", ["a\t/"], MARKED | {"classes": "/"}, {}),
    "embed": ("a\tn", "a\t1", ["a\tone", "a\t1e200"], {"input": "a"}, {"model": {"kernel": 'linear("n")'}}),
    "grammar": ("a\tb", "(S a)\tyes", ["(S a\tyes", "(S b)\tperhaps"], MARKED, {}),
    "ldl": ("a\tn", "word\t1", [f"{LONG}\t1", "word\tone"], {"input": "a", "meaning": "n"}, NUMERIC_MEANINGS),
    "ndl": ("cues\toutcomes\tfrequency", "a\tb\t1", ["a\tb\t-1"], {"input": "cues"}, {"ndl": {"source": "events"}}),
}


def checked(folder, task, **more):
    header, good, bad, lexicon, tables = CASES[task]
    (folder / "rows.tsv").write_text("\n".join([header, *[good] * 200, *bad, good]))
    lexicon = lexicon | {"path": str(folder / "rows.tsv")} | more
    return CheckedJob.of(parse_job({"task": task, "lexicon": lexicon, **tables}), Inputs())


@pytest.mark.parametrize("task", CASES)
def test_all_are_listed_in_one_error_or_left_out(tmp_path, task):
    lines = [str(202 + number) for number in range(len(CASES[task][2]))]
    with pytest.raises(UserError, match="skip_bad_rows = true") as refusal:
        checked(tmp_path, task)
    assert [line.split("rows.tsv:")[1][:3] for line in str(refusal.value).splitlines() if "rows.tsv" in line] == lines
    lexicon = checked(tmp_path, task, skip_bad_rows=True).lexicon
    assert lexicon.notes[-1].startswith(f"Bad rows left out: {len(lines)},")
    assert lexicon.notes[-1].endswith(", ".join(lines) + ".")
    assert task == "ndl" or len(lexicon) == 201


def test_a_long_list_is_cut_short():
    rows = {"word": ["a"] * 100, "n": ["1"] + ["?"] * 99}
    with pytest.raises(UserError, match="These are 20 of 99 bad rows"):
        fit("embed", rows, {"weight": "n"})


@pytest.mark.parametrize(("counts", "cause"), [(["?", "?"], "not a finite"), (["1,234", "5"], "decimals or thousands")])
def test_a_fault_of_the_whole_column_is_never_skipped(counts, cause):
    with pytest.raises(UserError, match=cause):
        fit("embed", {"word": ["a", "b"], "n": counts}, {"weight": "n", "skip_bad_rows": True})


def test_an_extension_may_leave_out_its_bad_rows(tmp_path):
    rows = sample("en_syllables", 60).select(word="phones", marked="syllables")
    keys = {"target": "marked", "symbols": "spaces"}
    fit("markup", rows[:50], keys, tmp_path / "run")
    pl.concat([rows[50:], rows[:1].with_columns(marked=pl.col("marked") + " t")]).write_csv(tmp_path / "more.csv")
    files = files_at(tmp_path / "run")
    with pytest.raises(UserError, match=r"(?s)more.csv:12: .*give --skip-bad-rows"):
        extend(files, Addition(Source(tmp_path / "more.csv")), Threads(1))
    run = extend(files, Addition(Source(tmp_path / "more.csv", skip_bad_rows=True)), Threads(1))
    assert "Extended by 10 rows" in run.summary()
    assert "on 60 rows" in run.summary()
    assert "Bad rows left out: 1, on line 12." in run.summary()
