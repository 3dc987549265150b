"""Kernel PCA without n²: `python benchmarks/large_kernels.py listed|landmarks [WORDS]`.

`listed` sets gapped and soft kernels beside `ngram(4)`, on 100,000 words within 2 GB. `landmarks` approximates a kernel
with millions of features a word on a million words, beside scikit-learn's `Nystroem`, which needs about 6 GB.
"""

import sys

import numpy as np
from accuracy import PEERS
from harness import bigkpca, measure, scratch, write_job
from lexicons import nouns

from bigkpca import open_run

COMPILING = ("--set", "lexicon.sample=3000")


def listed(size: int = 100_000) -> None:
    seconds = []
    for kernel in ("ngram(4)", "subsequence(3, decay=0.5)", "soft(ngram(3))"):
        with scratch() as folder:
            model = {"kernel": kernel, "components": 50}
            job = write_job(folder / "job.toml", "embed", nouns(size), {"input": "singular"}, model=model)
            bigkpca("run", job, "--out", folder / "compiling", *COMPILING, "--set", "model.route=factored")
            measured = bigkpca("run", job, "--out", folder / "run", "--memory", "2GB")
        seconds.append(measured.seconds)
        print(f"{kernel}: {measured}, {seconds[-1] / seconds[0]:.1f} times ngram(4)", flush=True)


def landmarks(size: int = 1_000_000, count: int = 1000) -> None:
    """Both sides project on a subspace, so their eigenvalues are too low, and the higher ones are the better."""
    model = {"kernel": "(normalized(ngram(3)) + 1) ** 4", "components": 50, "solver": "incremental", "refine": False}
    with scratch() as folder:
        words = nouns(size).select("singular")
        job = write_job(folder / "job.toml", "embed", words, {"input": "singular"}, model=model | {"landmarks": count})
        bigkpca("run", job, "--out", folder / "compiling", *COMPILING)
        print(bigkpca("plan", job).output)
        ours = bigkpca("run", job, "--out", folder / "run")
        print(ours.output, flush=True)
        theirs = measure(*PEERS, "nystroem", job.with_suffix(".tsv"), folder / "peer", count)
        values = open_run(folder / "run").export("eigenvalues")["eigenvalue"].to_numpy()
    ratios = values / np.array(theirs.output.split(), float)
    print(f"Ours {ours}; Nystroem {theirs}; {theirs.seconds / ours.seconds:.1f}×")
    print(f"Our eigenvalues are {ratios.min():.3f} to {ratios.max():.3f} times its.")


if __name__ == "__main__":
    {"listed": listed, "landmarks": landmarks}[sys.argv[1]](*map(int, sys.argv[2:]))
