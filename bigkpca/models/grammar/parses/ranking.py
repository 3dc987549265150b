"""Ordering a sentence's candidate parses by their distance from the plane (Buch 2011, section 7.2.6)."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from bigkpca.job.grammar import GrammarKeys
from bigkpca.kernels.brackets import parse_trees
from bigkpca.kernels.forest import Forest
from bigkpca.kernels.items import Items
from bigkpca.lexicon.table import beside
from bigkpca.lexicon.words import text_keys
from bigkpca.models.grammar.parses.pcfg import Pcfg
from bigkpca.models.kpca.plane import Plane

Brackets = Counter[tuple[str, int, int]]


def sentences_of(trees: Sequence[str]) -> list[str]:
    return [" ".join(words) for words in parse_trees(trees).leaves()]


def proposed(pcfg: Pcfg, sentences: Sequence[str], top: int, longest: int) -> pl.DataFrame:
    """Tabulate the candidates' `sentence` number, `tree` and `cost`. A sentence of over `longest` words gets none."""
    rows = [
        (number, *parse)
        for number, words in enumerate(map(str.split, sentences))
        for parse in (pcfg.parse(words, top) if len(words) <= longest else ())
    ]
    return pl.DataFrame(rows, {"sentence": pl.Int64, "tree": pl.String, "cost": pl.Float64}, orient="row")


def ranks(candidates: pl.DataFrame, pcfg_weight: float = 0) -> pl.Series:
    """Rank the candidates of each `sentence` from 1, by their squared `distance` plus `pcfg_weight` times any `cost`.

    Ties go to the cheaper, and then by a hash of the tree, so that the order of a list cannot leak the answer.
    """
    cost = pl.col("cost") if "cost" in candidates.columns else pl.lit(0.0)
    keys = candidates.select(
        "sentence",
        penalty=(pl.col("distance") ** 2).round_sig_figs(6) + pcfg_weight * cost,
        cost=cost,
        tie_break=text_keys(candidates["tree"]),
    )
    rank = pl.struct("penalty", "cost", "tie_break").rank("ordinal").over("sentence")
    return keys.select(rank=rank.cast(pl.Int64)).to_series()


def with_distances(candidates: pl.DataFrame, plane: Plane, sentences: Items) -> pl.DataFrame:
    """Add each candidate's `distance`. A kernel that reads other columns takes them from the sentence's row."""
    frame = sentences.frame[candidates["sentence"]].with_columns(candidates["tree"].alias(sentences.input))
    return candidates.with_columns(distance=plane.place(plane.space.gram.rows.of(frame)).distance)


def top_parses(pcfg: Pcfg, plane: Plane, rows: Items, words: list[str], keys: GrammarKeys, top: int) -> pl.DataFrame:
    """Put beside each row the `top` parses of its sentence, or one empty parse if it has none."""
    found = with_distances(proposed(pcfg, words, keys.candidates, keys.longest), plane, rows)
    found = found.with_columns(ranks(found, keys.pcfg_weight)).filter(pl.col("rank") <= top)
    found = pl.DataFrame({"sentence": np.arange(len(rows))}).join(found, "sentence", "left").sort("sentence", "rank")
    shown = found.select("rank", "distance", log_probability=-pl.col("cost"), parse=pl.col("tree").fill_null(""))
    return beside(rows.frame[found["sentence"]], shown)


def brackets_of(forest: Forest) -> list[Brackets]:
    """Count each tree's labelled spans as PARSEVAL does, without its root and its part-of-speech tags."""
    is_leaf, parents = forest.arities == 0, forest.parents.tolist()
    starts, widths = (np.cumsum(is_leaf) - is_leaf).tolist(), is_leaf.astype(np.int64).tolist()
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            widths[parents[node]] += widths[node]
    is_tag = (forest.arities == 1) & np.append(is_leaf[1:], False)
    counted = (~is_leaf & ~is_tag & (forest.parents >= 0)).tolist()
    return [
        Counter(
            (label, starts[node] - starts[first], widths[node])
            for node, label in enumerate(labels, first)
            if counted[node]
        )
        for labels, first in zip(forest.labels, forest.offsets.tolist(), strict=False)
    ]


def compared(candidates: pl.DataFrame, right: Sequence[str]) -> pl.DataFrame:
    """Add whether each `tree` equals `right[sentence]` (`exact`), and the brackets `found`, `shared` and `wanted`."""
    ours, theirs = parse_trees(candidates["tree"].to_list()), parse_trees(right)
    numbers, found, wanted = candidates["sentence"].to_list(), brackets_of(ours), brackets_of(theirs)
    pairs = list(zip(found, (wanted[number] for number in numbers), strict=True))
    exact = [a == b and ours.text(row) == theirs.text(numbers[row]) for row, (a, b) in enumerate(pairs)]
    return candidates.with_columns(
        pl.Series("exact", exact, pl.Int8),
        pl.Series("found", [a.total() for a in found], pl.Int64),
        pl.Series("shared", [(a & b).total() for a, b in pairs], pl.Int64),
        pl.Series("wanted", [b.total() for _, b in pairs], pl.Int64),
    )
