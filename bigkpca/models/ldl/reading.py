"""Reading a lexicon with whatever vectors and starting weights its job names."""

from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.engine.stages.checking import with_receipts
from bigkpca.engine.stages.receipts import Receipts
from bigkpca.engine.stages.tall import column_groups
from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import files_at
from bigkpca.errors import KeyProblem, UserError
from bigkpca.job.keys import Job
from bigkpca.kernels.expression import parse_kernel
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.vectors import read_vectors
from bigkpca.models.ldl.cues import Segmentation
from bigkpca.models.ldl.meanings import VECTORS, Lexomes, dimension_labels
from bigkpca.models.ndl.attachments import Labelled, attach, node_of, starting_weights
from bigkpca.models.ndl.events import EVENTS, OUTCOME
from bigkpca.models.ndl.labels import Index, distinct
from bigkpca.models.ndl.mapping import NETWORK
from bigkpca.preprocessing.columns import LEXICON, WEIGHT
from bigkpca.preprocessing.lexicon import Inputs, fit_for, leave_out_empty

LONGEST_FORM = 200
STARTS = ("start", "production_start")
_DIMENSIONS_FROM_NDL = 1000


def for_ldl(table: Table, job: Job, inputs: Inputs) -> Table:
    """Leave out the rows that LDL cannot use, and attach the vectors and starting weights."""
    keys, lexomes = job.ldl, Lexomes.of(job)
    table = _fit_for_meaning_kernel(table, job)
    if keys.via:
        table = leave_out_empty(table, keys.via)
    table = _without(table, (lexomes.lists(table.frame).list.len() == 0).to_numpy(), "have no meaning", job)
    lengths = Segmentation.of(job).items(table.frame).words.lengths
    table = table.set_aside(
        lengths > LONGEST_FORM, f"this word has more than {LONGEST_FORM} symbols, which is the limit for LDL"
    )
    lengths = lengths[lengths <= LONGEST_FORM]
    table = _without(table, lengths + 2 < keys.grams, f"are too short for a cue of {keys.grams} symbols", job)
    if lexomes.loaded:
        table = _with_vectors(table, job, inputs)
    for key in STARTS:
        if start := starting_weights(inputs, "ldl", key, getattr(keys, key)):
            table = attach(table, node_of(key), start)
    return table


def _fit_for_meaning_kernel(table: Table, job: Job) -> Table:
    """Set aside the rows that the kernel cannot read. The others keep their spelling, which also names lexomes."""
    columns = Lexomes.of(job).columns
    try:
        kernel = parse_kernel(job.ldl.meaning_kernel or "")
    except UserError:  # The job writes out no kernel, or planning will report the mistake in it.
        return table
    if not set(kernel.columns) <= set(columns):
        return table
    fit = fit_for(replace(table, data=table.frame.with_row_index("#row")), kernel, job.lexicon, columns[0])
    return replace(table.take(fit.frame["#row"]), bad=fit.bad)


def _without(table: Table, unwanted: np.ndarray, reason: str, job: Job) -> Table:
    words = table.frame[job.lexicon.input]
    if not table.frame[WEIGHT].to_numpy()[~unwanted].any():
        raise UserError(f'{table.name}: all words {reason}, such as "{words[int(unwanted.argmax())][:40]}".')
    table = table.noting(unwanted, f"Words left out because they {reason}", job.lexicon.input)
    return table.take(~unwanted) if unwanted.any() else table


def _with_vectors(table: Table, job: Job, inputs: Inputs) -> Table:
    keys, lists = job.ldl, Lexomes.of(job).lists(table.frame)
    if (vectors := inputs.attachments.get(VECTORS)) is None:
        if keys.path is None:
            raise KeyProblem("ldl.meanings", f'"{keys.meanings}" needs `path`, to say where the vectors are')
        path = keys.path if "://" in keys.path and keys.meanings == "ndl" else inputs.locate("ldl.path", keys.path)
        if keys.meanings == "ndl":
            vectors = _learnt_vectors(Store(files_at(path)), distinct(lists), job)
        else:
            source = Source(inputs.locate("ldl.path", keys.path), keys.format, keys.encoding, encoding_key="[ldl]")
            read = read_vectors(source, distinct(lists), lowercase=job.lexicon.lowercase)
            vectors = Labelled(read.words, dimension_labels(read.values.shape[1]), read.values)
            table = replace(table, notes=(*table.notes, *(n.replace(str(path), "The vectors") for n in read.notes)))
    table = _without(table, Index(vectors.rows).indicators(lists)[1] > 0, "lack a vector", job)
    if vectors.values.shape[1] < 2:
        raise KeyProblem("ldl.path", "meanings need at least two dimensions")
    return attach(table, VECTORS, vectors)


def _learnt_vectors(run: Store, wanted: pl.Series, job: Job) -> Labelled:
    """Take a word's vector from an NDL run: its weights as a cue, on the outcomes whose weights vary most."""
    if not run.has(f"{EVENTS}/0/frequency"):
        raise KeyProblem("ldl.path", f'{run.files} is not a run of the task "ndl" on a corpus or on events')
    stages = run.document("")["manifest"]["stages"]
    run, stage = with_receipts(run, stages), stages[-1]
    if len(set(Receipts(run, stage["name"]).done())) < stage["total"]:
        raise KeyProblem("ldl.path", f"{run.files} is not finished. Run `bigkpca resume {run.files}`.")
    names, (height, width) = run.read_table(LEXICON), run.layout(f"{NETWORK}/weights").shape
    cues, outcomes = names.to_series(0)[:height], names[OUTCOME][:width]
    rows, own = np.flatnonzero(cues.is_in(wanted.implode())), Index(cues).find(outcomes)

    def weights(band: slice) -> np.ndarray:
        values = run.read(f"{NETWORK}/weights", columns=band)
        if not job.ldl.diagonal:
            values[own[band][own[band] >= 0], np.flatnonzero(own[band] >= 0)] = 0
        return values

    bands = column_groups(width)
    variances = np.concatenate([weights(band).var(axis=0) for band in bands])
    kept = np.zeros(width, bool)
    kept[np.argsort(-variances, kind="stable")[: job.ldl.dimensions or _DIMENSIONS_FROM_NDL]] = True
    values = np.hstack([weights(band)[np.ix_(rows, kept[band])].astype(np.float32) for band in bands])
    return Labelled(cues.gather(rows), outcomes.filter(kept), values)
