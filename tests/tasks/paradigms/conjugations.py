"""An invented language whose classes cannot be told from the stem.

The present shows one of two themes, and the past one of two others, independently. Each tense's cells determine each
other, and say nothing about the other tense: that is 1 bit. The future is the same for all, and tells neither.
"""

import numpy as np
import polars as pl

ENDINGS = {
    "V;PRS;SG": ("a", "e"),
    "V;PRS;PL": ("amo", "emo"),
    "V;PST;SG": ("ut", "ik"),
    "V;PST;PL": ("uten", "iken"),
    "V;FUT;SG": ("or", "or"),
}
KEYS = {"input": "form", "lexeme": "lemma", "cell": "features"}


def verbs(count, seed=0):
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        stem = "".join(random.choice(list(letters)) for letters in ("ptkbdgs", "aeiou", "lmnr", "aeiou", "ptkbdgs"))
        themes = dict(zip(("PRS", "PST", "FUT"), random.integers(2, size=3), strict=True))
        rows += [(f"verb {seed}.{number}", cell, stem + ends[themes[cell[2:5]]]) for cell, ends in ENDINGS.items()]
    return pl.DataFrame(rows, ["lemma", "features", "form"], orient="row")


def hidden(rows, *cells):
    return rows.with_columns(form=pl.when(pl.col("features").is_in(cells)).then(pl.lit("")).otherwise("form"))
