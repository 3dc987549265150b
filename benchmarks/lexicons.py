"""Lexicons of any size, made from the bundled ones."""

import random
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from bigkpca.lexicon.datasets import dataset_source
from bigkpca.lexicon.read import Source, read_table

Node = tuple[str, tuple["Node", ...]]

_RULES = {
    "S": ["NP VP", "NP VP", "NP VP PP", "PP NP VP"],
    "NP": ["D N", "D N", "D A N", "N", "NP PP"],
    "VP": ["V", "V NP", "V NP", "V NP PP", "V S"],
    "PP": ["P NP"],
}
_WORDS_A_TAG = {"D": 5, "P": 20, "A": 500, "V": 1000, "N": 5000}


@cache
def bundled(name: str) -> pl.DataFrame:
    return read_table(dataset_source(name), []).frame


def nouns(count: int, parts: int = 2, seed: int = 0) -> pl.DataFrame:
    """Distinct invented compounds of short German nouns: `singular`, and the last part's `plural` and `gender`."""
    short = bundled("de_nouns").filter(pl.col("singular").str.len_chars() <= 8)
    *modifiers, heads = (short.sample(2 * count, with_replacement=True, seed=seed * 100 + n) for n in range(parts))
    start = pl.concat_str([modifier["singular"] for modifier in modifiers])
    compounds = heads.with_columns(singular=start + pl.col("singular"), plural=start + pl.col("plural"))
    return compounds.unique("singular", maintain_order=True).head(count)


def pronunciations(count: int, seed: int = 0) -> pl.DataFrame:
    """English words, half of them with an unstressed further syllable: `phones`, `syllables`, `stress` and `both`."""
    words = bundled("en_syllables")
    rows = words.sample(count, with_replacement=True, seed=seed).drop("word")
    tail = words.filter(~pl.col("syllables").str.contains(".", literal=True))["phones"]
    tail = tail.sample(count, with_replacement=True, seed=seed + 1)
    plain = pl.int_range(count) % 2 == 0
    joints = {"phones": " ", "syllables": " . ", "stress": " ", "both": " . "}
    return rows.select(
        pl.when(plain).then(name).otherwise(pl.col(name) + joint + tail) for name, joint in joints.items()
    )


def logographs(count: int, symbols: int = 5000, seed: int = 0) -> pl.DataFrame:
    """Words of 2 to 6 Chinese characters under Zipf's law. `gender` and `plural` depend on the last one."""
    generator = np.random.default_rng(seed)
    points = 0x4E00 + (symbols ** generator.random((count, 6))).astype(int)
    words = [
        "".join(map(chr, row[:length])) for row, length in zip(points, generator.integers(2, 7, count), strict=True)
    ]
    kinds = [ord(word[-1]) % 3 for word in words]
    plurals = [word + "们等些"[kind] for word, kind in zip(words, kinds, strict=True)]
    return pl.DataFrame({"singular": words, "plural": plurals, "gender": ["mfn"[kind] for kind in kinds]})


def paradigms(count: int) -> pl.DataFrame:
    """Compounds in ten invented cells each: `lexeme`, `cell` and `form`."""
    endings = ["", "a", "em", "is", "ot", "una", "arum", "ibel", "esko", "untis"]
    cells = pl.DataFrame({"cell": [f"cell{number}" for number in range(len(endings))], "ending": endings})
    rows = nouns(count // len(endings)).select(lexeme="singular").join(cells, how="cross")
    return rows.select("lexeme", "cell", form=pl.col("lexeme") + pl.col("ending"))


def parses(count: int, seed: int = 0) -> pl.DataFrame:
    """Bracketed trees from a small grammar, in the column `tree`."""
    generator = random.Random(seed)
    return pl.DataFrame({"tree": [bracketed(derive("S", generator)) for _ in range(count)]})


def derive(symbol: str, rng: random.Random) -> Node:
    if symbol in _RULES:
        return symbol, tuple(derive(child, rng) for child in rng.choice(_RULES[symbol]).split())
    # Ranks that are uniform in their logarithm follow Zipf's law.
    return symbol, ((f"{symbol.lower()}{int(_WORDS_A_TAG[symbol] ** rng.random())}", ()),)


def bracketed(node: Node) -> str:
    return f"({node[0]} {' '.join(map(bracketed, node[1]))})" if node[1] else node[0]


def inflections(path: Path) -> pl.DataFrame:
    """A user's table with the columns `lemma`, `form` and `features`."""
    return read_table(Source(path), ["lemma", "form", "features"]).frame[["lemma", "form", "features"]]


def prefixed(rows: pl.DataFrame, times: int) -> pl.DataFrame:
    """A table of inflections several times over, each copy of a lemma with an invented prefix of its own."""
    starts = ["", *(consonant + vowel + "n" for consonant in "bdklmpt" for vowel in "aeiou")][:times]
    return pl.concat(rows.with_columns(lemma=start + pl.col("lemma"), form=start + pl.col("form")) for start in starts)


def many_bundles(count: int, seed: int = 0) -> pl.DataFrame:
    """Invented agglutination in 500 bundles of three suffixes each: `lemma`, `form` and `features`."""
    generator = random.Random(seed)
    slots = [["".join(generator.choices("aeiuklmnst", k=3)) for _ in range(size)] for size in (5, 10, 10)]
    rows = []
    for lemma in bundled("en_verbs")["lemma"].sample(count, with_replacement=True, seed=seed):
        picks, joint = [generator.randrange(len(slot)) for slot in slots], "" if lemma[-1] in "aeiou" else "e"
        suffixes = "".join(slot[pick] for slot, pick in zip(slots, picks, strict=True))
        rows.append((lemma, lemma + joint + suffixes, "V;A{};B{};C{}".format(*picks)))
    return pl.DataFrame(rows, ["lemma", "form", "features"], orient="row")


def many_classes(count: int) -> pl.DataFrame:
    """Compounds in up to 5,000 classes, which follow from their last five letters: `singular` and `class`."""
    rows = nouns(count).select("singular")
    return rows.with_columns((pl.col("singular").str.tail(5).rank("dense") % 5000).alias("class"))
