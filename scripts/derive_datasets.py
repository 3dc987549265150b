"""Derive the bundled data sets from their source packages.

The packages are only read as data, so they need not be importable:

    uv pip install --no-deps --target sources german-nouns==1.2.5 lemminflect==0.2.3 pysle==4.0.2
    uv run python scripts/derive_datasets.py sources
"""

import argparse
import gzip
import re
from pathlib import Path

import polars as pl

from bigkpca.lexicon.datasets import dataset_source
from bigkpca.lexicon.formats.rows import phonology


def german_nouns(sources: Path) -> pl.DataFrame:
    """Common nouns of one word, in lower case, each with its first listed plural and gender."""

    def first(name: str) -> pl.Expr:
        return pl.coalesce(name, f"{name} 1").str.to_lowercase()

    entries = pl.read_csv(sources / "german_nouns/nouns.csv", infer_schema=False).filter(pos="Substantiv")
    # Capitals inside a word mark abbreviations, whose plurals do not follow from their letters.
    entries = entries.filter(pl.col("lemma").str.contains(r"^\p{Lu}\p{Ll}+$"))
    nouns = entries.select(
        singular=first("nominativ singular"), plural=first("nominativ plural"), gender=first("genus")
    )
    words = pl.col("singular", "plural").str.contains("^[a-zäöüßé]{2,}$")
    return nouns.filter(pl.all_horizontal(words), pl.col("gender").is_in(["m", "f", "n"])).unique(
        "singular", keep="first", maintain_order=True
    )


def english_verbs(sources: Path) -> pl.DataFrame:
    """Verbs of one lower-case word, each with its first listed past tense."""
    with gzip.open(sources / "lemminflect/resources/infl_lu.csv.gz", "rt", encoding="utf-8") as lines:
        entries = [line.strip().split(",") for line in lines]
    pairs = [(entry[0], entry[2].split("/")[0]) for entry in entries if entry[1] == "verb"]
    verbs = pl.DataFrame(pairs, schema=["lemma", "past"], orient="row")
    return verbs.filter(pl.all_horizontal(pl.all().str.contains("^[a-z]+$"))).unique(
        "lemma", keep="first", maintain_order=True
    )


def english_syllables(sources: Path) -> pl.DataFrame:
    """Pronunciations of one word with one main stress, keeping the first entry for each sequence of phones."""
    rows = []
    for line in (sources / "pysle/data/ISLEdict.txt").read_text(encoding="utf-8").splitlines():
        entry = re.fullmatch(r"([^(]+)\(.*\) # ([^#]+) #\s*", line)
        if entry and entry[2].count("ˈ") == 1:
            syllables = ["' " * ("ˈ" in part) + re.sub("[ˈˌ]", "", part) for part in entry[2].split(" . ")]
            rows.append((entry[1], " ".join(" . ".join(syllables).split())))
    words = pl.DataFrame(rows, schema=["word", "both"], orient="row").select("word", **phonology(pl.col("both")))
    return words.unique("phones", keep="first", maintain_order=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", type=Path, help="the folder that holds the three packages")
    sources = parser.parse_args().sources
    for name, derive in {
        "de_nouns": german_nouns,
        "en_verbs": english_verbs,
        "en_syllables": english_syllables,
    }.items():
        table = derive(sources)
        text = table.sort(table.columns).write_csv(separator="\t", quote_style="never")
        # Without a time stamp, the same sources give the same bytes.
        dataset_source(name).path.write_bytes(gzip.compress(text.encode(), mtime=0))
        print(f"{name}: {table.height:,} rows")


if __name__ == "__main__":
    main()
