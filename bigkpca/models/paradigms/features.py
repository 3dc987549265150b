"""The features of the two conditional logits. Runs store their weights in this order, so it is part of the format."""

import tomllib
from importlib.resources import files
from typing import NamedTuple

import numpy as np


class VoteFeatures(NamedTuple):
    """A vote solves a : b = word : ?, where `word` is its source. A condition counts 1 if it holds, and 0 if not."""

    placed_at_last_match: float  # The placement is `LAST_MATCH`.
    placed_from_start: float  # The placement is `FROM_START`.
    inner_changes: float  # The number of changes from a to b that are at neither edge.
    no_change: float  # a equals b.
    removed: float  # The square root of the number of symbols that the change removes.
    added: float  # The same for those that it adds.
    context_1: float  # No change is inner, and a and word also share 1 or more symbols before the removed ending.
    context_2: float
    context_3: float
    ending_1: float  # a and word share at least their last symbol.
    ending_2: float
    ending_3: float
    ending_4: float
    ending_5: float
    beginning_1: float  # a and word share at least their first symbol.
    beginning_2: float
    beginning_3: float
    same_spaces: float  # This and the next four say that a and word are equal in one of `Forms.traits`.
    same_last_vowel: float
    same_melody: float
    same_skeleton: float
    same_final_skeleton: float
    same_length: float
    same_form: float
    reliability: float  # The log odds of the source cell's reliability for the wanted cell.
    agreeing: float  # The square root of the number of other sources with which the exemplar agrees.
    any_disagreeing: float
    disagreeing_share: float  # The share that disagree, of the other sources whose cells the exemplar has.
    disagreeing_reliability: float  # The square root of the summed reliabilities of those that disagree.
    long_ending: float  # The square root of the number of shared final symbols beyond five.
    placed_in_first_word: float  # The placement is `FIRST_WORD`.


class FormFeatures(NamedTuple):
    """The `none` features describe the option that no candidate is right, and the others a candidate."""

    log_share: float  # The logarithm of the form's share of the weight of all votes.
    log_source_shares: float  # The sum over the n sources of log(its smoothed share in that source), over √n.
    supporting_sources: float  # The share of the sources that have a vote for the form.
    best_source_share: float  # The form's greatest share within one source.
    none: float  # This is 1.
    none_log_weight: float  # The logarithm of the weight of all votes.
    none_log_votes: float  # The logarithm of one more than their number.
    new_bigrams: float  # The square root of the number of bigrams that neither the exemplars nor the sources have.
    new_trigrams: float
    shared_ending: float  # The square root of the length of the longest ending shared with a form in the wanted cell.


class Weights(NamedTuple):
    """The two logits' coefficients, each (2, n_features). Row 0 serves questions with one source, and row 1 several."""

    votes: np.ndarray
    forms: np.ndarray


def prior_weights() -> Weights:
    """Read the mean of the Gaussian prior on the weights.

    It matters most if no lexeme has more than two forms, since nothing can then train the row for several sources.
    """
    tables = tomllib.loads(files(__package__).joinpath("prior.toml").read_text("utf-8"))
    votes = [tables["votes"][name] for name in VoteFeatures._fields]
    forms = [tables["forms"][name] for name in FormFeatures._fields]
    return Weights(np.array(votes).T, np.array(forms).T)
