"""Fit the mean of the prior on the weights of `paradigms`, from lexicons of several languages.

    python scripts/fit_paradigm_prior.py TABLE... > prior.toml

Each TABLE holds one language's paradigms, in the tab-separated columns lemma, features and form, with a header. The
lemma counts as one more cell. Put the result in place of bigkpca/models/paradigms/prior.toml.

This is empirical Bayes: each round fits every lexicon under the prior, and takes the mean of the fitted weights as
the next prior. The first prior weighs all votes alike, and lets a form's probability follow its share of them.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from bigkpca.job.keys import LexiconKeys
from bigkpca.lexicon.words import Words
from bigkpca.models.paradigms.analogy import Analogy
from bigkpca.models.paradigms.cells import Cells, listed_forms
from bigkpca.models.paradigms.features import FormFeatures, VoteFeatures, Weights
from bigkpca.models.paradigms.forms import Forms
from bigkpca.preprocessing.lexicon import notations_of

KEYS = LexiconKeys(input="form", lexeme="lemma", cell="features", citation="lemma", tags={"features": ";"})
HEADER = """\
# The mean of the prior on each feature's weight, for questions with one source and for those with several.
# `features.py` describes the features, and `scripts/fit_paradigm_prior.py` fits new values for this file."""


def read_lexicon(path: Path) -> tuple[tuple[str, ...], Forms, np.ndarray]:
    """Return the alphabet, the forms and the related cells, as `Analogy.fit` takes them."""
    table = pl.read_csv(
        path, separator="\t", quote_char=None, infer_schema=False, columns=["lemma", "features", "form"]
    )
    table = table.drop_nulls()
    cells = Cells(**Cells.survey(table, KEYS), notation=notations_of(KEYS)["features"])
    forms = listed_forms(table, KEYS, cells, np.ones(len(table), bool))
    words = Words.of(forms["form"].to_list())
    words = words.over(sorted(words.alphabet))
    encoded = Forms.of(words, forms["cell"].to_numpy(), forms["lexeme"].to_numpy(), table["lemma"].n_unique())
    return words.alphabet, encoded, cells.related


def fit_prior(paths: list[Path], rounds: int) -> Weights:
    lexicons = [read_lexicon(path) for path in paths]
    prior = Weights(np.zeros((2, len(VoteFeatures._fields))), np.zeros((2, len(FormFeatures._fields))))
    prior.forms[:, FormFeatures._fields.index("log_share")] = 1
    for _ in range(rounds):
        fitted = [Analogy.fit(*lexicon, prior, lambda _: None).weights for lexicon in lexicons]
        prior = Weights(*(np.mean(weights, axis=0) for weights in zip(*fitted, strict=True)))
    return prior


def as_toml(prior: Weights) -> str:
    lines = [HEADER]
    for table, names, weights in (
        ("votes", VoteFeatures._fields, prior.votes),
        ("forms", FormFeatures._fields, prior.forms),
    ):
        lines.append(f"\n[{table}]")
        lines += [f"{name} = [{one:.2f}, {several:.2f}]" for name, one, several in zip(names, *weights, strict=True)]
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path, metavar="TABLE")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(as_toml(fit_prior(arguments.tables, arguments.rounds)))
