"""What `plan` predicts beside what a run takes: `python benchmarks/forecasts.py`. No rate was fitted to these jobs."""

from harness import bigkpca, scratch, write_job
from lexicons import bundled, pronunciations

SPOKEN = {"input": "phones", "symbols": "spaces"}
JOBS = {
    "stored, 30,000 English spellings": (
        "embed",
        bundled("en_syllables").sample(30_000, seed=0),
        {"input": "word"},
        {"kernel": "normalized(ngram(5))", "components": 40, "route": "stored"},
    ),
    "factored, 250,000 transcriptions": (
        "embed",
        pronunciations(250_000),
        SPOKEN,
        {"kernel": "ngram(3)", "components": 400},
    ),
    "markup, 250,000 transcriptions": ("markup", pronunciations(250_000), SPOKEN | {"target": "stress"}, {}),
}

if __name__ == "__main__":
    for name, (task, rows, lexicon, model) in JOBS.items():
        with scratch() as folder:
            job = write_job(folder / "job.toml", task, rows, lexicon, model=model)
            bigkpca("run", job, "--out", folder / "compiling", "--set", "lexicon.sample=3000")
            planned = " ".join(bigkpca("plan", job).output.splitlines()[-1].split()[1:])
            measured = bigkpca("run", job, "--out", folder / "run")
            disk = sum(path.stat().st_size for path in (folder / "run").rglob("*") if path.is_file())
        print(f"{name}: planned {planned}; took {measured}, {disk / 1e6:,.1f} MB", flush=True)
