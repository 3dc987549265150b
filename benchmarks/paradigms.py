"""The table of predictability beside Qumin's, and a million forms in bounded memory.

python benchmarks/paradigms.py qumin TABLE QUMIN [LEXEMES [CELLS]]
python benchmarks/paradigms.py million TABLE [FORMS]

TABLE has the tab-separated columns lemma, form and features, for one part of speech. QUMIN is the command `qumin` of
an environment of its own. Both programs get the same sample of complete paradigms, with one form in each cell.
"""

import json
import string
import sys
from itertools import product
from pathlib import Path

import polars as pl
from harness import bigkpca, cluster, measure, scratch, write_job

from bigkpca.strings.phonology import is_vowel

KEYS = {"input": "form", "lexeme": "lemma", "cell": "features"}


def complete_sample(rows: pl.DataFrame, lexemes: int, cells: int) -> pl.DataFrame:
    rows = rows.filter(rows["form"].str.contains(r"^\p{Ll}+$")).unique(["lemma", "features"], maintain_order=True)
    names = rows["features"].unique().sort().shuffle(seed=0)[:cells]
    rows = rows.filter(pl.col("features").is_in(names.implode())).filter(pl.len().over("lemma") == len(names))
    return rows.filter(pl.col("lemma").is_in(rows["lemma"].unique().sort().shuffle(seed=0)[:lexemes].implode()))


def write_paralex(folder: Path, rows: pl.DataFrame) -> Path:
    """Qumin needs features of sounds. Each letter gets one of its own, and one for being a vowel or not."""
    letters = sorted(set("".join(rows["form"])))
    own = {
        f"is{number}": [1 if letter == other else None for other in letters] for number, letter in enumerate(letters)
    }
    spaced = pl.col("form").str.split("").list.join(" ")
    tables = {
        "forms": rows.select(form_id=pl.int_range(pl.len()), lexeme="lemma", cell="features", phon_form=spaced),
        "sounds": pl.DataFrame({"sound_id": letters, "vowel": [int(is_vowel(letter)) for letter in letters], **own}),
    }
    resources = []
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
        fields = [{"name": column, "type": "string"} for column in table.columns]
        resources.append({"name": name, "path": f"{name}.csv", "schema": {"fields": fields}})
    (package := folder / "sample.package.json").write_text(json.dumps({"name": "sample", "resources": resources}))
    return package


def beside_qumin(rows: pl.DataFrame, qumin: str, lexemes: str = "400", cells: str = "1000") -> None:
    sample = complete_sample(rows, int(lexemes), int(cells))
    sample = sample.with_columns(features="c" + pl.col("features").rank("dense").cast(pl.String))
    with scratch() as folder:
        bigkpca("run", write_job(folder / "warm.toml", "paradigms", sample[:500], KEYS), "--out", folder / "warm")
        ours = bigkpca("run", write_job(folder / "job.toml", "paradigms", sample, KEYS), "--out", folder / "run")
        exported = bigkpca("export", folder / "run", "predictability")
        table, seconds = exported.table(), ours.seconds + exported.seconds
        settings = "action=pred", "pats.kind=edits", "pred.vis=False", "cpus=2", f"hydra.run.dir={folder / 'qumin'}"
        theirs = measure(qumin, f"data={write_paralex(folder, sample)}", *settings)
        found = pl.read_csv(folder / "qumin/entropies.csv").filter(measure="cond_entropy")
    both = table.join(found.select(known="predictor", wanted="predicted", qumin="value"), ["known", "wanted"])
    both = both.select(pl.col("entropy", "qumin").cast(float))
    print(f"{sample['lemma'].n_unique():,} lexemes, {len(table):,} pairs of cells")
    print(f"bigkpca {seconds:.1f} s, Qumin {theirs.seconds:.1f} s: {theirs.seconds / seconds:.1f} times")
    agreement = both.select(
        pl.all().mean().name.prefix("mean "),
        pearson=pl.corr("entropy", "qumin"),
        spearman=pl.corr("entropy", "qumin", method="spearman"),
        distance=(pl.col("entropy") - pl.col("qumin")).abs().mean(),
    )
    print(f"Over {len(both):,} pairs:", ", ".join(f"{column.name} {column[0]:.3f}" for column in agreement))


def million(rows: pl.DataFrame, forms: str = "1000000") -> None:
    """The table again and again with invented prefixes: undisturbed, on a cluster, and after a kill."""
    starts = ["".join(letters) for letters in product(string.ascii_lowercase, "aeiou", "lnrs")]
    copies = [
        rows.with_columns(pl.col("lemma", "form").str.replace("^", start))
        for start in starts[: -(-int(forms) // len(rows))]
    ]
    with scratch() as folder:
        job = write_job(folder / "job.toml", "paradigms", pl.concat(copies), KEYS, evaluate={"test": 0.1})
        print(bigkpca("plan", job, "--memory", "2GB").output)

        def run(name: str, *options: str, **watching: object) -> object:
            return bigkpca("run", job, "--out", folder / name, "--memory", "2GB", *options, **watching)

        print(f"{len(copies) * len(rows):,} forms:", run("calm"), flush=True)
        with cluster(2) as (address, _):
            print("On a cluster:", run("spread", "--scheduler", address), flush=True)
        print("Killed among the last stages:", run("killed", until=(folder / "killed/pairs").exists))
        print("Resumed:", run("killed"))
        for table in ("predictions", "predictability", "principal-parts", "contradicted"):
            texts = {bigkpca("export", folder / name, table).output for name in ("calm", "spread", "killed")}
            print(f"{table}: {'the same' if len(texts) == 1 else 'DIFFERENT'}")


if __name__ == "__main__":
    case, path, *arguments = sys.argv[1:]
    forms = pl.read_csv(path, separator="\t", quote_char=None, infer_schema=False).select(KEYS.values())
    {"qumin": beside_qumin, "million": million}[case](forms, *arguments)
