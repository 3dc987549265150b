"""Planning an LDL model from what its job says and what its lexicon holds."""

from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.engine.gram.spec import Gram
from bigkpca.engine.plan import Plan, read_kernel
from bigkpca.errors import KeyProblem
from bigkpca.job.keys import Job
from bigkpca.job.ldl import MAX_DIMENSIONS
from bigkpca.kernels.expression import parse_kernel
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import Table
from bigkpca.models.kpca.regression import PASSES
from bigkpca.models.ldl.cells import MAX_CELLS
from bigkpca.models.ldl.cues import Cues, Segmentation, cue_kernel
from bigkpca.models.ldl.matrices import ModelSpec, ParadigmLayout
from bigkpca.models.ldl.meanings import LEARNT, LINEAR, VECTORS, Lexomes, Meanings
from bigkpca.models.ndl.labels import Index, distinct, row_slices
from bigkpca.models.ndl.mapping import check_row_events, model_defaults
from bigkpca.preprocessing.lexicon import fit_for

RIDGE = 0.02
_DIMENSIONS, _MAX_BY_DEFAULT, _MAX_VALUES = 300, 8000, 500_000_000
"""By default, simulated meanings have between so many dimensions, and S has at most so many entries."""


def with_defaults(job: Job, lexicon: Table) -> tuple[Job, Table]:
    """Fill in the keys that the job leaves open, and add the column of syllables if there are any."""
    keys, lexomes, segmentation = job.ldl, Lexomes.of(job), Segmentation.of(job)
    lexicon, incremental = replace(lexicon, data=segmentation.prepared(lexicon.frame)), keys.learning == "widrow-hoff"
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
    # Only a kernel predicts cues precisely enough to gain from pairs of cues that no training word has.
    any_pair = keys.paths == "closest" and job.ldl.meaning_kernel != LINEAR
    job = job.defaults("ldl", adjacency="possible" if any_pair else "attested")
    job = job.defaults("ldl", ranking=_ranking(job))
    return model_defaults(job, str(cue_kernel(job)), RIDGE, incremental), lexicon


def _ranking(job: Job) -> str:
    if job.model.kernel and parse_kernel(job.model.kernel).columns:
        if job.ldl.ranking not in (None, "form"):
            raise KeyProblem("ldl.ranking", 'a kernel that reads other columns cannot hear a new form, so use "form"')
        return "form"
    return "both" if job.ldl.paths == "closest" else "meaning"


def _stable_rate(job: Job, lexicon: Table) -> float:
    """Choose a Widrow-Hoff rate of 0.1 / ‖s‖² for the longest meaning vector. Above 2 / ‖s‖², learning diverges."""
    lexomes = Lexomes.of(job)
    vectors = lexicon.attachments.get(VECTORS) or lexomes.generate_vectors(lexicon.frame)
    index, longest = Index(vectors.rows), 0.1
    for rows in row_slices(len(lexicon), vectors.values.shape[1]):
        meanings = Meanings(lexomes, index, vectors.values, lexicon.frame[rows]).columns()
        longest = max(longest, float(np.square(meanings, dtype=np.float64).sum(axis=1).max()))
    return float(f"{0.1 / longest:.2g}")


def model_spec(plan: Plan) -> ModelSpec:
    """Size the matrices of a job whose defaults are filled in, and choose the routes of its kernels."""
    job, keys, segmentation = plan.job, plan.job.ldl, Segmentation.of(plan.job)
    cues, entries, lexomes, dimensions = plan.fact("sizes", lambda lexicon: _sizes(job, lexicon))
    passes, meaning_gram, triphone_gram, layout = PASSES * dimensions / 32, None, None, None
    gram = plan.gram(job.model, passes, segmentation.column, segmentation.spelling)
    if gram.by_feature and gram.kernel == cue_kernel(job):
        # The survey of a sample only estimates the number of features, which is known exactly here.
        gram = replace(gram, survey=replace(gram.survey, features=cues))
    if keys.via:
        model = job.model.model_copy(update={"kernel": str(cue_kernel(job))})
        triphone_gram = plan.gram(model, passes, keys.via, Spelling(keys.via_symbols))
    if keys.meaning_kernel == LEARNT:
        layout = ParadigmLayout(*plan.fact("paradigms", lambda table: list(_layout(Lexomes.of(job), table.frame))))
    elif keys.meaning_kernel != LINEAR:
        meaning_gram = _meaning_gram(plan, PASSES * cues / 32)
    unguarded = plan.facts.get("unguarded production", False)
    return ModelSpec(job, gram, meaning_gram, triphone_gram, cues, entries, lexomes, dimensions, layout, unguarded)


def _sizes(job: Job, lexicon: Table) -> list[int]:
    """Count the cues, the entries of C, the lexomes and the dimensions."""
    cues = Cues(Segmentation.of(job).items(lexicon.frame), job.ldl.grams)
    if Lexomes.of(job).loaded:
        return [len(cues), len(cues.sequences.cues), *lexicon.attachments[VECTORS].values.shape]
    lexomes = len(distinct(Lexomes.of(job).lists(lexicon.frame)))
    return [len(cues), len(cues.sequences.cues), lexomes, job.ldl.dimensions or lexomes]


def _meaning_gram(plan: Plan, passes: float) -> Gram:
    """Plan the kernel that the job writes out for production. Its string kernels read the first meaning column."""
    key, text = "ldl.meaning_kernel", plan.job.ldl.meaning_kernel
    columns = Lexomes.of(plan.job).columns
    assert text is not None
    kernel = read_kernel(text, plan.functions, key)
    if others := [column for column in kernel.columns if column not in columns]:
        raise KeyProblem(key, f'it reads "{others[0]}", which is not among the meaning columns')
    if plan.resources and plan.lexicon:
        fit_for(plan.lexicon, kernel, plan.job.lexicon, columns[0])
    route = "factored" if plan.job.ldl.learning == "widrow-hoff" else "auto"
    try:
        model = plan.job.model.model_copy(update={"kernel": text, "route": route})
        return plan.gram(model, passes, columns[0], Spelling())
    except KeyProblem as problem:
        raise KeyProblem(key, problem.message) from None


def _layout(lexomes: Lexomes, frame: pl.DataFrame) -> ParadigmLayout:
    """The first column has the lexemes, unless it has tags or leaves too many cells. Then the most varied has."""
    lists = {column: replace(lexomes, columns=(column,)).lists(frame) for column in lexomes.columns}
    plain, first = [c for c, own in lists.items() if own.list.len().to_numpy().mean() < 1.5], lexomes.columns[0]

    def cells(column: str) -> int:
        others = [other for other in lists if other != column or other not in plain]
        return frame.select(others).n_unique() if others else 1

    candidates = list(lists) if first not in plain else plain if cells(first) > MAX_CELLS else [first]
    column = max(candidates, key=lambda candidate: len(distinct(lists[candidate])))
    sizes = frame[column].value_counts(name="#rows")["#rows"].clip(upper_bound=MAX_CELLS).to_numpy().astype(float)
    return ParadigmLayout(column, min(cells(column), MAX_CELLS), float(sizes @ sizes / sizes.sum()))
