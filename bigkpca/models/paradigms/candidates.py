"""Adding up the votes for each form, to give a question's candidate forms with their `FormFeatures`."""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating, inner
from bigkpca.models.paradigms.exemplars import BY_END, FormIndex, add_nearest, count_new_grams, forms_of_cell
from bigkpca.models.paradigms.features import FormFeatures
from bigkpca.models.paradigms.forms import Forms, text_of
from bigkpca.models.paradigms.proportions import Workspace, shared_end, solve
from bigkpca.models.paradigms.votes import SearchLimits, VoteBuffer, cast_votes

MAX_CANDIDATES = 12
_SMOOTHING = 0.02  # This is added to a form's share within a source, so that no one source can veto it.
_NONE, _NONE_LOG_WEIGHT, _NONE_LOG_VOTES = map(
    FormFeatures._fields.index, ("none", "none_log_weight", "none_log_votes")
)


class Candidates(NamedTuple):
    """The k forms with the greatest weight of votes for each of n questions, the heaviest first."""

    hashes: np.ndarray  # (n, k), with 0 where a question has fewer forms.
    origins: np.ndarray  # (n, k, 4), those of each form's first vote.
    features: np.ndarray  # (n, k + 1, n_features), of which the last option is that no form is right.
    source_cells: np.ndarray  # (n, n_sources), with -1 where a question has fewer sources.
    source_shares: np.ndarray  # (n, n_sources), each source's share of the weight of all votes.

    @classmethod
    def empty(cls, count: int, limits: SearchLimits) -> "Candidates":
        return cls(
            hashes=np.zeros((count, MAX_CANDIDATES), np.uint64),
            origins=np.zeros((count, MAX_CANDIDATES, 4), np.int64),
            features=np.zeros((count, MAX_CANDIDATES + 1, len(FormFeatures._fields))),
            source_cells=np.full((count, limits.sources), -1, np.int32),
            source_shares=np.zeros((count, limits.sources), np.float32),
        )

    @property
    def present(self) -> np.ndarray:
        """Whether each question has each of the k + 1 options."""
        return np.pad(self.hashes != 0, ((0, 0), (0, 1)), constant_values=True)

    @property
    def weight_rows(self) -> np.ndarray:
        """The row of `Weights` that serves each question."""
        return ((self.source_cells >= 0).sum(axis=1) > 1).astype(int)


@allocating
def find_candidates(
    exemplars: Forms,
    index: FormIndex,
    known: Forms,
    questions: np.ndarray,
    limits: SearchLimits,
    buffer: VoteBuffer,
    vote_weights: np.ndarray,
    out: Candidates,
) -> None:
    """Cast the votes on each of the `questions` (n, 3), and fill `out` with the forms that get most weight."""
    first_votes, by_source = np.zeros(len(buffer.hashes), np.int64), np.zeros((len(buffer.hashes), limits.sources))
    form_totals, source_totals = np.zeros(len(buffer.hashes)), np.zeros(limits.sources)
    for row in range(len(questions)):
        wanted, held_out = questions[row, 1], questions[row, 2]
        n_votes, n_sources = cast_votes(exemplars, index, known, questions[row], limits, buffer)
        n_forms = _tally(buffer, n_votes, n_sources, vote_weights[int(n_sources > 1)], first_votes, by_source)
        sources, total = buffer.sources[:n_sources], 1e-300  # The totals are divisors, so they start above 0.
        source_totals[:] = 1e-300
        for form in range(n_forms):
            form_totals[form] = 0
            for source in range(n_sources):
                form_totals[form] += by_source[form, source]
                source_totals[source] += by_source[form, source]
            total += form_totals[form]
        for source in range(n_sources):
            out.source_cells[row, source] = known.cells[sources[source]]
            out.source_shares[row, source] = source_totals[source] / total

        for rank in range(min(n_forms, MAX_CANDIDATES)):
            form = int(np.argmax(form_totals[:n_forms]))
            log_shares = supporting = best_share = 0.0
            for source in range(n_sources):
                share = by_source[form, source] / source_totals[source]
                log_shares += np.log(share + _SMOOTHING)
                supporting += share > 0
                best_share = max(best_share, share)
            word, a, b, placement = buffer.origins[first_votes[form]]
            text = buffer.workspace.form[: solve(exemplars, a, b, known, word, placement, buffer.workspace)]
            order, nearest = forms_of_cell(index, BY_END, wanted), buffer.pairs[:1]
            found = add_nearest(exemplars, order, BY_END, text, wanted, held_out, nearest, 0)
            features = FormFeatures(
                log_share=np.log(form_totals[form] / total + 1e-12),
                log_source_shares=log_shares / np.sqrt(n_sources),
                supporting_sources=supporting / n_sources,
                best_source_share=best_share,
                none=0.0,
                none_log_weight=0.0,
                none_log_votes=0.0,
                new_bigrams=np.sqrt(count_new_grams(index.grams, text, 2, held_out, known, sources)),
                new_trigrams=np.sqrt(count_new_grams(index.grams, text, 3, held_out, known, sources)),
                shared_ending=np.sqrt(shared_end(text_of(exemplars, nearest[0, 0]), text)) if found else 0.0,
            )
            for column, feature in enumerate(features):
                out.features[row, rank, column] = feature
            for column, value in enumerate((word, a, b, placement)):
                out.origins[row, rank, column] = value
            out.hashes[row, rank] = buffer.hashes[first_votes[form]]
            form_totals[form] = -1  # The next round finds the next heaviest form.
        out.features[row, -1, _NONE] = 1
        out.features[row, -1, _NONE_LOG_WEIGHT] = np.log(total + 1e-9)
        out.features[row, -1, _NONE_LOG_VOTES] = np.log(n_votes + 1)


@inner
def _tally(
    buffer: VoteBuffer,
    n_votes: int,
    n_sources: int,
    weights: np.ndarray,
    first_votes: np.ndarray,
    by_source: np.ndarray,
) -> int:
    """Write each distinct form's first vote and its votes' weight from each source, and return the number of forms."""
    n_forms = 0
    for vote in range(n_votes):
        score, form = np.float32(0), 0
        for feature in range(len(weights)):
            score += buffer.features[vote, feature] * weights[feature]
        while form < n_forms and buffer.hashes[first_votes[form]] != buffer.hashes[vote]:
            form += 1
        if form == n_forms:
            first_votes[form], n_forms = vote, n_forms + 1
            for source in range(n_sources):
                by_source[form, source] = 0
        by_source[form, buffer.source_ranks[vote]] += np.exp(np.float64(score))
    return n_forms


@allocating
def spell(exemplars: Forms, known: Forms, origins: np.ndarray, workspace: Workspace) -> tuple[np.ndarray, np.ndarray]:
    """Return the symbols and offsets of the forms with these `origins` (n, 4)."""
    offsets = np.zeros(len(origins) + 1, np.int64)
    for row, (word, a, b, _) in enumerate(origins):
        growth = len(text_of(exemplars, b)) - len(text_of(exemplars, a))
        offsets[row + 1] = offsets[row] + len(text_of(known, word)) + growth
    symbols = np.empty(offsets[-1], np.int32)
    for row, (word, a, b, placement) in enumerate(origins):
        for at in range(solve(exemplars, a, b, known, word, placement, workspace)):
            symbols[offsets[row] + at] = workspace.form[at]
    return symbols, offsets
