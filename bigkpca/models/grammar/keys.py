"""The keys that the task `grammar` takes."""

from bigkpca.job.taken import Condition, keys_of
from bigkpca.tasks import shared_keys as shared

_PLANE = Condition('with model = "plane" in [grammar]', lambda job: job.grammar.model != "ngrams")

KEYS = (
    *shared.LEXICON,
    shared.FILE.only(Condition("for a file, and not for a `language`", lambda job: not job.grammar.language)),
    keys_of("lexicon", "target"),
    keys_of("lexicon", "given").only(Condition("with a kernel that reads those columns", lambda job: job.kernels)),
    *shared.SPLIT,
    shared.HEADS,
    shared.LEARNING_CURVE,
    shared.KERNEL.only(_PLANE),
    shared.COMPONENTS.only(_PLANE),
    keys_of("model", "route", "solver", "tolerance", "tile", "refine", "landmarks").only(_PLANE),
    shared.TILE,
    shared.LANDMARKS,
    keys_of("grammar", "model", "language", "member", "threshold", "parses"),
    keys_of("grammar", "function_tags", "sentence").only(_PLANE),
    keys_of("grammar", "recall").only(Condition("without a `threshold`", lambda job: job.grammar.threshold is None)),
    keys_of("grammar", "train", "test", "seed").only(Condition("with a `language`", lambda job: job.grammar.language)),
    keys_of("grammar", "candidates", "longest", "pcfg_weight").only(
        Condition('with parses = "cfg"', lambda job: job.grammar.parses == "cfg")
    ),
)
