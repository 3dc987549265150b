"""Settling what an LDL job leaves open."""

from dataclasses import replace

import numpy as np

from bigkpca.errors import KeyProblem
from bigkpca.job.keys import Job
from bigkpca.job.ldl import MAX_DIMENSIONS
from bigkpca.kernels.algebra import Kernel
from bigkpca.kernels.derived import Binary
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.grams import Ngram
from bigkpca.lexicon.table import Table
from bigkpca.models.ldl.meanings import VECTORS, Lexomes, Meanings
from bigkpca.models.ldl.paths.cues import Script
from bigkpca.models.ndl.labels import Index, distinct, row_slices
from bigkpca.models.ndl.mapping import check_row_events, model_defaults

LINEAR, LEARNT = "linear", "learnt"
RIDGE = 0.02
_DIMENSIONS, _MAX_BY_DEFAULT = 300, 8000
_MAX_VALUES = 500_000_000  # Of S, by default.


def cue_kernel(job: Job) -> Kernel:
    return Binary(Ngram(job.ldl.grams, job.ldl.grams))


def completed(job: Job, lexicon: Table) -> tuple[Job, Table]:
    keys, lexomes, script = job.ldl, Lexomes.of(job), Script.of(job)
    lexicon, incremental = replace(lexicon, frame=script.prepared(lexicon.frame)), keys.learning == "widrow-hoff"
    if incremental:
        lexicon = check_row_events(lexicon, keys.epochs, "ldl.learning")
    count = len(distinct(lexomes.lists(lexicon.frame)))
    if keys.meanings == "binary" and not 2 <= count <= MAX_DIMENSIONS:
        raise KeyProblem("ldl.meanings", f'"binary" takes 2 to {MAX_DIMENSIONS:,} lexomes. Use "simulated".')
    if incremental and keys.meaning_kernel == LEARNT:
        raise KeyProblem("ldl.meaning_kernel", f'"{LEARNT}" needs learning = "endstate". Write out a kernel instead.')
    job = job.defaults("ldl", meaning_kernel=LINEAR if lexomes.loaded or incremental else LEARNT)
    if keys.meanings == "simulated":
        # A linear G keeps only as many lexomes apart as it has dimensions.
        wanted = min(count, _MAX_BY_DEFAULT, _MAX_VALUES // len(lexicon)) if job.ldl.meaning_kernel == LINEAR else 0
        job = job.defaults("ldl", dimensions=max(wanted, _DIMENSIONS))
    if incremental:
        job = job.defaults("ldl", order="shuffled", production_rate=_stable_rate(job, lexicon))
    # Only a kernel's supports are sharp enough to gain from steps that no training word takes.
    free = keys.paths == "closest" and job.ldl.meaning_kernel != LINEAR
    job = job.defaults("ldl", adjacency="possible" if free else "attested")
    job = job.defaults("ldl", ranking=_ranking(job))
    return model_defaults(job, str(cue_kernel(job)), RIDGE, incremental), lexicon


def _ranking(job: Job) -> str:
    if job.model.kernel and parse_kernel(job.model.kernel).columns:
        if job.ldl.ranking not in (None, "form"):
            raise KeyProblem("ldl.ranking", 'a kernel that reads other columns cannot hear a new form, so use "form"')
        return "form"
    return "both" if job.ldl.paths == "closest" else "meaning"


def _stable_rate(job: Job, lexicon: Table) -> float:
    """Meaning vectors are long, and a rate above 2 / ‖s‖² overshoots. This is a tenth of 1 / ‖s‖² for the longest."""
    lexomes = Lexomes.of(job)
    vectors = lexicon.attachments.get(VECTORS) or lexomes.invented(lexicon.frame)
    index, longest = Index(vectors.rows), 0.1
    for rows in row_slices(len(lexicon), vectors.values.shape[1]):
        meanings = Meanings(lexomes, index, vectors.values, lexicon.frame[rows]).columns()
        longest = max(longest, float(np.square(meanings, dtype=np.float64).sum(axis=1).max()))
    return float(f"{0.1 / longest:.2g}")
