"""Time and peak memory of every feature at several sizes, on generated lexicons."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from harness import Measured, bigkpca, cluster, measure, scratch, write_job, write_table
from lexicons import logographs, nouns, paradigms, parses, pronunciations

from bigkpca import open_run

Timings = Iterator[tuple[str, Measured]]
WORD = {"input": "singular"}
GENDER, PLURAL = WORD | {"target": "gender"}, WORD | {"target": "plural"}
PHONES = {"input": "phones", "symbols": "spaces"}
QUADRATIC = 30_000
"""Work that grows with n² stops here. large_stored.py goes further."""


@dataclass(frozen=True)
class Case:
    task: str
    rows: Callable[[int], pl.DataFrame]
    lexicon: dict[str, Any]
    model: dict[str, Any] = field(default_factory=dict)
    largest: float = math.inf
    estimator: str | None = None
    """How Python fits the same model to the table `t`. Such a case also runs on a cluster, and its run is used."""
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)


def _kernel(kernel: str, route: str = "auto", largest: float = QUADRATIC, rows: Any = nouns) -> Case:
    return Case("embed", rows, WORD, {"kernel": kernel, "components": 20, "route": route}, largest)


_LONG = partial(nouns, parts=8)
CASES = {
    "embed": Case("embed", nouns, WORD, estimator="KernelPCA().fit(t['singular'])"),
    "classify": Case("classify", nouns, GENDER, estimator="Classifier().fit(t['singular'], t['gender'])"),
    "inflect": Case("inflect", nouns, PLURAL, estimator="Inflector().fit(t['singular'], t['plural'])"),
    "markup": Case(
        "markup",
        pronunciations,
        PHONES | {"target": "both"},
        estimator="Markup(symbols='spaces').fit(t['phones'], t['both'])",
    ),
    "ndl": Case("ndl", nouns, GENDER, estimator="NDL().fit(t['singular'], t['gender'])"),
    "ldl": Case(
        "ldl",
        paradigms,
        {"input": "form", "meaning": ["lexeme", "cell"]},
        largest=QUADRATIC,
        estimator="LDL(options={'ldl.dimensions': 300}).fit(t['lexeme', 'cell'], t['form'])",
        tables={"ldl": {"dimensions": 300}},
    ),
    "grammar": Case("grammar", nouns, WORD),
    "classify, squared loss": Case("classify", nouns, GENDER, {"loss": "squared"}, QUADRATIC),
    "inflect, pre-images": Case("inflect", nouns, PLURAL, {"output": "ngrams", "components": 200}),
    "embed, long words": Case("embed", _LONG, WORD, {"components": 20}),
    "inflect, long words": Case("inflect", _LONG, PLURAL, largest=QUADRATIC),
    "embed, 5,000 symbols": Case("embed", logographs, WORD, {"components": 20}),
    "inflect, 5,000 symbols": Case("inflect", logographs, PLURAL, largest=QUADRATIC),
    "stored route": _kernel("ngram(4)", "stored"),
    "streamed route": _kernel("ngram(4)", "streamed"),
    "substring": _kernel("substring()"),
    "normalized, affixes, skeleton": _kernel(
        "normalized(ngram(3)) + prefix(3) * suffix(3) + skeleton(ngram(4))", largest=math.inf
    ),
    "difference, column": _kernel('difference(ngram(2), "plural") + column("gender")', largest=math.inf),
    "subsequence": _kernel("subsequence(3, decay=0.5)"),
    "soft": _kernel("soft(ngram(3))"),
    "tree": _kernel("tree(decay=0.5)", rows=lambda count: parses(count).rename({"tree": "singular"})),
}


def timings(name: str, size: int, through: Sequence[str]) -> Timings:
    """`through` may hold "python", "cluster" and "use", beside the command itself."""
    case = CASES[name]
    with scratch() as folder:
        rows, run = case.rows(size), folder / "run"
        job = write_job(folder / "job.toml", case.task, rows, case.lexicon, model=case.model, **case.tables)
        yield name, bigkpca("run", job, "--out", run)
        if case.estimator and "python" in through:
            read = f"t = polars.read_csv({str(job.with_suffix('.tsv'))!r}, separator='\\t', infer_schema=False)"
            yield (
                f"{name}: Python",
                measure(sys.executable, "-c", f"import bigkpca, polars; {read}; bigkpca.{case.estimator}"),
            )
        if case.estimator and "cluster" in through:
            with cluster(2) as (address, servers):
                yield (
                    f"{name}: cluster",
                    bigkpca("run", job, "--out", folder / "far", "--scheduler", address, beside=servers),
                )
        if case.estimator and "use" in through:
            yield from ((f"{name}: {what}", measured) for what, measured in _uses(run, rows, folder))


def reader_timings(size: int) -> Timings:
    """Whole processes that read a file and do nothing else."""
    rows, spoken = nouns(size), pronunciations(size)["phones"]
    entries = list(zip(rows["singular"], spoken, strict=True))
    with scratch() as folder:
        (
            write_table(folder / "table", rows),
            rows.write_parquet(folder / "parquet"),
            rows.write_excel(folder / "xlsx.xlsx"),
        )
        (folder / "xlsx.xlsx").rename(folder / "xlsx")
        texts = {
            "words": rows["singular"],
            "unimorph": [f"{word}\t{plural}\tN;PL" for word, plural, _ in rows.rows()],
            "wikipron": [f"{word}\t{phones}" for word, phones in entries],
            "cmudict": [f"{word} K AE1 T AH0 L" for word, _ in entries],
            "festival": ["MNCL", *(f'("{word}" nil ((({phones}) 1)))' for word, phones in entries)],
            "trees": parses(size)["tree"],
        }
        for name, lines in texts.items():
            (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        for name in ("table", "parquet", "xlsx", *texts):
            source = f"r.Source(pathlib.Path({str(folder / name)!r}), {name!r}), {['word'] * (name == 'words')}"
            code = f"import pathlib, bigkpca.lexicon.read as r; assert len(r.read_table({source})) == {size}"
            yield f"read {name}", measure(sys.executable, "-c", code)


def _uses(run: Path, rows: pl.DataFrame, folder: Path) -> Timings:
    yield "status", bigkpca("status", run)
    yield "predict one word", bigkpca("predict", run, write_table(folder / "one.tsv", rows[:1]))
    yield "predict a tenth", bigkpca("predict", run, write_table(folder / "many.tsv", rows[: len(rows) // 10]))
    yield "report", bigkpca("report", run, "--out", folder / "report.html")
    opened = open_run(run)
    # Without stored components, each of their exports repeats the decomposition that the report has timed.
    for what in opened.exports if opened.job.task in ("embed", "ndl") else opened.exports[-1:]:
        yield f"export {what}", bigkpca("export", run, what, "--out", folder / "export.parquet")


def table(sizes: Sequence[int], names: Sequence[str], through: Sequence[str]) -> Iterator[str]:
    """Rows of Markdown. Growth is the exponent of n in the time between the two largest sizes."""
    yield "| Work | " + " | ".join(f"{size:,} words" for size in sizes) + " | Growth |"
    yield "|---" * (len(sizes) + 2) + "|"
    for name in names:
        work = reader_timings if name == "readers" else partial(timings, name, through=through)
        if name in CASES:
            list(timings(name, sizes[0], ()))  # Compiles.
        found = {size: dict(work(size)) for size in sizes if name == "readers" or size <= CASES[name].largest}
        for label in found[sizes[0]]:
            cells = [str(found[size][label]) if size in found else "" for size in sizes]
            *_, smaller, larger = sizes[0], *found
            ratio = found[larger][label].seconds / found[smaller][label].seconds
            growth = f"{math.log(ratio, larger / smaller):.1f}" if larger > smaller else ""
            yield f"| {label} | {' | '.join(cells)} | {growth} |"
