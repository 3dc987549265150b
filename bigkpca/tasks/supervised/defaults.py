"""The kernel and the loss that ranking candidates takes, unless the job names its own."""

from collections.abc import Iterator

from bigkpca.errors import KeyProblem
from bigkpca.job.keys import PREIMAGE_KEYS, Job, SweepKeys
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.catalogue import bundle, characters, column, melody, prefix, skeleton, suffix, template
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import Table
from bigkpca.tasks.intake import spelling_of
from bigkpca.tasks.task import refuse_keys

_MOST_FEATURES_A_WORD = 5000
_MOST_GIVEN = 20
WORD_SHAPE = (
    0.2 * prefix(4)
    + melody(0.2 * suffix(3) + 0.1 * prefix(2))
    + 0.1 * prefix(3) * suffix(3)
    + 0.2 * template(suffix(8))
    + skeleton(0.2 * suffix(10) + 0.1 * prefix(3))
    + suffix(10)
    + suffix(7)
)
"""Both edges of a word, in several degrees of detail."""
_EDGES = (
    1
    + suffix(5)
    + 0.3 * prefix(2)
    + skeleton(0.3 * suffix(5) + 0.3 * prefix(2))
    + melody(0.3 * suffix(2) + 0.2 * prefix(2))
)
"""What `given` values are crossed with."""


def with_defaults(job: Job, lexicon: Table, on_words: Kernel) -> Job:
    """The job with its kernel, loss and components settled. `on_words` is the task's kernel without `given`."""
    refuse_keys(job, *PREIMAGE_KEYS)
    if job.model.kernel is None:
        job = job.changed("model", kernel=str(_with_given(job, lexicon, on_words)))
    obstacle = next(_against_margin(job), None)
    if job.model.loss == "margin" and obstacle:
        raise KeyProblem(obstacle[0], f'{obstacle[1]} needs loss = "squared", but the job has loss = "margin"')
    if job.model.loss == "margin" or not (job.model.loss or obstacle or _too_many_features(job, lexicon)):
        return job.changed("model", loss="margin", route="factored")
    return job.defaults("model", loss="squared", components="all")


def _with_given(job: Job, lexicon: Table, kernel: Kernel) -> Kernel:
    keys, contexts = job.lexicon, list[Kernel]()
    if len(keys.given) > _MOST_GIVEN:
        raise KeyProblem("lexicon.given", f"the default kernel takes {_MOST_GIVEN} columns at most. Set model.kernel.")
    for name in keys.given:
        contexts.append(column(name))
        if lexicon.frame[name].str.contains(";", literal=True).any():
            contexts.append(0.3 * bundle(name))
    if len(keys.given) > 1:
        joint: Kernel = column(keys.given[0])
        for name in keys.given[1:]:
            joint *= column(name)
        contexts.append(joint)
    if contexts:
        kernel += sum(contexts[1:], contexts[0]) * _EDGES
    return characters(kernel) if keys.symbols == "letters" and not keys.multigraphs else kernel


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
    yield from ((key, "a kernel with no explicit features") for key, kernel in _kernels(job) if not kernel.explicit)


def _too_many_features(job: Job, lexicon: Table) -> bool:
    sample = Items(lexicon.frame, job.lexicon.input, spelling_of(job.lexicon)).sample(200)
    return any(kernel.feature_counts(sample).mean() > _MOST_FEATURES_A_WORD for _, kernel in _kernels(job))


def _kernels(job: Job) -> Iterator[tuple[str, Kernel]]:
    yield "model.kernel", parse_kernel(str(job.model.kernel))
    yield from (("sweep.kernel", parse_kernel(text)) for text in (job.sweep.kernel if job.sweep else ()))
