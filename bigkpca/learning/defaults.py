"""Settling what a job that ranks candidates leaves open."""

from collections.abc import Iterator

from bigkpca.errors import KeyProblem
from bigkpca.intake.lexicon import spelling_of
from bigkpca.job.keys import PREIMAGE_KEYS, Job, SweepKeys, refuse_keys
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items
from bigkpca.learning.default_kernel import default_kernel
from bigkpca.learning.rules import Rules
from bigkpca.lexicon.table import Table

_MOST_FEATURES_A_WORD = 5000


def with_defaults(job: Job, lexicon: Table, rules: Rules, *further: Kernel) -> Job:
    """The job with its kernel, loss and components settled. See `default_kernel` for the last arguments."""
    refuse_keys(job, *PREIMAGE_KEYS)
    if job.model.kernel is None:
        job = job.changed("model", kernel=str(default_kernel(job.lexicon, lexicon.frame, rules, *further)))
    obstacle = next(_against_margin(job), None)
    if job.model.loss == "margin" and obstacle:
        raise KeyProblem(obstacle[0], f'{obstacle[1]} needs loss = "squared", but the job has loss = "margin"')
    if job.model.loss == "margin" or not (job.model.loss or obstacle or _too_many_features(job, lexicon)):
        return job.changed("model", loss="margin", route="factored")
    return job.defaults("model", loss="squared", components="all")


def _against_margin(job: Job) -> Iterator[tuple[str, str]]:
    """The keys that only the squared loss can honour, each with what it asks for."""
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


def _too_many_features(job: Job, lexicon: Table) -> bool:
    sample = Items(lexicon.frame, job.lexicon.input, spelling_of(job.lexicon)).sample(200)
    return any(parse_kernel(text).feature_counts(sample).mean() > _MOST_FEATURES_A_WORD for _, text in job.kernels)
