"""Measuring parse ranking on held-out sentences, beside its baselines."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bigkpca.decoding.parses.pcfg import Pcfg, count_rules
from bigkpca.decoding.parses.ranking import brackets_of, compared, proposed, ranks, sentences_of, with_distances
from bigkpca.evaluation.intervals import accuracy
from bigkpca.intake.columns import FOLD, NEVER
from bigkpca.job.grammar import GrammarKeys
from bigkpca.kernels.brackets import parse_trees
from bigkpca.lexicon.table import Table
from bigkpca.lexicon.words import text_keys
from bigkpca.stages.stage import Cost, Part
from bigkpca.store.arrays import Store
from bigkpca.tasks.grammar.evaluation import SCORES, Evaluation
from bigkpca.tasks.grammar.examples import MEMBER, SENTENCE
from bigkpca.tasks.grammar.model import PlanarModel

_COUNTS = ("exact", "found", "shared")
_SAMPLE = 500
_SECONDS_AN_ITEM_AND_SPLIT = 1e-9


def right_rows(lexicon: pl.DataFrame, keys: GrammarKeys) -> np.ndarray:
    """One row for each sentence to test: every member, or the first member in each list of candidates."""
    rows = np.flatnonzero(lexicon[MEMBER].to_numpy())
    return rows[lexicon[SENTENCE].gather(rows).is_first_distinct().to_numpy()] if keys.parses == "listed" else rows


def sentences_by_fold(lexicon: Table, keys: GrammarKeys) -> list[int]:
    if FOLD not in lexicon.frame.columns:
        return []
    folds = lexicon.frame[FOLD].to_numpy()
    tested = folds[right_rows(lexicon.frame, keys)]
    return np.bincount(tested[tested != NEVER], minlength=folds.max() + 1).tolist()


def chart_size(trees: pl.Series, longest: int) -> list[float]:
    """From a sample: the splits of a mean sentence, and the items of the largest chart."""
    sample = trees.gather_every(max(1, len(trees) // _SAMPLE)).to_list()
    # A treebank's rules grow more slowly than its trees, by about this power.
    items = Pcfg(count_rules(sample, np.ones(len(sample)))).rules.items * (len(trees) / len(sample)) ** 0.65
    lengths = np.minimum(parse_trees(sample).leaves().lengths, longest)
    return [float(np.mean(lengths**3) / 6 * items), float(longest**2 / 2 * items)]


@dataclass(frozen=True)
class Parsing(Evaluation):
    """A sentence without any candidate counts as wrong for every predictor, with none of its brackets found."""

    chart: tuple[float, ...] = (0, 0)
    block = 64

    @property
    def _keys(self) -> GrammarKeys:
        return self.models[0].keys

    def cost(self) -> Cost:
        sentences = sum(self.sizes)
        candidates = sentences * self._keys.candidates if self._keys.parses == "cfg" else self.rows.size
        placing = self.models[0].placing_cost(candidates)
        seconds = sentences * self.chart[0] * _SECONDS_AN_ITEM_AND_SPLIT + 3e-4 * candidates
        return Cost(placing.seconds + seconds, placing.memory + 4 * self.chart[1])

    def tested(self, part: Part, model: PlanarModel, block: slice) -> pl.DataFrame:
        lexicon, rows = self.rows.shared(part), right_rows(self.rows.shared(part).frame, self._keys)
        rows = rows[lexicon.frame[FOLD].to_numpy()[rows] == model.fold][block]
        right = lexicon.take(rows).texts()
        candidates = compared(self._candidates(part, model, rows), right)
        table = pl.DataFrame({"row": rows, "#wanted": [each.total() for each in brackets_of(parse_trees(right))]})
        table = table.with_row_index("sentence").cast({"sentence": pl.Int64})
        table = table.join(candidates.group_by("sentence").len("candidates"), "sentence", "left", maintain_order="left")
        for number, (predictor, order) in enumerate(self._orders(candidates).items()):
            chosen = candidates.sort(order, maintain_order=True).unique("sentence", keep="first", maintain_order=True)
            shown = [pl.col("tree").alias("prediction"), pl.col("distance", "exact")] if number == 0 else []
            chosen = chosen.select("sentence", *shown, pl.col(_COUNTS).name.prefix(f"#{predictor}-"))
            table = table.join(chosen, "sentence", "left", maintain_order="left")
        empty = pl.col("prediction").fill_null(""), pl.col("distance").fill_null(np.inf)
        return table.drop("sentence").with_columns(empty).fill_null(0)

    def _candidates(self, part: Part, model: PlanarModel, rows: np.ndarray) -> pl.DataFrame:
        lexicon, plane = self.rows.shared(part), part.shared("judge", model.name, lambda: model.judge(part.store)).plane
        if self._keys.parses == "cfg":
            pcfg, right = part.shared("pcfg", model.name, lambda: model.pcfg(part.store)), lexicon.take(rows)
            found = proposed(pcfg, sentences_of(right.texts()), self._keys.candidates, self._keys.longest)
            return with_distances(found, plane, right)
        numbers, tested = lexicon.frame[SENTENCE], lexicon.frame[SENTENCE].gather(rows).to_list()
        listed = np.flatnonzero(numbers.is_in(tested).to_numpy())
        items, sentences = lexicon.take(listed), numbers.gather(listed).replace_strict(tested, range(len(rows)))
        return pl.DataFrame({"sentence": sentences, "tree": items.texts(), "distance": plane.place(items).distance})

    def _orders(self, candidates: pl.DataFrame) -> dict[str, pl.Expr]:
        """What each predictor minimises. The job's own comes first."""
        weight = self._keys.pcfg_weight
        orders = {"plane-and-pcfg": pl.lit(ranks(candidates, weight))} if weight else {}
        orders["plane"] = pl.lit(ranks(candidates))
        if self._keys.parses == "cfg":
            orders["pcfg"] = pl.col("cost")
        orders["random"] = pl.lit(text_keys(f"random {tree}" for tree in candidates["tree"]))
        orders["oracle"] = -(pl.col("exact") + pl.col("shared") / (pl.col("found") + pl.col("wanted")).clip(1))
        return orders

    def figures(self, store: Store, tested: pl.DataFrame) -> list[dict[str, Any]]:
        rows, wanted = [], int(tested["#wanted"].sum())
        for predictor in (name[1:].removesuffix("-exact") for name in tested.columns if name.endswith("-exact")):
            exact, found, shared = (tested[f"#{predictor}-{count}"].to_numpy() for count in _COUNTS)
            interval = accuracy(exact)
            figures = {"predictor": predictor, "sentences": len(exact), "unparsed": (tested["candidates"] == 0).sum()}
            figures |= {"exact": interval["accuracy"], "low": interval["low"], "high": interval["high"]}
            shares = {"precision": found.sum(), "recall": wanted, "f1": (found.sum() + wanted) / 2}
            rows.append(
                figures | {name: float(shared.sum() / total) if total else 0.0 for name, total in shares.items()}
            )
        return rows

    def summary(self, store: Store) -> list[str]:
        rows = store.document(SCORES)["rows"]
        head = f"Held-out sentences: {rows[0]['sentences']:,}, of which {rows[0]['unparsed']:,} have no candidate."
        return [
            head,
            *(f"  {r['predictor']:<15} exact match {r['exact']:6.1%}, bracket F1 {r['f1']:6.1%}" for r in rows),
        ]
