"""The measures that describe the candidates of `learn_paths`."""

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from bigkpca.kernels.items import Items
from bigkpca.models.ldl.cues import CueSequences
from bigkpca.models.ldl.model import Model, RankedForms

_MIN_SUPPORT = 0.001
_FLOAT_COLUMNS = (
    "SCPP",
    "path_sum",
    "target_path_sum",
    "path_sum_chat",
    "mean_word_support",
    "mean_word_support_chat",
    "lwlr",
    "lwlr_chat",
    "within_path_entropies",
    "ALDC",
    "path_entropies_scp",
    "path_entropies_chat",
)
_SCHEMA = {
    "path": pl.String,
    "path_counts": pl.Int64,
    **dict.fromkeys(_FLOAT_COLUMNS, pl.Float64),
    "weak_cues": pl.Int64,
    "no_path": pl.String,
}


def path_measures(
    model: Model, items: Items, sequences: CueSequences, c_hat: np.ndarray, meanings: np.ndarray
) -> pl.DataFrame:
    """Describe the paths of words with these cue `sequences`, Ĉ and S. What needs a path is null without one."""
    supports, count, words = model.positions(c_hat), model.lexicon.keys.candidates, list(items.words)
    no_support = np.count_nonzero(c_hat, axis=1) == 0
    rows: list[dict] = [
        {
            "path": "",
            "path_counts": 0,
            "target_path_sum": model.positions.along(supports[word], sequences[word]).sum(),
            "no_path": "no meaning and no known cue" if no_support[word] else "none within the beam",
        }
        for word in range(len(words))
    ]
    pending = np.flatnonzero(~no_support)
    # Where cues are shared by many words, least squares leaves some step of a form below any fixed threshold.
    for strict in (True, False):
        paths = model.learn_paths(supports[pending], count, strict)
        found = model.ranked(paths, c_hat[pending], meanings[pending], "meaning", count)
        spelt = list(model.lexicon.cues.words(found.sequences))
        for number, word in enumerate(pending):
            if own := found.of(number):
                distance = np.mean([Levenshtein.distance(spelt[path], words[word]) for path in own])
                rows[word] |= _best_path_measures(model, found, own, supports[word], c_hat[word]) | {"ALDC": distance}
        pending = pending[np.diff(found.offsets) == 0]
    return pl.DataFrame(rows, _SCHEMA)


def _best_path_measures(model: Model, found: RankedForms, own: range, supports: np.ndarray, form: np.ndarray) -> dict:
    """Describe one word's `own` candidates, given its positional `supports` and its ĉ, which is `form`."""
    best = found.sequences[own[0]]
    steps = model.positions.along(supports, best)
    row = {
        "path": found.texts[own[0]],
        "path_counts": len(own),
        "SCPP": found.scores[own[0]],
        "within_path_entropies": entropy(steps),
        "path_entropies_scp": entropy(found.scores[own.start : own.stop]),
        "path_entropies_chat": entropy(np.array([form[found.sequences[path]].sum() for path in own])),
        "weak_cues": int((steps <= model.lexicon.keys.threshold).sum()),
        "no_path": "",
    }
    # A weak cue may have a support near or below 0, which would give the ratio any size or sign.
    floor = -np.inf if model.lexicon.spec.unguarded else max(model.lexicon.keys.threshold, _MIN_SUPPORT)
    for suffix, values in (("", steps), ("_chat", form[best])):
        row[f"path_sum{suffix}"], row[f"mean_word_support{suffix}"] = values.sum(), values.mean()
        weakest = max(values.min(), floor)
        row[f"lwlr{suffix}"] = len(values) / weakest if weakest else None
    return row


def entropy(values: np.ndarray) -> float:
    """Return the entropy in bits of the positive values, once they are scaled to sum to 1."""
    shares = values[values > 0] / values[values > 0].sum()
    return float(shares @ np.log2(1 / shares))
