"""What a report says about a run."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from bigkpca.errors import DamageError, UserError
from bigkpca.evaluation.results import Results
from bigkpca.model.inference import Space
from bigkpca.model.interpretation.overview import describe
from bigkpca.model.plane import total_variance
from bigkpca.report import figures
from bigkpca.runs.run import Run

_COMPONENTS = 10
_CLASSES = 12
_MOST_ERRORS = 10_000


@dataclass(frozen=True)
class Chapter:
    name: str
    """Its anchor, and the name of its figure's files."""
    title: str
    text: str = ""
    figure: Figure | None = None
    table: pl.DataFrame | None = None
    searchable: bool = False
    code: list[str] = field(default_factory=list)


def sections(run: Run, words: bool) -> Iterator[Chapter]:
    """Without `words`, nothing holds a word of the lexicon or a piece of one."""
    exports = run.exports
    if "scores" in exports:
        yield _scores(run.export("scores"))
    if "sweep" in exports and len(sweep := run.export("sweep")):
        yield _sweep(run, sweep)
    if "confusion" in exports and (words or run.job.task not in ("inflect", "transduce")):
        yield _confusion(run.export("confusion"))
    if run.task.evaluation and run.job.evaluate and words:
        yield _errors(*Results(run.task.evaluation, run.store).errors())
    if space := _space(run):
        yield from _components(run, space, words)
    yield _job(run, words)


def _space(run: Run) -> Space | None:
    try:
        return run.task.space(run.store) if "eigenvalues" in run.exports else None
    except DamageError:
        raise
    except UserError:  # The words all look the same.
        return None


def _scores(table: pl.DataFrame) -> Chapter:
    drawable = {"predictor", "accuracy", "low", "high"} <= set(table.columns) and "tested" not in table.columns
    text = "The model beside its baselines, with 95% intervals from low to high." if drawable else ""
    return Chapter("scores", "Scores", text, figures.scores(table) if drawable else None, table)


def _sweep(run: Run, table: pl.DataFrame) -> Chapter:
    swept = [key for key in ("size", "components", "ridge", "kernel") if key in table.columns]
    along, *others = sorted(swept, key=lambda key: table[key].n_unique() == 1)
    title = "Learning curve" if along == "size" else "Sweep"
    figure = figures.curves(table, along, [key for key in others if table[key].n_unique() > 1])
    models = table.filter(predictor=table["predictor"][0]).select(*swept, "accuracy", "low", "high")
    return Chapter("sweep", title, "Held-out accuracy at each point, with 95% intervals.", figure, models)


def _confusion(pairs: pl.DataFrame) -> Chapter:
    totals = pairs.group_by("actual").agg(pl.col("words").sum()).sort("words", "actual", descending=[True, False])
    labels = totals["actual"].to_list()[:_CLASSES]
    counts = np.zeros((len(labels) + 1,) * 2, np.int64)
    places = {label: place for place, label in enumerate(labels)}
    for actual, predicted, count in pairs.iter_rows():
        counts[places.get(actual, -1), places.get(predicted, -1)] += count
    if counts[-1].any() or counts[:, -1].any():
        labels.append("(all others)")
    columns = [pl.Series(f"{label} ", counts[: len(labels), place]) for place, label in enumerate(labels)]
    text = "Rows are the right answers, and columns the predictions."
    return Chapter("confusion", "Confusion", text, table=pl.DataFrame([pl.Series("answer", labels), *columns]))


def _errors(errors: pl.DataFrame, tested: int) -> Chapter:
    errors, text = errors.drop("tested", "reachable", strict=False), f"{len(errors):,} of {tested:,} held-out words."
    if "probability" in errors.columns:
        errors, text = errors.sort("probability", descending=True), f"{text} The most confident come first."
    if len(errors) > _MOST_ERRORS:
        text += f" Only {_MOST_ERRORS:,} are here, and the export predictions has all."
    return Chapter("errors", "Errors", text, table=errors.head(_MOST_ERRORS), searchable=True)


def _components(run: Run, space: Space, words: bool) -> Iterator[Chapter]:
    shares, keys = space.values / total_variance(space), run.job.lexicon
    text = f"The first {len(shares):,} components hold {shares.sum():.1%} of the variance."
    yield Chapter("spectrum", "Spectrum", text, figures.spectrum(shares))
    if len(shares) > 1:
        lexicon = space.gram.rows.read(space.store)
        points = space.store.read(f"{space.name}/coordinates", columns=slice(2))
        colour = keys.target if run.job.task == "classify" else next(iter(keys.given), None)
        classes = lexicon.frame[colour] if colour else None
        figure = figures.word_map(points, lexicon.texts() if words else None, classes)
        yield Chapter("map", "Map of the words", "The lexicon on its first two components.", figure)
    if words:
        rows = [
            (number, component.share, end, ", ".join(w for w, _ in extreme), ", ".join(f for f, _ in features))
            for number, component in enumerate(describe(space, _COMPONENTS, 5), 1)
            for end, extreme, features in (
                ("+", component.high_words, component.high_features),
                ("−", component.low_words, component.low_features),
            )
        ]
        table = pl.DataFrame(rows, ["component", "share", "end", "extreme words", "features"], orient="row")
        yield Chapter("components", "Components", "What lies at each end. # is a word's edge.", table=table)


def _job(run: Run, words: bool) -> Chapter:
    manifest = run.pipeline.manifest
    job = run.job.model_dump(mode="json", exclude_defaults=True, exclude=None if words else {"lexicon": {"where"}})
    lines = [f"task = {json.dumps(job.pop('task'))}"]
    for name, keys in job.items():
        lines += ["", f"[{name}]", *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())]
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    return Chapter("job", "Job and versions", " ".join([*manifest.notes, f"Made with {versions}."]), code=lines)
