"""The ranker's defaults for the kernel, the loss and the number of shards."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bigkpca.engine.plan import Plan
from bigkpca.errors import KeyProblem
from bigkpca.job.keys import Job, LexiconKeys, SweepKeys
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.in_jobs import vector_loaders
from bigkpca.kernels.items import Items
from bigkpca.kernels.vectors import has_vectors
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.table import Table
from bigkpca.models.base.rules import Rules
from bigkpca.models.base.trials import Trial
from bigkpca.models.ranker.default_kernel import default_kernel, informative_edge
from bigkpca.preprocessing.columns import FOLD, learnt_blocks
from bigkpca.preprocessing.lexicon import spelling_of

_MAX_FEATURES_PER_WORD = 5000
_MIN_SHARD_ROWS, _ROWS_PER_GROUP = 10_000, 40
_WORK_PER_SHARD, _WORK_PER_FEATURE = 4e8, 30


def with_defaults(job: Job, lexicon: Table, rules: Rules, *further: Kernel) -> tuple[Job, Table]:
    """Settle the kernel, the loss, and its components or shards. See `default_kernel` for `further`."""
    blocks = lexicon.blocks
    if job.model.kernel is None:
        job = job.defaults("model", edge="auto")
        known = learnt_blocks(blocks)
        edge = informative_edge(job.lexicon, known, rules) if job.model.edge == "auto" else str(job.model.edge)
        job = job.changed("model", kernel=str(default_kernel(job.lexicon, blocks, edge, *further)))
    else:
        job = job.changed("model", edge=None) if job.model.edge == "auto" else job
        read = parse_kernel(str(job.model.kernel)).columns
        for name in (name for name in job.lexicon.given if name not in read):
            note = f'The kernel does not read the given column "{name}". To learn from it, add column("{name}") to it.'
            lexicon = replace(lexicon, notes=(*lexicon.notes, note))
    sample = Items(blocks.spread(200), job.lexicon.input, spelling_of(job.lexicon))
    key, obstacle = next(_obstacles_to_margin(job), ("", ""))
    if job.model.loss == "margin" and obstacle:
        raise KeyProblem(key, f'{obstacle} needs loss = "squared", but the job has loss = "margin"')
    kernels = [parse_kernel(text, vector_loaders(job, lexicon.attachments.get)) for _, text in job.kernels]
    features = 0.0 if obstacle else max(kernel.feature_counts(sample).mean() for kernel in kernels)
    if job.model.loss is None and features > _MAX_FEATURES_PER_WORD:
        key, obstacle = "model.kernel", f"a kernel with over {_MAX_FEATURES_PER_WORD:,} features a word"
    if job.model.loss != "squared" and not obstacle:
        # Shards part words by their spelling, so each would see only a share of the words with a like meaning.
        shards = 1 if any(map(has_vectors, kernels)) else shard_count(job.lexicon, blocks, rules, features)
        return with_epochs(job.changed("model", loss="margin", route="factored"), shards), lexicon
    note = f'The loss is "squared", not the usual "margin", since {key} asks for {obstacle}. The answers will differ.'
    lexicon = replace(lexicon, notes=(*lexicon.notes, *[note] * (job.model.loss is None)))
    return job.defaults("model", loss="squared", components="all"), lexicon


def with_epochs(job: Job, shards: int) -> Job:
    """Set the defaults of a learner that trains by epochs. Only a job that sets a tolerance gets a limit on them."""
    return job.defaults("model", shards=shards, epochs=1000 if "tolerance" in job.model.model_fields_set else None)


def with_own_edge(plan: Plan, trial: Trial, rules: Rules, *further: Kernel) -> Trial:
    """Each fold takes the default kernel's edge from its own training rows, so that no test answer leaks into it."""
    keys, fold = plan.lexicon_keys, trial.training.fold
    if trial.keys.edge != "auto":
        return trial
    # A job of paradigms names no kernel, so only its trials have one.
    texts = [text for _, text in plan.job.kernels] or [str(trial.keys.kernel)]

    def choose(lexicon: Table) -> dict[str, Any]:
        known = learnt_blocks(lexicon.blocks)
        known = known if fold is None else known.where(lambda folds: folds != fold, FOLD)
        edge = informative_edge(keys, known, rules)
        sides = ("end" if edge == "start" else "start", edge)
        other, own = (default_kernel(keys, lexicon.blocks, side, *further) for side in sides)
        kernel, *swept = (str(parse_kernel(text).replaced(other, own)) for text in texts)
        return {"edge": edge, "kernel": kernel} | ({"swept": swept} if swept else {})

    chosen = plan.fact("edge" if fold is None else f"edge of fold {fold}", choose)
    kernels = dict(zip(texts, [chosen["kernel"], *chosen.get("swept", texts[1:])], strict=True))
    update = {"edge": chosen["edge"], "kernel": kernels[str(trial.keys.kernel)]}
    return replace(trial, keys=trial.keys.model_copy(update=update))


def shard_count(keys: LexiconKeys, lexicon: Blocks, rules: Rules, features: float) -> int:
    """Choose the number of shards.

    A row costs its features times the answers that they meet, so a lexicon of many answers gets smaller shards.
    """
    sample = lexicon.sample(2000)
    answers = len(set(map(rules.of, sample[keys.input], sample[str(keys.target)])))
    groups = lexicon.select(*keys.given).spread().n_unique() if keys.given else 1
    rows = max(
        _MIN_SHARD_ROWS,
        min(_ROWS_PER_GROUP * groups, 100_000),
        _WORK_PER_SHARD / (features * (_WORK_PER_FEATURE + answers)),
    )
    # Shards take about equally long, so a round number of them keeps two, four or eight workers busy to the end.
    wanted = len(lexicon) / rows
    return 8 * round(wanted / 8) if wanted >= 16 else 2 * int(wanted / 2 + 0.25) or 1


def _obstacles_to_margin(job: Job) -> Iterator[tuple[str, str]]:
    """Yield the keys that only the squared loss can honour, each with what it asks for."""
    keys, sweep = job.model, job.sweep or SweepKeys()
    asked = {
        "model.components": (keys.components is not None, "a choice of components"),
        "sweep.components": (sweep.components, "a choice of components"),
        "model.route": (keys.route in ("stored", "streamed"), "a route with tiles"),
        "model.solver": (keys.solver != "auto", "a choice of solver"),
        "model.ridge": (keys.ridge == 0, "a ridge of 0"),
        "sweep.ridge": (0 in sweep.ridge, "a ridge of 0"),
    }
    yield from ((key, what) for key, (found, what) in asked.items() if found)
    yield from (
        (key, "a kernel with no explicit features") for key, text in job.kernels if not parse_kernel(text).explicit
    )
