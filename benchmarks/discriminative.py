"""NDL beside pyndl, and LDL beside discriminative-lexicon-model.

Each function returns our wall seconds and the peer's for the same work on the same cores, and checks that the results
agree. Neither side is timed for imports or compiling. Our time includes writing the run to disk.
"""

import gzip
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import scratch, write_job
from lexicons import bundled

from bigkpca.cli.options import checked_job
from bigkpca.engine.cluster.limits import usable_cores
from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store.files import files_at
from bigkpca.runs.control import driver
from bigkpca.runs.run import Run

_PYNDL_SETTINGS = [("openmp", 10), ("openmp", 50), ("threading", 10), ("threading", 50)]
_runs = count()


def against_pyndl(events: int = 300_000, words: int = 3000) -> tuple[float, float]:
    """Trigrams to words, drawn under Zipf's law. pyndl gets the quickest of its methods and batch sizes."""
    with scratch() as folder:
        job, path = folder / "job.toml", folder / "events.tab.gz"
        job.write_text(f'task = "ndl"\n[lexicon]\npath = "{path.name}"\ninput = "cues"\n[ndl]\nsource = "events"\n')
        _write_events(path, 100, words)
        _run(job)
        _write_events(path, events, words)
        ours, run = _timed(lambda: _run(job))
        # pyndl forks, which can deadlock in a process that has threads.
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            found = [fresh.submit(_pyndl, path, *setting).result() for setting in _PYNDL_SETTINGS]
        seconds, theirs, weights = [taken for taken, _ in found], found[0][1], run.export("weights")
        expected = theirs.loc[weights.columns[1:], weights.to_series(0).to_list()].values.T
        np.testing.assert_allclose(weights[:, 1:], expected, atol=1e-10)
    return ours, min(seconds)


def against_discriminative_lexicon_model(words: int = 6000, produced: int = 50) -> tuple[float, float]:
    """Learn F and G for English verbs with 300 dimensions, and produce every form.

    The peer is given C and S for free. It produces only the first `produced` forms, and that time is scaled up.
    """
    import xarray
    from discriminative_lexicon_model.ldl import LDL

    verbs = bundled("en_verbs").filter(pl.col("lemma") != pl.col("past")).unique("lemma", maintain_order=True)
    verbs = verbs.sample(words // 2, seed=0, shuffle=True).with_row_index("lexeme")
    rows = verbs.unpivot(index="lexeme", variable_name="tense", value_name="word").sort("lexeme", maintain_order=True)
    lexicon, keys = (
        {"input": "word", "meaning": ["lexeme", "tense"]},
        {"meaning_kernel": "linear", "dimensions": 300, "sample": 1},
    )
    with scratch() as folder:
        exact = _run(write_job(folder / "exact.toml", "ldl", rows, lexicon, ldl=keys, model={"ridge": 0}))
        job = write_job(folder / "job.toml", "ldl", rows, lexicon, ldl=keys)
        _run(job)
        ours, forms = _timed(lambda: _run(job).predict(rows)["prediction"])
        c, s, f, g = (exact.export(name).select(pl.selectors.numeric().exclude("lexeme")) for name in "CSFG")
    peer = LDL(rows["word"].to_list())
    peer.cmat = xarray.DataArray(c.to_numpy().astype(float), {"word": peer.words, "cues": c.columns})
    peer.smat = xarray.DataArray(s.to_numpy().astype(float), {"word": peer.words, "semantics": s.columns})
    training = sum(_timed(step)[0] for step in (peer.gen_fmat, peer.gen_gmat, peer.gen_vmat))
    some = peer.smat.values[:produced]
    producing, theirs = _timed(lambda: ["".join(cue[1] for cue in peer.produce(row)["Selected"]) for row in some])
    np.testing.assert_allclose(g, peer.gmat, atol=1e-6)
    # The peer's pseudo-inverse keeps rounding errors as singular values, so F is compared by how well it fits.
    misfits = [np.linalg.norm(peer.cmat.values @ np.asarray(weights) - peer.smat.values) for weights in (f, peer.fmat)]
    assert misfits[0] <= misfits[1] * (1 + 1e-6) + 1e-6, misfits
    right = [np.mean(np.array(said[: len(some)]) == peer.words[: len(some)]) for said in (forms.to_list(), theirs)]
    assert right[0] >= right[1], right
    return ours, training + producing * len(rows) / len(some)


def _pyndl(path: Path, method: str, batch: int) -> tuple[float, Any]:
    from pyndl.ndl import ndl

    options = {"method": method, "n_outcomes_per_job": batch, "n_jobs": usable_cores(), "remove_duplicates": True}
    return _timed(ndl, str(path), 0.1, (0.1, 0.1), **options)


def _write_events(path: Path, events: int, words: int) -> None:
    nouns = bundled("de_nouns")["singular"].unique(maintain_order=True).sample(words, seed=0, shuffle=True)
    lines = np.array(["_".join(f"#{w}#"[at : at + 3] for at in range(len(w))) + f"\t{w}\n" for w in nouns], object)
    shares = 1 / np.arange(1, words + 1)
    drawn = np.random.default_rng(0).choice(lines, events, p=shares / shares.sum())
    path.write_bytes(gzip.compress("".join(["cues\toutcomes\n", *drawn]).encode(), 1))


def _run(job: Path) -> Run:
    with checked_job(str(job), None) as checked:
        return driver.run(checked, files_at(job.parent / f"run-{next(_runs)}"), Threads())


def _timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result
