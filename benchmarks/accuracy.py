"""Accuracy and time beside the peers, on the bundled data: `python benchmarks/accuracy.py [CASE...]`.

It needs python-crfsuite, and `timbl` on the PATH. All predictors get the same held-out tenth.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from harness import Measured, bigkpca, measure, scratch, write_job, write_table
from lexicons import bundled

from bigkpca import open_run

PEERS = (sys.executable, Path(__file__).with_name("peers.py"))


@dataclass(frozen=True)
class Case:
    task: str
    dataset: str
    columns: tuple[str, ...]
    """The input, the target, and any given ones."""
    heads: bool = False

    @property
    def lexicon(self) -> dict[str, object]:
        word, target, *given = self.columns
        return {
            "input": word,
            "target": target,
            "given": given,
            "symbols": "spaces" if self.task == "markup" else "letters",
        }


CASES = {
    "gender": Case("classify", "de_nouns", ("singular", "gender")),
    "gender-heads-apart": Case("classify", "de_nouns", ("singular", "gender"), heads=True),
    "plural-given-gender": Case("inflect", "de_nouns", ("singular", "plural", "gender")),
    "plural-heads-apart": Case("inflect", "de_nouns", ("singular", "plural"), heads=True),
    "past": Case("inflect", "en_verbs", ("lemma", "past")),
    "syllables": Case("markup", "en_syllables", ("phones", "syllables")),
    "stress": Case("markup", "en_syllables", ("phones", "stress")),
}


def accuracies(case: Case) -> dict[str, str]:
    rows = bundled(case.dataset).select(case.columns)
    with scratch() as folder:
        job = write_job(folder / "job.toml", case.task, rows, case.lexicon, evaluate={"test": 0.1, "heads": case.heads})
        bigkpca("run", job, "--out", folder / "run")
        run = open_run(folder / "run")
        shares = dict(run.export("scores").select("predictor", "accuracy").rows())
        test, asked = run.export("predictions").select(case.columns), [case.columns[0], *case.columns[2:]]
        tables = write_table(folder / "a.tsv", rows.join(test, asked, "anti")), write_table(folder / "b.tsv", test)
        answers = set(rows.rows())
        for peer in ("crfsuite" if case.task == "markup" else "linear_svc", "timbl"):
            predicted = pl.Series(case.columns[1], measure(*PEERS, peer, case.task, *tables).output.splitlines())
            shares[peer] = sum(row in answers for row in test.with_columns(predicted).rows()) / len(test)
    best = max(share for name, share in shares.items() if name != "model")
    saved = {"errors saved": f"{(shares['model'] - best) / (1 - best):.0%}"}
    return {name: f"{100 * share:.2f}" for name, share in shares.items()} | saved


def race(name: str, peer: str) -> tuple[Measured, Measured]:
    """Train on nine tenths and predict the rest: our two commands together, and the peer."""
    case = CASES[name]
    rows = bundled(case.dataset).select(case.columns).sample(fraction=1, shuffle=True, seed=0)
    with scratch() as folder:
        job = write_job(folder / "job.toml", case.task, rows[len(rows) // 10 :], case.lexicon)
        test = write_table(folder / "test.tsv", rows[: len(rows) // 10])
        for attempt in ("compiling", "measured"):
            steps = bigkpca("run", job, "--out", folder / attempt), bigkpca("predict", folder / attempt, test)
        ours = Measured(sum(step.seconds for step in steps), max(step.peak for step in steps))
        return ours, measure(*PEERS, peer, case.task, job.with_suffix(".tsv"), test)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or CASES:
        print(chosen, accuracies(CASES[chosen]), flush=True)
