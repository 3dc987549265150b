"""A natural lexicon's language: the words that have no improbable stretch."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bigkpca.engine.gram.spec import Rows
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.engine.store.arrays import Store
from bigkpca.job.grammar import GrammarKeys
from bigkpca.kernels.grams import Ngram
from bigkpca.kernels.items import Items
from bigkpca.kernels.normalized import Normalized
from bigkpca.lexicon.table import beside
from bigkpca.lexicon.words import Words, offsets_of
from bigkpca.models.base.explanation import Explanation, exemplar_table, feature_table
from bigkpca.models.base.trials import Trial
from bigkpca.models.grammar.judge import Judge
from bigkpca.models.grammar.phonotactics import REACH, Phonotactics
from bigkpca.models.kpca.plane import Placement
from bigkpca.preprocessing.columns import WEIGHT

_FOLDS = 10
_CALIBRATED = 5000
_SECONDS_PER_WINDOW, _SECONDS_PER_SYMBOL = 2.5e-6, 3e-7
_BYTES_PER_WINDOW, _BYTES_PER_SYMBOL, _STORED_PER_WINDOW = 350, 25, 50
_DRAWN = 256
_CHOICES_AT_ONCE = 200_000
_LONGEST_DRAWN = 200
_PATIENCE = 6
"""Rounds without a new member, after which drawing stops."""
_ALIKE = Normalized(Ngram(3, shortest=2))
"""The kernel that finds an explanation's exemplars."""
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class NgramModel:
    """It is pickled, so it holds no data. Non-members have no weight."""

    rows: Rows
    symbols: int
    """About how many the members have in all."""
    keys: GrammarKeys
    trial: Trial

    @property
    def name(self) -> str:
        return f"{self.trial.name}/ngrams"

    def fit_cost(self, members: int) -> Cost:
        # Distinct windows grow more slowly than the lexicon, by about this power.
        windows, fits = min(self.symbols, 8 * self.symbols**0.75), 1 + min(_FOLDS, -(-_CALIBRATED * _FOLDS // members))
        seconds = fits * (windows * _SECONDS_PER_WINDOW + self.symbols * _SECONDS_PER_SYMBOL)
        return Cost(
            seconds, windows * _BYTES_PER_WINDOW + self.symbols * _BYTES_PER_SYMBOL, windows * _STORED_PER_WINDOW
        )

    def placing_cost(self, items: float) -> Cost:
        return Cost(items * self.symbols / self.rows.size * _SECONDS_PER_WINDOW, self.fit_cost(self.rows.size).disk)

    def fit(self, part: Part) -> None:
        """Rows of one word add up their weights."""
        lexicon, weights = self.rows.shared(part), self.trial.training.stored_weights(part.store)
        table = pl.DataFrame({"word": lexicon.frame[lexicon.input], "weight": weights}).filter(pl.col("weight") > 0)
        table = table.group_by("word").sum().sort("word")
        words, weights = lexicon.spelling.split(table["word"].to_list()), table["weight"].to_numpy()
        lengths, left_out = {"least": int(words.lengths.min()), "mean": float(words.lengths.mean())}, []
        order = np.random.default_rng(0).permutation(len(words))
        size = min(-(-len(words) // _FOLDS), _CALIBRATED)
        for start in range(0, min(len(words), _CALIBRATED), size):
            part.progress(start / (min(len(words), _CALIBRATED) + size))
            held, others = order[start : start + size], np.delete(order, slice(start, start + size))
            others = np.sort(others) if len(others) else held
            model = Phonotactics.fit(words.take(others), weights[others])
            left_out.append(_placed(model, words.take(held), **lengths).relative)
        Phonotactics.fit(words, weights).write(part.store, self.name)
        part.store.write(f"{self.name}/left-out", np.sort(np.concatenate(left_out)))
        part.store.write_document(f"{self.name}/lengths", lengths)

    def judge(self, store: Store) -> "NgramJudge":
        return NgramJudge(store, self.name, self.keys)


def _penalties(model: Phonotactics, words: Words) -> np.ndarray:
    """Each surprisal beyond the entropy, with the corner rounded off, so that likely symbols cannot offset others."""
    return np.logaddexp(model.surprisals(words) - model.entropy, 0)


def _placed(model: Phonotactics, words: Words, least: float, mean: float) -> Placement:
    """The relative distance is per symbol, but a word of the `least` to the `mean` length counts as of the mean."""
    distance = np.add.reduceat(_penalties(model, words), offsets_of(words.lengths + 1)[:-1])
    relative = distance / (1 + np.where(words.lengths < least, words.lengths, np.maximum(words.lengths, mean)))
    return Placement(distance, relative, np.exp(-relative))


class NgramJudge(Judge):
    def __init__(self, store: Store, name: str, keys: GrammarKeys) -> None:
        self.model, self._lengths = Phonotactics.read(store, name), store.document(f"{name}/lengths")
        self.left_out = store.read(f"{name}/left-out")
        self.threshold = float(np.quantile(self.left_out, keys.recall)) if keys.threshold is None else keys.threshold

    def place(self, items: Items) -> Placement:
        return _placed(self.model, items.words, **self._lengths)

    def explain(self, item: Items, lexicon: Items) -> Explanation:
        """Each feature is a stretch, weighed by what its last symbol adds to the distance."""
        word = ["#", *item.words[0], "#"]
        names = [item.spelling.join(word[max(0, last - REACH) : last + 1]) for last in range(1, len(word))]
        features = feature_table(names, _penalties(self.model, item.words))
        pieces = (lexicon.take(slice(at, at + _ROWS_AT_ONCE)) for at in range(0, len(lexicon), _ROWS_AT_ONCE))
        shared = np.concatenate([_ALIKE.gram(item, piece)[0] for piece in pieces])
        members = (lexicon.frame[WEIGHT] > 0).to_numpy()
        return Explanation(self.answer(item), exemplar_table(lexicon.frame, shared * members), features)

    def generate(self, members: Items, count: int, seed: int) -> pl.DataFrame:
        """Words are drawn from the model. Each takes its other cells from a random member."""
        random, known, rounds = np.random.default_rng(seed), {"", *members.texts()}, 0
        found, at_once = list[pl.DataFrame](), max(1, min(_DRAWN, _CHOICES_AT_ONCE // len(self.model.classes)))
        while sum(map(len, found)) < count and rounds < _PATIENCE:
            drawn = self.model.draw(at_once, _LONGEST_DRAWN, random)
            texts = [text for text in dict.fromkeys(map(members.spelling.join, drawn)) if text not in known]
            known.update(texts)
            frame = members.frame[random.integers(len(members), size=len(texts))]
            items = replace(members, frame=frame.with_columns(pl.Series(members.input, texts, pl.String)))
            verdicts = self.verdicts(items)
            found.append(beside(items.frame, verdicts.drop("prediction")).filter(verdicts["prediction"] == "yes"))
            rounds = 0 if len(found[-1]) else rounds + 1
        return pl.concat(found).head(count)

    def summary(self, members: int) -> str:
        return (
            f"An n-gram model has learnt from {members:,} examples. "
            f"Members lie within a relative distance of {self.threshold:.4g}."
        )
