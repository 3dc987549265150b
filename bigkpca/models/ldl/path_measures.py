"""The measures that describe the candidates of `learn_paths`."""

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from bigkpca.kernels.items import Items
from bigkpca.models.ldl.model import Model, RankedForms
from bigkpca.models.ldl.paths.cues import Chains

_MIN_SUPPORT = 0.001
_NUMBERS = (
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
    **dict.fromkeys(_NUMBERS, pl.Float64),
    "weak_cues": pl.Int64,
    "no_path": pl.String,
}


def path_measures(model: Model, items: Items, chains: Chains, forms: np.ndarray, meanings: np.ndarray) -> pl.DataFrame:
    """For words with their cue `chains`, Ĉ and S. Where a word has no path, what needs one is null."""
    supports, count, words = model.positions(forms), model.lexicon.keys.candidates, list(items.words)
    silent = np.count_nonzero(forms, axis=1) == 0
    rows: list[dict] = [
        {
            "path": "",
            "path_counts": 0,
            "target_path_sum": model.positions.along(supports[word], chains[word]).sum(),
            "no_path": "no meaning and no known cue" if silent[word] else "none within the beam",
        }
        for word in range(len(words))
    ]
    waiting = np.flatnonzero(~silent)
    # Where cues are shared by many words, least squares leaves some step of a form below any fixed threshold.
    for strict in (True, False):
        paths = model.learnt_paths(supports[waiting], count, strict)
        found = model.ranked(paths, forms[waiting], meanings[waiting], "meaning", count)
        spelt = list(model.lexicon.cues.words(found.chains))
        for number, word in enumerate(waiting):
            if own := found.of(number):
                distance = np.mean([Levenshtein.distance(spelt[path], words[word]) for path in own])
                rows[word] |= _described(model, found, own, supports[word], forms[word]) | {"ALDC": distance}
        waiting = waiting[np.diff(found.offsets) == 0]
    return pl.DataFrame(rows, _SCHEMA)


def _described(model: Model, found: RankedForms, own: range, supports: np.ndarray, form: np.ndarray) -> dict:
    """For one word, with its `own` candidates, its positional `supports` and its ĉ."""
    best = found.chains[own[0]]
    steps = model.positions.along(supports, best)
    row = {
        "path": found.texts[own[0]],
        "path_counts": len(own),
        "SCPP": found.scores[own[0]],
        "within_path_entropies": entropy(steps),
        "path_entropies_scp": entropy(found.scores[own.start : own.stop]),
        "path_entropies_chat": entropy(np.array([form[found.chains[path]].sum() for path in own])),
        "weak_cues": int((steps <= model.lexicon.keys.threshold).sum()),
        "no_path": "",
    }
    # A weak cue may have a support near or below 0, which would give the ratio any size or sign.
    floor = -np.inf if model.lexicon.design.unguarded else max(model.lexicon.keys.threshold, _MIN_SUPPORT)
    for suffix, values in (("", steps), ("_chat", form[best])):
        row[f"path_sum{suffix}"], row[f"mean_word_support{suffix}"] = values.sum(), values.mean()
        weakest = max(values.min(), floor)
        row[f"lwlr{suffix}"] = len(values) / weakest if weakest else None
    return row


def entropy(values: np.ndarray) -> float:
    """In bits, of the positive values scaled to sum to 1."""
    shares = values[values > 0] / values[values > 0].sum()
    return float(shares @ np.log2(1 / shares))
