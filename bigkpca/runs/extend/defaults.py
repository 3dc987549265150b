"""Keeping a run's model when it is extended, although the defaults may have changed since it was made."""

from dataclasses import replace
from typing import Any

import numpy as np

from bigkpca.preprocessing.case import choose_case
from bigkpca.runs.planning.checked_job import CheckedJob
from bigkpca.runs.run import Run


def with_kept_defaults(whole: CheckedJob, old: Run, old_rows: int) -> CheckedJob:
    """Bind the extended job to the run's kind of model, and to each default that has changed since.

    A default has changed if the run's own rows would get another value today. All other defaults are chosen again for
    the larger lexicon, as in a fresh run.
    """
    stored = old.job.values
    before = replace(whole, lexicon=whole.lexicon.take(np.arange(old_rows)))
    case = choose_case(before.job, before.traits, before.lexicon.frame)
    kept: dict[str, Any] = {key: stored[key] for key in old.task.kept_by_extend}
    # One default may follow from another, so each round can show further ones.
    while True:
        today = replace(before, kept=kept).completed(case)[0].values
        if not (changed := {key: value for key, value in stored.items() if today[key] != value}):
            break
        kept |= changed
    if "model.kernel" in kept and old.job.model.edge == "auto":
        # Choosing the edge again would also bring today's kernel.
        kept["model.edge"] = old.task.facts["edge"]["edge"]
    return replace(whole, kept=kept)
