"""The keys that the task `ndl` takes."""

from bigkpca.job.keys import Job
from bigkpca.job.taken import Condition, Keys, keys_of
from bigkpca.tasks import shared_keys as shared


def learning_of(job: Job) -> str:
    """The job's `learning`, or else the default for its source."""
    return job.ndl.learning or ("equilibrium" if job.ndl.source == "lexicon" else "rescorla-wagner")


_LEXICON = Condition('with source = "lexicon"', lambda job: job.ndl.source == "lexicon")
_STREAM = Condition('with source = "events" or "corpus"', lambda job: job.ndl.source != "lexicon")
_EQUILIBRIUM = Condition('with learning = "equilibrium"', lambda job: learning_of(job) == "equilibrium")
_STEPWISE = Condition('with learning = "rescorla-wagner"', lambda job: learning_of(job) == "rescorla-wagner")

KEYS = (
    *shared.SOURCE,
    keys_of("ndl", "source", "learning"),
    shared.ROWS.only(_LEXICON),
    shared.SYMBOLS.only(_LEXICON),
    keys_of("lexicon", "target", "meaning").only(_LEXICON),
    Keys(("evaluate",), _LEXICON),
    *shared.SPLIT,
    shared.HEADS,
    shared.LEARNING_CURVE,
    shared.KERNEL.only(_LEXICON),
    keys_of("model", "route", "solver", "tolerance", "tile").only(_LEXICON),
    keys_of("ndl", "separator", "sample", "order", "seed").only(_LEXICON),
    keys_of("ndl", "min_count").only(_STREAM),
    shared.RIDGE.only(_EQUILIBRIUM),
    keys_of("model", "solver", "tolerance").only(_EQUILIBRIUM),
    shared.TILE,
    keys_of("ndl", "alpha", "betas", "maximum", "order", "seed", "epochs", "history", "start").only(_STEPWISE),
    keys_of("ndl", "seed").only(Condition('with order = "shuffled"', lambda job: job.ndl.order != "listed")),
)
