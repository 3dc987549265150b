"""The keys that the task `ldl` takes."""

from bigkpca.job.keys import Job
from bigkpca.job.taken import Condition, keys_of
from bigkpca.tasks import shared_keys as shared


def _with(key: str, *values: str) -> Condition:
    """The condition that a key of `[ldl]` has one of these values."""
    listed = " or ".join(f'"{value}"' for value in values)
    return Condition(f"with {key} = {listed}", lambda job: getattr(job.ldl, key) in values)


def _is_random(job: Job) -> bool:
    return job.ldl.meanings == "simulated" or (job.ldl.learning == "widrow-hoff" and job.ldl.order != "listed")


KEYS = (
    *shared.LEXICON,
    keys_of("lexicon", "meaning", "tags"),
    *shared.SPLIT,
    keys_of("model", "kernel", "ridge", "route"),
    keys_of("model", "solver", "tolerance").only(_with("learning", "endstate")),
    keys_of("model", "tile").only(
        Condition(
            'on a route with tiles, such as route = "stored"',
            lambda job: job.model.route != "factored" or job.ldl.meaning_kernel not in ("linear", "learnt"),
        )
    ),
    keys_of("ldl", "grams", "syllables", "via", "meanings", "separator", "meaning_kernel", "learning"),
    keys_of("ldl", "via_symbols").only(Condition("with `via`", lambda job: job.ldl.via)),
    keys_of("ldl", "dimensions").only(_with("meanings", "simulated", "ndl")),
    keys_of("ldl", "spread", "noise").only(_with("meanings", "simulated")),
    keys_of("ldl", "path").only(_with("meanings", "vectors", "ndl")),
    keys_of("ldl", "format", "encoding").only(_with("meanings", "vectors")),
    keys_of("ldl", "diagonal").only(_with("meanings", "ndl")),
    keys_of("ldl", "seed").only(Condition("with simulated meanings or shuffled events", _is_random)),
    keys_of("ldl", "rate", "production_rate", "order", "epochs", "history", "start", "production_start").only(
        _with("learning", "widrow-hoff")
    ),
    # The measures of paths heed `threshold` and the tolerances whatever `paths` is.
    keys_of("ldl", "paths", "ranking", "adjacency", "beam", "candidates", "threshold", "max_tolerance"),
    keys_of("ldl", "tolerance").only(Condition("with a `max_tolerance` above 0", lambda job: job.ldl.max_tolerance)),
    keys_of("ldl", "neighbours").only(_with("paths", "build")),
    keys_of("ldl", "similarity", "homophones", "top", "sample"),
    keys_of("ldl", "careful", "shared_cues").only(Condition("with an [evaluate] table", lambda job: job.evaluate)),
)
