"""Casting the votes on one question, which asks for one cell of one lexeme.

A question is a row of three numbers: a lexeme of the `known` forms, the wanted cell, and a lexeme of the `exemplars`
that is held out and does not vote, or -1. Any form that the lexeme already has in the wanted cell is ignored.

1. The *sources* are the lexeme's known forms in the cells that are most reliable for the wanted one.
2. For each source `word`, the exemplars are the lexemes whose form `a` in the same cell ends or begins most like it,
   and which have a form `b` in the wanted cell.
3. Each exemplar votes for the solution of a : b = word : ?. If its change can be placed in several ways, it casts up
   to three votes, and if the change does not fit the word, it casts none.
4. Each vote gets its `VoteFeatures`. Some ask whether the exemplar *agrees* with the lexeme's other sources: whether
   its change from `a` to another cell also turns `word` into the known form of that cell. An exemplar that agrees
   probably belongs to the lexeme's inflection class.

A vote's *weight* is exp(features · coefficients), with those of `Weights.votes`. `candidates.py` sums these by form.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled, inlined
from bigkpca.models.paradigms.exemplars import BY_END, BY_START, FormIndex, add_nearest, forms_of_cell
from bigkpca.models.paradigms.features import VoteFeatures
from bigkpca.models.paradigms.forms import (
    FINAL_SKELETON,
    LAST_VOWEL,
    MELODY,
    SKELETON,
    SPACES,
    Forms,
    first_in,
    hash_of,
    text_of,
)
from bigkpca.models.paradigms.proportions import (
    ADDED,
    FIRST_WORD,
    FROM_START,
    INNER,
    LAST_MATCH,
    N_PLACEMENTS,
    REMOVED,
    Workspace,
    holds,
    shared_end,
    shared_start,
    solve,
)
from bigkpca.strings.top_k import insert_top_k

WORD, A, B, PLACEMENT = range(4)
"""The columns of a vote's origin, from which its form can be spelt again. The first three index `Forms`."""
_MAX_VOTES_PER_EXEMPLAR = 3
_CACHE_SLOTS = 1 << 14


class SearchLimits(NamedTuple):
    """A question uses up to so many `sources`, and for each so many exemplars that end or begin like it."""

    sources: int = 8
    by_end: int = 40
    by_start: int = 8


class VoteBuffer(NamedTuple):
    """The arrays that `cast_votes` fills for one question. The first four have a row for each vote."""

    features: np.ndarray
    hashes: np.ndarray  # The hash of the form that is voted for.
    origins: np.ndarray
    source_ranks: np.ndarray  # The place of the vote's source in `sources`.
    sources: np.ndarray  # The numbers of known forms, the most reliable first.
    reliabilities: np.ndarray  # The reliability of each source's cell for the wanted cell.
    log_odds: np.ndarray  # The log odds of each reliability.
    pairs: np.ndarray  # The forms a and b of each exemplar of the source in hand.
    workspace: Workspace
    agreement_cache: np.ndarray  # Keys and results of `_agreement`, which later questions can use too.

    @classmethod
    def of(cls, exemplars: Forms, known: Forms, limits: SearchLimits) -> "VoteBuffer":
        pairs = limits.by_end + limits.by_start
        votes = _MAX_VOTES_PER_EXEMPLAR * limits.sources * pairs
        return cls(
            features=np.zeros((votes, len(VoteFeatures._fields)), np.float32),
            hashes=np.zeros(votes, np.uint64),
            origins=np.zeros((votes, 4), np.int64),
            source_ranks=np.zeros(votes, np.int64),
            sources=np.zeros(limits.sources, np.int64),
            reliabilities=np.zeros(limits.sources),
            log_odds=np.zeros(limits.sources),
            pairs=np.zeros((pairs, 2), np.int64),
            workspace=Workspace.of(exemplars, known),
            agreement_cache=np.full((_CACHE_SLOTS, 2), -1, np.int64),
        )


@compiled
def cast_votes(
    exemplars: Forms, index: FormIndex, known: Forms, question: np.ndarray, limits: SearchLimits, buffer: VoteBuffer
) -> tuple[int, int]:
    """Fill the buffer with the votes on a question, and return the numbers of votes and of sources."""
    lexeme, wanted, held_out = question[0], question[1], question[2]
    n_votes = n_sources = 0
    for word in range(known.starts[lexeme], known.starts[lexeme + 1]):
        reliability = index.reliability[wanted, known.cells[word]]
        if reliability > 0:  # A cell's reliability for itself is 0.
            n_sources = insert_top_k(buffer.reliabilities, buffer.sources, n_sources, reliability, word)
    for rank in range(n_sources):
        buffer.log_odds[rank] = np.log(1 / (1 / buffer.reliabilities[rank] - 1))
        cell, text, pairs = known.cells[buffer.sources[rank]], text_of(known, buffer.sources[rank]), buffer.pairs
        order = forms_of_cell(index, BY_END, cell)
        n_pairs = add_nearest(exemplars, order, BY_END, text, wanted, held_out, pairs[: limits.by_end], 0)
        if n_pairs == limits.by_end:  # Otherwise the search by ending has run out of exemplars.
            order = forms_of_cell(index, BY_START, cell)
            n_pairs = add_nearest(exemplars, order, BY_START, text, wanted, held_out, pairs, n_pairs)
        for pair in range(n_pairs):
            n_votes = _add_votes(exemplars, pairs[pair, 0], pairs[pair, 1], known, rank, n_sources, buffer, n_votes)
    return n_votes, n_sources


@inlined
def _add_votes(
    exemplars: Forms, a: int, b: int, known: Forms, rank: int, n_sources: int, buffer: VoteBuffer, n_votes: int
) -> int:
    """Append the votes of one exemplar for the source `buffer.sources[rank]`, and return the new number of votes."""
    word, workspace, first = buffer.sources[rank], buffer.workspace, n_votes
    text, text_of_a = text_of(known, word), text_of(exemplars, a)
    ending, beginning = shared_end(text_of_a, text), shared_start(text_of_a, text)
    inner = 0
    agreeing = disagreeing = disagreeing_reliability = 0.0
    for placement in range(N_PLACEMENTS):
        # `FROM_END` comes first. The next two differ from it only in inner changes, and `LAST_MATCH` is a fallback.
        if (placement in (LAST_MATCH, FROM_START) and not inner) or (placement == LAST_MATCH and n_votes > first):
            continue
        size = solve(exemplars, a, b, known, word, placement, workspace)
        inner, removed, added = workspace.counts[INNER], workspace.counts[REMOVED], workspace.counts[ADDED]
        form_hash = hash_of(workspace.form, 0, size)
        if size <= 0 or (n_votes > first and form_hash == buffer.hashes[first]):
            continue
        if n_votes == first:
            agreeing, disagreeing, disagreeing_reliability = _agreements(exemplars, a, known, word, n_sources, buffer)
        context = -1 if inner else ending - removed
        features = VoteFeatures(
            placed_at_last_match=np.float64(placement == LAST_MATCH),
            placed_from_start=np.float64(placement == FROM_START),
            inner_changes=np.float64(inner),
            no_change=np.float64(removed + added == 0),
            removed=np.sqrt(removed),
            added=np.sqrt(added),
            context_1=np.float64(context >= 1),
            context_2=np.float64(context >= 2),
            context_3=np.float64(context >= 3),
            ending_1=np.float64(ending >= 1),
            ending_2=np.float64(ending >= 2),
            ending_3=np.float64(ending >= 3),
            ending_4=np.float64(ending >= 4),
            ending_5=np.float64(ending >= 5),
            beginning_1=np.float64(beginning >= 1),
            beginning_2=np.float64(beginning >= 2),
            beginning_3=np.float64(beginning >= 3),
            same_spaces=np.float64(exemplars.traits[a, SPACES] == known.traits[word, SPACES]),
            same_last_vowel=np.float64(exemplars.traits[a, LAST_VOWEL] == known.traits[word, LAST_VOWEL]),
            same_melody=np.float64(exemplars.traits[a, MELODY] == known.traits[word, MELODY]),
            same_skeleton=np.float64(exemplars.traits[a, SKELETON] == known.traits[word, SKELETON]),
            same_final_skeleton=np.float64(exemplars.traits[a, FINAL_SKELETON] == known.traits[word, FINAL_SKELETON]),
            same_length=np.float64(len(text_of_a) == len(text)),
            same_form=np.float64(exemplars.hashes[a] == known.hashes[word]),
            reliability=buffer.log_odds[rank],
            agreeing=np.sqrt(agreeing),
            any_disagreeing=np.float64(disagreeing > 0),
            disagreeing_share=disagreeing / max(agreeing + disagreeing, 1),
            disagreeing_reliability=np.sqrt(disagreeing_reliability),
            long_ending=np.sqrt(max(ending - 5, 0)),
            placed_in_first_word=np.float64(placement == FIRST_WORD),
        )
        for column, feature in enumerate(features):
            buffer.features[n_votes, column] = feature
        for column, value in enumerate((word, a, b, placement)):
            buffer.origins[n_votes, column] = value
        buffer.hashes[n_votes], buffer.source_ranks[n_votes] = form_hash, rank
        n_votes += 1
    return n_votes


@inlined
def _agreements(
    exemplars: Forms, a: int, known: Forms, word: int, n_sources: int, buffer: VoteBuffer
) -> tuple[float, float, float]:
    """Count the sources in other cells that agree and that disagree, and sum the reliabilities of the latter."""
    agreeing = disagreeing = disagreeing_reliability = 0.0
    for rank in range(n_sources):
        if known.cells[buffer.sources[rank]] != known.cells[word]:
            agreement = _agreement(exemplars, a, known, word, buffer.sources[rank], buffer)
            agreeing += agreement > 0
            disagreeing += agreement < 0
            disagreeing_reliability += (agreement < 0) * buffer.reliabilities[rank]
    return agreeing, disagreeing, disagreeing_reliability


@inlined
def _agreement(exemplars: Forms, a: int, known: Forms, word: int, other: int, buffer: VoteBuffer) -> int:
    """Return 1 if a : c = word : other for a form c of a's lexeme in other's cell, 0 if it has none there, else -1."""
    cache, key = buffer.agreement_cache, (a * len(known.cells) + word) * len(known.cells) + other
    slot = (a * 40503 + word * 977 + other * 7919) % _CACHE_SLOTS
    if cache[slot, 0] != key:
        lexeme, cell = exemplars.lexemes[a], known.cells[other]
        c = first_in(exemplars.cells, exemplars.starts, lexeme, cell)
        result = -1 if c >= 0 else 0
        while result < 0 and c < exemplars.starts[lexeme + 1] and exemplars.cells[c] == cell:
            result = 1 if holds(exemplars, a, c, known, word, other, buffer.workspace) else -1
            c += 1
        cache[slot, 0], cache[slot, 1] = key, result
    return cache[slot, 1]
