"""Each known cell and each analogous lexeme vote for a form.

A question is a row of three numbers: a lexeme of the forms `asked`, the wanted cell, and a known lexeme that is barred
from voting, or -1. Whatever the lexeme has in the wanted cell is not looked at.
"""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import allocating, compiled, inlined, inner
from bigkpca.models.paradigms.exemplars import (
    BY_END,
    BY_START,
    FormIndex,
    add_nearest,
    holds,
    novelties,
    proportion,
    slate_for,
)
from bigkpca.models.paradigms.forms import Forms, first_in, key_of, text_of
from bigkpca.models.paradigms.proportions import (
    FIRST_WORD,
    FROM_END,
    FROM_START,
    INNER,
    LAST_MATCH,
    NEW,
    OLD,
    Slate,
    shared_end,
    shared_start,
)
from bigkpca.strings.top_k import insert_top_k

VOTE_FEATURES = 31
"""0-5 and 30: the change's placing and size. 6-8: the context shared before it. 9-16 and 29: their shared
end and start. 17-23: their equal traits, length and text. 24: the cell's reliability. 25-28: how the other cells agree.
"""
FORM_FEATURES = 10
"""0: a form's share of all weight. 1-3: its shares from each source. 4-6: for no form, 1 and the weight and votes.
7-8: its new bigrams and trigrams. 9: the longest ending that it shares with a known form of its cell.
"""
WORD, A, B, PLACING = range(4)
"""The columns of a vote's origin: a : b = word : the form."""
_REMEMBERED = 1 << 14


class Reach(NamedTuple):
    """How many known forms are consulted, and for each how many lexemes that end or begin like it."""

    sources: int = 8
    by_end: int = 40
    by_start: int = 8


class Ballot(NamedTuple):
    """Room for one question. Vote i is for the form `keys[i]`, and comes from `sources[voters[i]]`."""

    features: np.ndarray
    keys: np.ndarray
    origins: np.ndarray
    voters: np.ndarray
    sources: np.ndarray
    reliabilities: np.ndarray
    pairs: np.ndarray
    slate: Slate
    remembered: np.ndarray

    @classmethod
    def of(cls, known: Forms, asked: Forms, reach: Reach) -> "Ballot":
        pairs = reach.by_end + reach.by_start
        most = 3 * reach.sources * pairs
        return cls(
            features=np.zeros((most, VOTE_FEATURES), np.float32),
            keys=np.zeros(most, np.uint64),
            origins=np.zeros((most, 4), np.int64),
            voters=np.zeros(most, np.int64),
            sources=np.zeros(reach.sources, np.int64),
            reliabilities=np.zeros(reach.sources),
            pairs=np.zeros((pairs, 2), np.int64),
            slate=slate_for(known, asked),
            remembered=np.full((_REMEMBERED, 2), -1, np.int64),
        )


@inlined
def _choose_sources(reliability: np.ndarray, asked: Forms, lexeme: int, ballot: Ballot) -> int:
    """The lexeme's most reliable forms, best first."""
    count = 0
    for word in range(asked.starts[lexeme], asked.starts[lexeme + 1]):
        if (trust := reliability[asked.cells[word]]) > 0:
            count = insert_top_k(ballot.reliabilities, ballot.sources, count, trust, word)
    return count


@inlined
def _agreement(known: Forms, a: int, asked: Forms, word: int, other: int, ballot: Ballot) -> int:
    """1 if the lexeme of `a` relates two cells as the asked one does, -1 if it does not, and 0 if it lacks one."""
    key = (a * len(asked.cells) + word) * len(asked.cells) + other
    slot = (a * 40503 + word * 977 + other * 7919) % _REMEMBERED
    if ballot.remembered[slot, 0] != key:
        lexeme, cell = known.lexemes[a], asked.cells[other]
        b = first_in(known.cells, known.starts, lexeme, cell)
        verdict = -1 if b >= 0 else 0
        while verdict < 0 and b < known.starts[lexeme + 1] and known.cells[b] == cell:
            verdict, b = 1 if holds(known, a, b, asked, word, other, ballot.slate) else -1, b + 1
        ballot.remembered[slot, 0], ballot.remembered[slot, 1] = key, verdict
    return ballot.remembered[slot, 1]


@compiled
def cast(known: Forms, index: FormIndex, asked: Forms, question: np.ndarray, reach: Reach, ballot: Ballot) -> tuple:
    """Fill the ballot. Returns the numbers of votes and of sources."""
    wanted, barred, reliability = question[1], question[2], index.reliability[question[1]]
    sources, votes = _choose_sources(reliability, asked, question[0], ballot), 0
    features, counts, pairs = ballot.features, ballot.slate.counts, ballot.pairs
    for voter in range(sources):
        word = ballot.sources[voter]
        cell, text = asked.cells[word], text_of(asked, word)
        start, stop, odds = index.bounds[cell], index.bounds[cell + 1], np.log(1 / (1 / reliability[cell] - 1))
        count = add_nearest(
            known, index.orders[BY_END][start:stop], BY_END, text, wanted, barred, pairs[: reach.by_end], 0
        )
        if count == reach.by_end:
            count = add_nearest(known, index.orders[BY_START][start:stop], BY_START, text, wanted, barred, pairs, count)
        for pair in range(count):
            a, b, first = pairs[pair, 0], pairs[pair, 1], votes
            end, beginning = shared_end(text_of(known, a), text), shared_start(text_of(known, a), text)
            for placing in range(FIRST_WORD + 1):
                if (placing == LAST_MATCH and votes > first) or (FROM_END < placing < FIRST_WORD and not counts[INNER]):
                    continue
                size = proportion(known, a, b, asked, word, placing, ballot.slate)
                key = key_of(ballot.slate.form, 0, size)
                if size > 0 and (votes == first or key != ballot.keys[first]):
                    ballot.keys[votes], ballot.voters[votes] = key, voter
                    for column, value in enumerate((word, a, b, placing)):
                        ballot.origins[votes, column] = value
                    context = -1 if counts[INNER] else end - counts[OLD]
                    features[votes, 0], features[votes, 1] = placing == LAST_MATCH, placing == FROM_START
                    features[votes, 2], features[votes, 3] = counts[INNER], counts[OLD] + counts[NEW] == 0
                    features[votes, 4], features[votes, 5] = np.sqrt(counts[OLD]), np.sqrt(counts[NEW])
                    features[votes, 30] = placing == FIRST_WORD
                    for length in range(3):
                        features[votes, 6 + length] = context > length
                    votes += 1
            if votes == first:
                continue
            agreed = differed = telling = 0.0
            for other in ballot.sources[:sources]:
                if asked.cells[other] != cell:
                    verdict = _agreement(known, a, asked, word, other, ballot)
                    agreed, differed = agreed + (verdict > 0), differed + (verdict < 0)
                    telling += (verdict < 0) * reliability[asked.cells[other]]
            for vote in range(first, votes):
                for length in range(5):
                    features[vote, 9 + length] = end > length
                for length in range(3):
                    features[vote, 14 + length] = beginning > length
                for trait in range(5):
                    features[vote, 17 + trait] = known.traits[a, trait] == asked.traits[word, trait]
                features[vote, 22] = known.offsets[a + 1] - known.offsets[a] == len(text)
                features[vote, 23], features[vote, 24] = known.keys[a] == asked.keys[word], odds
                features[vote, 25], features[vote, 26] = np.sqrt(agreed), differed > 0
                features[vote, 27], features[vote, 28] = differed / max(agreed + differed, 1), np.sqrt(telling)
                features[vote, 29] = np.sqrt(max(end - 5, 0))
    return votes, sources


@inner
def _tally(
    ballot: Ballot, votes: int, sources: int, weights: np.ndarray, firsts: np.ndarray, masses: np.ndarray
) -> int:
    """Each distinct form's first vote, and its weight from each source. Returns the number of forms."""
    count = 0
    for vote in range(votes):
        score, at = np.float32(0), 0
        for feature in range(VOTE_FEATURES):
            score += ballot.features[vote, feature] * weights[feature]
        while at < count and ballot.keys[firsts[at]] != ballot.keys[vote]:
            at += 1
        if at == count:
            firsts[at], count = vote, count + 1
            for voter in range(sources):
                masses[at, voter] = 0
        masses[at, ballot.voters[vote]] += np.exp(np.float64(score))
    return count


@allocating
def shortlist(
    known: Forms,
    index: FormIndex,
    asked: Forms,
    questions: np.ndarray,
    reach: Reach,
    ballot: Ballot,
    weights: np.ndarray,
    found: tuple,
) -> None:
    """Each question's forms with the most weight. `weights` has a row for one source, and a row for several.

    `found` has their keys (n, k), origins (n, k, 4) and features (n, k + 1, FORM_FEATURES). The last features are those
    of the outcome that no form is right. Then come the cells of the sources, or -1, and their shares of the weight.
    """
    keys, origins, features, cells, shares = found
    firsts, masses = np.zeros(len(ballot.keys), np.int64), np.zeros((len(ballot.keys), reach.sources))
    sums, totals = np.zeros(len(ballot.keys)), np.zeros(reach.sources)
    for row in range(len(questions)):
        votes, sources = cast(known, index, asked, questions[row], reach, ballot)
        count = _tally(ballot, votes, sources, weights[int(sources > 1)], firsts, masses)
        total = 1e-300
        totals[:] = 1e-300
        for at in range(count):
            sums[at] = 0
            for voter in range(sources):
                sums[at] += masses[at, voter]
                totals[voter] += masses[at, voter]
            total += sums[at]
        for voter in range(sources):
            cells[row, voter], shares[row, voter] = asked.cells[ballot.sources[voter]], totals[voter] / total
        for rank in range(min(count, keys.shape[1])):
            at = int(np.argmax(sums[:count]))
            keys[row, rank] = ballot.keys[firsts[at]]
            for column in range(4):
                origins[row, rank, column] = ballot.origins[firsts[at], column]
            features[row, rank, 0], sums[at] = np.log(sums[at] / total + 1e-12), -1
            for voter in range(sources):
                share = masses[at, voter] / totals[voter]
                features[row, rank, 1] += np.log(share + 0.02) / np.sqrt(sources)
                features[row, rank, 2] += (share > 0) / sources
                features[row, rank, 3] = max(features[row, rank, 3], share)
            word, a, b, placing = origins[row, rank]
            text = ballot.slate.form[: proportion(known, a, b, asked, word, placing, ballot.slate)]
            wanted, barred, own = questions[row, 1], questions[row, 2], ballot.sources[:sources]
            for length in (2, 3):
                features[row, rank, 5 + length] = np.sqrt(novelties(index.grams, text, length, barred, asked, own))
            order = index.orders[BY_END][index.bounds[wanted] : index.bounds[wanted + 1]]
            if add_nearest(known, order, BY_END, text, wanted, barred, ballot.pairs[:1], 0):
                features[row, rank, 9] = np.sqrt(shared_end(text_of(known, ballot.pairs[0, 0]), text))
        features[row, -1, 4], features[row, -1, 5] = 1, np.log(total + 1e-9)
        features[row, -1, 6] = np.log(votes + 1)


@allocating
def spell(known: Forms, asked: Forms, origins: np.ndarray, slate: Slate) -> tuple:
    """The symbols and offsets of the forms with these `origins` (n, 4)."""
    offsets = np.zeros(len(origins) + 1, np.int64)
    for row, (word, a, b, _) in enumerate(origins):
        grown = known.offsets[b + 1] - known.offsets[b] - known.offsets[a + 1] + known.offsets[a]
        offsets[row + 1] = offsets[row] + asked.offsets[word + 1] - asked.offsets[word] + grown
    symbols = np.empty(offsets[-1], np.int32)
    for row, (word, a, b, placing) in enumerate(origins):
        for at in range(proportion(known, a, b, asked, word, placing, slate)):
            symbols[offsets[row] + at] = slate.form[at]
    return symbols, offsets
