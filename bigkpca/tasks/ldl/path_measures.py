"""The measures that describe the candidates of `learn_paths`."""

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from bigkpca.decoding.paths.cues import Chains
from bigkpca.kernels.items import Items
from bigkpca.tasks.ldl.model import Model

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


def path_measures(model: Model, items: Items, chains: Chains, forms: np.ndarray, meanings: np.ndarray) -> pl.DataFrame:
    """For words with their cue `chains`, Ĉ and S. Where a word has no path, what needs one is null."""
    supports, count = model.positions(forms), model.lexicon.keys.candidates
    found = model.ranked(model.learnt_paths(supports, count), forms, meanings, "meaning", count)
    spelt, rows = list(model.lexicon.cues.words(found.chains)), []
    for word, symbols in enumerate(items.words):
        own = found.of(word)
        row = {
            "path": found.texts[own[0]] if own else "",
            "path_counts": len(own),
            "target_path_sum": model.positions.along(supports[word], chains[word]).sum(),
            "path_entropies_scp": entropy(found.scores[own.start : own.stop]),
        }
        if own:
            steps, cues = model.positions.along(supports[word], found.chains[own[0]]), forms[word, found.chains[own[0]]]
            for suffix, values in (("", steps), ("_chat", cues)):
                row[f"path_sum{suffix}"], row[f"mean_word_support{suffix}"] = values.sum(), values.mean()
                row[f"lwlr{suffix}"] = len(values) / values.min() if values.min() else None
            row["SCPP"], row["within_path_entropies"] = found.scores[own[0]], entropy(steps)
            row["ALDC"] = np.mean([Levenshtein.distance(spelt[path], symbols) for path in own])
            row["path_entropies_chat"] = entropy(np.array([forms[word, found.chains[path]].sum() for path in own]))
        rows.append(row)
    return pl.DataFrame(rows, {"path": pl.String, "path_counts": pl.Int64, **dict.fromkeys(_NUMBERS, pl.Float64)})


def entropy(values: np.ndarray) -> float:
    """In bits, of the positive values scaled to sum to 1."""
    shares = values[values > 0] / values[values > 0].sum()
    return float(shares @ np.log2(1 / shares))
