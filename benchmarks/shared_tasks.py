"""Accuracy and calibration on a folder of shared-task files, and for pronunciations beside Phonetisaurus.

    python benchmarks/shared_tasks.py FOLDER [--on dev] [--match TEXT]

The files are SIGMORPHON's, which are not bundled. Each training file is paired with its test file by name, anywhere
below FOLDER: `german-train-low` with `german-uncovered-test`, `gre_train.tsv` with `gre_test.tsv`, or `swa.trn` with
`swa.tst`. Two columns are a word and its phones. Three are a lemma, and its form and features in either order.
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from harness import bigkpca, scratch, write_job, write_table

TRAINING = re.compile(r"(.+)[-_.](?:train|trn)(-\w+)?(?:\.tsv|\.txt)?")
ENDINGS = {"test": "uncovered-test|test|tst", "dev": "dev"}
KEYS = {
    "transduce": {"input": "word", "target": "answer", "target_symbols": "spaces"},
    "inflect": {"input": "word", "target": "answer", "given": ["features"]},
}
BINS = 10


def pairs(folder: Path, on: str) -> Iterator[tuple[str, Path, Path]]:
    """The name of each set of languages, a training file and its test file."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    for train in files:
        if found := TRAINING.fullmatch(train.name):
            wanted = rf"{re.escape(found[1])}[-_.]({ENDINGS[on]})(\.tsv|\.txt)?"
            tests = [path for path in files if re.fullmatch(wanted, path.name)]
            for test in sorted(tests, key=lambda path: path.parent != train.parent)[:1]:
                yield train.parent.name + (found[2] or ""), train, test


def read(path: Path) -> pl.DataFrame:
    rows = pl.read_csv(path, separator="\t", quote_char=None, has_header=False, infer_schema=False).drop_nulls()
    rows = rows.with_columns(pl.all().str.strip_chars().str.normalize("NFC"))
    if rows.width == 2:
        rows.columns = ["word", "answer"]
    else:
        second, third = (column.str.count_matches(";").sum() for column in rows.get_columns()[1:])
        rows.columns = ["word", "features", "answer"] if second > third else ["word", "answer", "features"]
    return rows


def calibration_error(chances: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between the best answer's probability and its accuracy, over bins of equal width."""
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chances - right)).sum() / len(right))


def ours(train: pl.DataFrame, test: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, float]:
    """The probability of each prediction, whether it is right, and the seconds to train and predict."""
    task = "inflect" if "features" in train.columns else "transduce"
    with scratch() as folder:
        run = bigkpca("run", write_job(folder / "job.toml", task, train, KEYS[task]), "--out", folder / "run")
        asked = bigkpca("predict", folder / "run", write_table(folder / "asked.tsv", test.drop("answer")))
    answers = asked.table().fill_null("")
    right = (answers["prediction"] == test["answer"]).to_numpy()
    return answers["probability"].cast(float, strict=False).fill_null(0).to_numpy(), right, run.seconds + asked.seconds


def phonetisaurus(train: pl.DataFrame, test: pl.DataFrame) -> tuple[float, float]:
    """Its accuracy and seconds, with its defaults. It takes no spaces in words."""
    train, test = (rows.with_columns(pl.col("word").str.replace_all(" ", "@")) for rows in (train, test))
    with scratch() as folder:

        def call(command: str, *more: str, text: str = "") -> str:
            line = [sys.executable, "-m", "phonetisaurus", command, "--model", "model.fst", "--casing", "ignore", *more]
            return subprocess.run(
                line, input=text, capture_output=True, encoding="utf-8", check=True, cwd=folder
            ).stdout

        train.write_csv(folder / "lexicon.dict", separator=" ", quote_style="never", include_header=False)
        start = time.perf_counter()
        call("train", "lexicon.dict")
        found = dict(line.partition(" ")[::2] for line in call("predict", text="\n".join(test["word"])).splitlines())
    return float(np.mean([found.get(word) == phones for word, phones in test.iter_rows()])), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--on", choices=ENDINGS, default="test")
    parser.add_argument("--match", default="", help="Only the training files whose path holds this text.")
    parser.add_argument("--alone", action="store_true", help="Leave Phonetisaurus out.")
    options, sets = parser.parse_args(), dict[str, list]()
    for name, train_file, test_file in pairs(options.folder, options.on):
        if options.match not in str(train_file):
            continue
        train, test, peer = read(train_file), read(test_file), np.nan
        chances, right, seconds = ours(train, test)
        line = f"{train_file.name}: {right.mean():.1%} in {seconds:.1f} s"
        if train.width == 2 and not options.alone and find_spec("phonetisaurus"):
            peer, seconds = phonetisaurus(train, test)
            line += f", Phonetisaurus {peer:.1%} in {seconds:.1f} s"
        print(f"{line}, calibration error {calibration_error(chances, right):.3f}", flush=True)
        sets.setdefault(name, []).append((chances, right, peer))
    if not sets:
        sys.exit(f"{options.folder} has no training file with a {options.on} file. See --help for their names.")
    print("\n| Set | Languages | bigkpca | Phonetisaurus | Calibration error |\n|---|---|---|---|---|")
    for name, results in sets.items():
        chances, rights, peers = zip(*results, strict=True)
        mean, error = np.mean(list(map(np.mean, rights))), calibration_error(*map(np.concatenate, (chances, rights)))
        peer = f"{100 * np.mean(peers):.1f}".replace("nan", "")
        print(f"| {name} | {len(results)} | {100 * mean:.1f} | {peer} | {error:.3f} |")


if __name__ == "__main__":
    main()
