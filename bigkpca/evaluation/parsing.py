"""Measuring parse ranking on held-out sentences, beside its baselines."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from bigkpca.engine.plan import Plan
from bigkpca.engine.stages.stage import Cost, Part
from bigkpca.evaluation.answer_key import AnswerKey
from bigkpca.evaluation.membership import GrammarEvaluation, GrammarMethod
from bigkpca.job.grammar import GrammarKeys
from bigkpca.kernels.brackets import parse_trees
from bigkpca.lexicon.blocks import Blocks
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.words import text_keys
from bigkpca.models.base.trials import Trial
from bigkpca.models.grammar.examples import MEMBER, SENTENCE
from bigkpca.models.grammar.parses.pcfg import Pcfg, count_rules
from bigkpca.models.grammar.parses.ranking import brackets_of, compared, proposed, ranks, sentences_of, with_distances
from bigkpca.models.grammar.planar import PlanarMethod, PlaneMembership
from bigkpca.preprocessing.columns import FOLD, NEVER

_COUNTS = ("exact", "found", "shared")
_SAMPLE = 500
_SECONDS_PER_ITEM_AND_SPLIT = 1e-9


def right_rows(lexicon: pl.DataFrame, keys: GrammarKeys) -> np.ndarray:
    """Mark one row for each sentence to test: every member, or the first member in each list of candidates."""
    first = pl.struct(SENTENCE, MEMBER).is_first_distinct() if keys.parses == "listed" else True
    return lexicon.select((pl.col(MEMBER) == 1) & first).to_series().to_numpy()


def sentences_by_fold(lexicon: Table, keys: GrammarKeys) -> list[int]:
    if FOLD not in lexicon.frame.columns:
        return []
    folds = lexicon.frame[FOLD].to_numpy()
    tested = folds[right_rows(lexicon.frame, keys)]
    return np.bincount(tested[tested != NEVER], minlength=folds.max() + 1).tolist()


def chart_size(trees: pl.Series, longest: int) -> list[float]:
    """Estimate from a sample the parser's steps for a mean sentence, and the entries of its largest chart."""
    sample = trees.gather_every(max(1, len(trees) // _SAMPLE)).to_list()
    # A treebank's rules grow more slowly than its trees, by about this power.
    items = Pcfg(count_rules(sample, np.ones(len(sample)))).rules.items * (len(trees) / len(sample)) ** 0.65
    lengths = np.minimum(parse_trees(sample).leaves().lengths, longest)
    return [float(np.mean(lengths**3) / 6 * items), float(longest**2 / 2 * items)]


class Parsing(GrammarEvaluation):
    """A sentence without any candidate counts as wrong for every predictor, with none of its brackets found."""

    unit = "sentences"
    block = 64
    baselines = ("pcfg", "random")
    columns = ("predictor", "sentences", "unparsed", "exact", "low", "high", "precision", "recall", "f1")

    def __init__(self, plan: Plan, methods: Sequence[GrammarMethod]) -> None:
        super().__init__(plan, methods)
        self._keys, self._chart = plan.job.grammar, [0.0, 0.0]
        if self._keys.parses == "cfg":
            self._chart = plan.fact("chart", lambda table: chart_size(table.frame[self.rows.input], self._keys.longest))
        else:
            self.related = (SENTENCE,)

    def cost(self, items_per_row: float = 1) -> Cost:
        each = self._keys.candidates if self._keys.parses == "cfg" else self.rows.size / sum(self.sizes.values())
        placing, sentences = super().cost(each), sum(map(self.count, self.trials))
        seconds = sentences * (self._chart[0] * _SECONDS_PER_ITEM_AND_SPLIT + 3e-4 * each)
        return Cost(placing.seconds + seconds, placing.memory + 4 * self._chart[1])

    def eligible(self, lexicon: Blocks, fold: int | None) -> np.ndarray:
        return super().eligible(lexicon, fold) & right_rows(lexicon.whole, self._keys)

    def test(self, part: Part, trial: Trial, rows: np.ndarray) -> pl.DataFrame:
        right = self.rows.shared(part).take(rows).texts()
        candidates = compared(self._candidates(part, trial, rows), right)
        table = pl.DataFrame({"#wanted": [each.total() for each in brackets_of(parse_trees(right))]})
        table = table.with_row_index("sentence").cast({"sentence": pl.Int64})
        table = table.join(candidates.group_by("sentence").len("candidates"), "sentence", "left", maintain_order="left")
        for number, (predictor, order) in enumerate(self._orders(candidates).items()):
            chosen = candidates.sort(order, maintain_order=True).unique("sentence", keep="first", maintain_order=True)
            shown = [pl.col("tree").alias("prediction"), pl.col("distance", "exact")] if number == 0 else []
            chosen = chosen.select("sentence", *shown, pl.col(_COUNTS).name.prefix(f"#{predictor}-"))
            table = table.join(chosen, "sentence", "left", maintain_order="left")
        empty = pl.col("prediction").fill_null(""), pl.col("distance").fill_null(np.inf)
        return table.drop("sentence").with_columns(empty).fill_null(0)

    def _candidates(self, part: Part, trial: Trial, rows: np.ndarray) -> pl.DataFrame:
        lexicon, method = self.rows.shared(part), cast(PlanarMethod, self.methods[trial.name])
        plane = cast(PlaneMembership, self.loaded(part, trial)).plane
        if self._keys.parses == "cfg":
            pcfg, right = part.shared("pcfg", method.name, lambda: method.pcfg(part.store)), lexicon.take(rows)
            found = proposed(pcfg, sentences_of(right.texts()), self._keys.candidates, self._keys.longest)
            return with_distances(found, plane, right)
        numbers, tested = lexicon.frame[SENTENCE], lexicon.frame[SENTENCE].gather(rows).to_list()
        listed = np.flatnonzero(numbers.is_in(tested).to_numpy())
        items, sentences = lexicon.take(listed), numbers.gather(listed).replace_strict(tested, range(len(rows)))
        return pl.DataFrame({"sentence": sentences, "tree": items.texts(), "distance": plane.place(items).distance})

    def _orders(self, candidates: pl.DataFrame) -> dict[str, pl.Expr]:
        """Return the sort key by which each predictor chooses its candidate. The job's own predictor comes first."""
        weight = self._keys.pcfg_weight
        orders = {"plane-and-pcfg": pl.lit(ranks(candidates, weight))} if weight else {}
        orders["plane"] = pl.lit(ranks(candidates))
        if self._keys.parses == "cfg":
            orders["pcfg"] = pl.col("cost")
        orders["random"] = pl.lit(text_keys(f"random {tree}" for tree in candidates["tree"]))
        orders["oracle"] = -(pl.col("exact") + pl.col("shared") / (pl.col("found") + pl.col("wanted")).clip(1))
        return orders

    def judged(self, answers: pl.DataFrame, key: AnswerKey) -> pl.DataFrame:
        """Repeat the rows for each predictor. Only the first one's trees were stored, but all have their counts."""
        predictors = [name[1:].removesuffix("-exact") for name in answers.columns if name.endswith("-exact")]
        return pl.concat(
            answers.with_columns(
                *(pl.col(f"#{name}-{count}").alias(f"#{count}") for count in _COUNTS),
                predictor=pl.lit(name),
                prediction=pl.when(name == predictors[0]).then("prediction"),
                right=pl.col(f"#{name}-exact").cast(bool),
            )
            for name in predictors
        )

    def figures(self, answers: pl.DataFrame) -> dict[str, pl.Expr]:
        shared, found, wanted = (pl.sum(f"#{count}") for count in ("shared", "found", "wanted"))
        return {
            "sentences": pl.len().cast(pl.Int64),
            "unparsed": (pl.col("candidates") == 0).sum().cast(pl.Int64),
            "exact": pl.mean("right"),
            "precision": shared / found.clip(1),
            "recall": shared / wanted.clip(1),
            "f1": 2 * shared / (found + wanted).clip(1),
        }

    def lines(self, scores: list[dict[str, Any]], answers: pl.DataFrame) -> Iterator[str]:
        yield "Bracket F1: " + ", ".join(f"{row['predictor']} {row['f1']:.1%}" for row in scores) + "."
        yield f"Sentences without a candidate: {scores[0]['unparsed']:,}."
