"""A lexicon that is spooled in many blocks is planned exactly as one that is held whole."""

from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import Memory
from bigkpca.errors import UserError
from bigkpca.job.file import parse_job
from bigkpca.lexicon import blocks, spool, text
from bigkpca.lexicon.memory import PROCESS_BYTES
from bigkpca.preprocessing.lexicon import Inputs
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.planning.pipeline import Pipeline

JOBS = {
    "embed": {"lexicon": {"weight": "count", "log_weight": True, "where": {"count": {"min": 2}}, "sample": 400}},
    "classify": {"lexicon": {"target": "class", "classes": "+"}, "evaluate": {"folds": 3, "heads": True}},
    "inflect": {
        "lexicon": {"target": "form", "given": ["tags"], "variants": "/"},
        "model": {"shards": 3},
        "evaluate": {"group": "family"},
    },
    "markup": {"lexicon": {"target": "marked"}, "evaluate": {"column": "part"}},
    "transduce": {"lexicon": {"target": "form", "lowercase": True}, "evaluate": {"test": 0.2}},
    "grammar": {"lexicon": {"target": "member"}},
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    random, rows = np.random.default_rng(0), []
    for number in range(900):
        syllables = random.choice(["ka", "lo", "miß", "tu", "sen", "rä"], random.integers(2, 6)).tolist()
        syllables[0] = syllables[0].title() if number > 600 else syllables[0]
        word = "".join(syllables)
        rows.append(
            {
                "word": {300: "", 700: "#DEF#"}.get(number, "NA" if number % 250 == 1 else word),
                "count": f"{number % 7},5" if number > 800 else str(number % 7),
                "class": ["a", "b+a", "a+b", "+"][number % 3 + (number == 800)],
                "form": f"{word}n/{word}s" if number % 9 == 0 else f"{word}n",
                "tags": ["N;PL", "PL;N", "N;SG"][number % 3],
                "family": f"f{number % 200}" * (number % 2),
                "marked": "-".join(syllables) + "x" * (number == 850),
                "part": "test" if number > 750 else "train",
                "member": "maybe" if number == 500 else ["no", "yes"][number > 99],
            }
        )
    pl.DataFrame(rows).write_csv(
        path := tmp_path_factory.mktemp("large") / "words.tsv", separator="\t", quote_style="never"
    )
    return path


def in_small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 7000)
    monkeypatch.setattr(spool, "SMALL_BYTES", 1000)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 50)
    monkeypatch.setattr(blocks, "_ROWS_SORTED_AT_ONCE", 200)


def planned(path, task, tables, memory=1e12, skip_bad_rows=True):
    lexicon = {"path": str(path), "input": "word", "skip_bad_rows": skip_bad_rows} | tables["lexicon"]
    checked = CheckedJob.of(parse_job({"task": task, **tables, "lexicon": lexicon}), Inputs(memory=memory))
    return Pipeline.new(checked, Threads(1, 10**10), Memory())


@pytest.mark.parametrize("task", JOBS)
def test_blocks_change_nothing_and_are_never_held_together(path, task, monkeypatch):
    expected = planned(path, task, JOBS[task])
    in_small_blocks(monkeypatch)
    # This limit leaves room for some numbers for each row, but not for the rows themselves.
    found = planned(path, task, JOBS[task], PROCESS_BYTES + 125_000)
    assert len(found.plan.lexicon.blocks.heights) > 5
    assert asdict(found.manifest) == asdict(expected.manifest)
    assert pl.concat(found.plan.lexicon.blocks).equals(expected.plan.lexicon.frame)


def test_a_bad_row_in_a_late_block_is_reported_with_its_line(path, monkeypatch):
    in_small_blocks(monkeypatch)
    with pytest.raises(UserError, match=r'words.tsv:852: ".*x" has a "x" that its input lacks'):
        planned(path, "markup", JOBS["markup"], skip_bad_rows=False)


def test_reading_stops_at_the_limit_of_memory(path, monkeypatch):
    in_small_blocks(monkeypatch)
    with pytest.raises(UserError, match=r"checking its first [45]\d\d rows needs .* Raise --memory"):
        planned(path, "embed", JOBS["embed"], PROCESS_BYTES + 9600)


def test_a_task_that_holds_all_rows_is_refused_before_it_loads_them(path, monkeypatch):
    in_small_blocks(monkeypatch)
    with pytest.raises(UserError, match=r"holding all \d+ rows"):
        planned(path, "ndl", {"lexicon": {"target": "class"}}, PROCESS_BYTES + 50_000)
